import { Archive, BellOff } from "lucide";
import { useState } from "preact/hooks";
import { post } from "../api/client";
import { useAction, useAll } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { AuditArchive, Maintenance, Webhook } from "../api/types";
import { links } from "../shell/router";
import { Button, Field, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { count, moment, number, size, words } from "../ui/format";
import { Time } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Await, Empty, Failure, Notice } from "../ui/states";
import { Prose } from "../ui/Violations";

function HistoryCosts({ done }: { done: Maintenance }) {
  return (
    <>
      {done.tables
        ?.filter((t) => t.error)
        .map((t) => (
          <Notice key={t.table} tone="bad">
            {t.table}: {t.error}
          </Notice>
        ))}
      <Table
        label="What history costs"
        rows={done.history ?? []}
        columns={[
          { head: "Table", cell: (t) => <a href={links.dataset(t.table, { tab: "versions" })}>{t.table}</a> },
          { head: "Versions", numeric: true, cell: (t) => number(t.versions) },
          { head: "Current", numeric: true, cell: (t) => size(t.current_bytes) },
          { head: "Only in old versions", numeric: true, cell: (t) => size(t.old_bytes) },
          { head: "Keeps", cell: (t) => t.bound ?? <Prose text={t.fix ? `All; ${t.fix}` : "All"} /> },
        ]}
      />
      <p class="footnote">
        The audit trail has {count(done.audit.entries, "decision")} in the catalog, in about {size(done.audit.bytes)}.
      </p>
    </>
  );
}

function Maintain() {
  const [done, setDone] = useState<Maintenance>();
  const maintain = useAction(async () => setDone(await post<Maintenance>("/maintenance")));
  const action = (
    <Button busy={maintain.busy} onClick={() => maintain.run()}>
      Maintain now
    </Button>
  );
  return (
    <Card title="Maintenance" flush actions={action}>
      <Failure error={maintain.error} />
      {done ? (
        <HistoryCosts done={done} />
      ) : (
        <p class="more muted">
          It removes the rows and versions that are past their retention, merges small files, and says what history costs.
        </p>
      )}
    </Card>
  );
}

function Archives() {
  const archives = useAll<AuditArchive>("/audit/archives");
  const [archiving, setArchiving] = useState(false);
  async function archive(form: FormData) {
    const done = await post<{ archives: AuditArchive[] | null }>("/audit/archives", { before: text(form, "before") });
    if (!done.archives?.length) throw new Error("No entry in the catalog is that old.");
    archives.reload();
  }
  return (
    <Card title="Archives of the audit trail" flush actions={<Button onClick={() => setArchiving(true)}>Archive old entries</Button>}>
      <Await for={archives} empty={<Empty icon={Archive} title="The whole trail is in the catalog" />}>
        {(items) => (
          <Table
            label="Archives"
            rows={items}
            columns={[
              { head: "Entries", cell: (a) => `${number(a.first)} to ${number(a.last)}` },
              { head: "From", cell: (a) => moment(a.from) },
              { head: "Until", cell: (a) => moment(a.until) },
              { head: "Size", numeric: true, cell: (a) => size(a.bytes) },
            ]}
          />
        )}
      </Await>
      {archiving && (
        <FormDialog title="Archive old entries" submit="Archive" onSubmit={archive} onClose={() => setArchiving(false)}>
          <Field label="Older than" hint="An age such as 90d, or a date. Archived entries can still be read and verified.">
            <input name="before" required defaultValue="90d" />
          </Field>
        </FormDialog>
      )}
    </Card>
  );
}

function Webhooks() {
  const webhooks = useAll<Webhook>("/webhooks");
  return (
    <Card title="Webhooks" flush>
      <Await for={webhooks} empty={<Empty icon={BellOff} title="Nobody is notified" />}>
        {(items) => (
          <Table
            label="Webhooks"
            rows={items}
            columns={[
              {
                head: "Variable",
                cell: (w) => (
                  <>
                    <div class="mono">{w.url_env}</div>
                    <small class="bad">{w.error ?? (!w.url_is_set && "The server does not have it")}</small>
                  </>
                ),
              },
              { head: "Told of", cell: (w) => w.on.map(words).join(", ") },
              { head: "Waiting", numeric: true, cell: (w) => number(w.queued) },
              { head: "Since", cell: (w) => <Time of={w.oldest} /> },
            ]}
          />
        )}
      </Await>
    </Card>
  );
}

export function Upkeep() {
  const { may } = useMe();
  return (
    <>
      <Maintain />
      {may("read_audit") && <Archives />}
      {may("review_policy") && <Webhooks />}
    </>
  );
}
