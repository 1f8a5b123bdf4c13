import { GitCompare } from "lucide";
import { useState } from "preact/hooks";
import { get, Problem, withParams } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { Diff, Replay } from "../api/types";
import { here, navigate } from "../shell/router";
import { Button, Form, text } from "../ui/controls";
import { capital, count, number, words } from "../ui/format";
import { Badge, StatusBadge, Time } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Await, Empty, Failure } from "../ui/states";
import { Prose } from "../ui/Violations";

function ReplayCard() {
  const [replay, setReplay] = useState<Replay>();
  const judge = useAction(async () => setReplay(await get("/policy/replay")));
  return (
    <Card
      title="Past decisions under today's policy"
      flush
      actions={
        <Button busy={judge.busy} onClick={() => judge.run()}>
          Replay
        </Button>
      }
    >
      <Failure error={judge.error} />
      <p class="more muted" role="status">
        {replay
          ? `${number(replay.reversed)} of ${count(replay.decisions, "decision")} would now go the other way.`
          : "Judges every recorded decision again, and changes nothing."}
      </p>
      {!!replay?.examples?.length && (
        <Table
          label="Reversals"
          rows={replay.examples}
          columns={[
            { head: "Who", cell: (r) => <b>{r.principal}</b> },
            {
              head: "What",
              cell: (r) => (
                <>
                  {words(r.action)} <span class="mono">{r.object}</span>
                </>
              ),
            },
            { head: "Now", cell: (r) => <StatusBadge status={r.allowed_now ? "allowed" : "denied"} /> },
            { head: "Times", numeric: true, cell: (r) => number(r.times) },
            { head: "Last", cell: (r) => <Time of={r.time} /> },
          ]}
        />
      )}
    </Card>
  );
}

export function Policy({ params }: { params: URLSearchParams }) {
  const { may } = useMe();
  const [from, to] = [params.get("from"), params.get("to")];
  const diff = useGet<Diff>(from ? withParams("/policy/diff", { from, to }) : null);
  const revisions = (
    <Form
      class="row wrap"
      onSubmit={(form) => {
        navigate(here({ from: text(form, "from"), to: text(form, "to") }));
        diff.reload();
      }}
    >
      <input name="from" aria-label="From revision" required defaultValue={from ?? "HEAD"} />
      <span class="muted">to</span>
      <input name="to" aria-label="To revision" placeholder="the files in force" defaultValue={to ?? ""} />
      <Button type="submit" tone="primary" busy={diff.loading}>
        Compare
      </Button>
    </Form>
  );
  return (
    <>
      <Card title="What a change would allow or deny" flush actions={revisions}>
        {diff.error instanceof Problem && diff.error.status === 404 ? (
          <Empty icon={GitCompare} title="There is no revision to compare with">
            <Prose text={capital(diff.error.message)} />. Then change a rule or a step, and compare again.
          </Empty>
        ) : from ? (
          <Await for={diff}>
            {({ changes, unjudged }) => (
              <>
                {changes?.length ? (
                  <Table
                    label="Differences"
                    rows={changes}
                    columns={[
                      { head: "Effect", cell: (c) => <Badge tone={c.effect === "gain" ? "warn" : "info"}>{c.effect}</Badge> },
                      { head: "Kind", cell: (c) => c.kind },
                      { head: "Object", cell: (c) => <b>{c.object}</b> },
                      { head: "Before", cell: (c) => c.before },
                      { head: "After", cell: (c) => c.after },
                    ]}
                  />
                ) : (
                  <Empty icon={GitCompare} title="No difference">
                    Both revisions allow and deny the same.
                  </Empty>
                )}
                {unjudged?.map((step) => (
                  <p key={step} class="footnote">
                    Not judged: {step}
                  </p>
                ))}
              </>
            )}
          </Await>
        ) : (
          <Empty icon={GitCompare} title="Compare two git revisions">
            See which steps, readers, columns and permissions gain or lose.
          </Empty>
        )}
      </Card>
      {may("read_audit") && <ReplayCard />}
    </>
  );
}
