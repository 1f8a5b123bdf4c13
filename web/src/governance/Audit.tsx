import { ScrollText, ShieldCheck } from "lucide";
import { useState } from "preact/hooks";
import { get } from "../api/client";
import { useAction, usePaged } from "../api/hooks";
import type { AuditEntry } from "../api/types";
import { here, links, navigate } from "../shell/router";
import { Button, Form, text } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { count, moment, words } from "../ui/format";
import { Badge, StatusBadge, Time } from "../ui/labels";
import { Card, Facts, Table } from "../ui/layout";
import { Await, Empty, Failure, More, Notice } from "../ui/states";
import { Violations, Warnings } from "../ui/Violations";

export function Denials({ params }: { params: URLSearchParams }) {
  const checks = params.has("checks");
  const denials = usePaged<AuditEntry>("/audit", { denied: true, attempted: !checks, limit: 50 });
  const same = (e: AuditEntry) => JSON.stringify([e.principal, e.action, e.object, e.outcome, e.violations]);
  const choice = (
    <label class="check">
      <input type="checkbox" checked={checks} onChange={() => navigate(here({ checks: !checks }))} />
      Also drafts and validations
    </label>
  );
  return (
    <Card title="What the gate has stopped" flush actions={choice}>
      <Await
        for={denials}
        empty={<Empty icon={ShieldCheck} title={denials.more ? "Nothing was denied lately" : "Nothing has been denied"} />}
      >
        {(entries) =>
          [...Map.groupBy(entries, same).values()].map(
            ([e, ...repeats]) =>
              e && (
                <article key={e.sequence} class="step stack">
                  <div class="row wrap">
                    <span>
                      <b>{e.principal}</b> {e.outcome === "checked" || e.outcome === "asked" ? "would be" : "was"} denied: {words(e.action)}{" "}
                      <span class="mono">{e.object}</span>
                    </span>
                    {repeats.length > 0 && <Badge>{repeats.length + 1} times</Badge>}
                    <span class="grow" />
                    {e.run && <a href={links.governance("audit", { run: e.run })}>In the trail</a>}
                    <small>
                      <Time of={e.time} />
                    </small>
                  </div>
                  <Violations of={e.violations ?? []} />
                </article>
              ),
          )
        }
      </Await>
      <More action={denials.more} />
    </Card>
  );
}

const filters = { principal: "Who", action: "Action, such as query", object: "Object", run: "Run" };

export function Audit({ params }: { params: URLSearchParams }) {
  const names = Object.keys(filters);
  const entries = usePaged<AuditEntry>("/audit", { ...Object.fromEntries(names.map((name) => [name, params.get(name)])), limit: 50 });
  const [open, setOpen] = useState<AuditEntry>();
  const [verified, setVerified] = useState<{ entries: number; head: string }>();
  const verify = useAction(async () => setVerified(await get("/audit/verify")));
  return (
    <>
      <Form
        class="row wrap"
        onSubmit={(form) =>
          navigate(
            here(
              Object.fromEntries(names.map((name) => [name, name === "action" ? text(form, name).replaceAll(" ", "_") : text(form, name)])),
            ),
          )
        }
      >
        {Object.entries(filters).map(([name, label]) => (
          <input
            key={name + params.get(name)}
            class="grow"
            name={name}
            aria-label={label}
            placeholder={label}
            defaultValue={params.get(name) ?? ""}
          />
        ))}
        <Button type="submit">Filter</Button>
        <Button icon={ShieldCheck} busy={verify.busy} onClick={() => verify.run()}>
          Verify the chain
        </Button>
      </Form>
      <Failure error={verify.error} />
      {verified && !verify.error && (
        <Notice tone="good">
          The chain of {count(verified.entries, "decision")} is intact. Its head is <code>{verified.head}</code>
        </Notice>
      )}
      <Card flush>
        <Await for={entries} empty={<Empty icon={ScrollText} title="No decision matches" />}>
          {(items) => (
            <Table
              label="Audit trail"
              rows={items}
              columns={[
                {
                  head: "Entry",
                  cell: (e) => (
                    <button class="link" onClick={() => setOpen(e)}>
                      #{e.sequence}
                    </button>
                  ),
                },
                { head: "When", cell: (e) => <span class="muted">{moment(e.time)}</span> },
                { head: "Who", cell: (e) => <b>{e.principal}</b> },
                { head: "Action", cell: (e) => words(e.action) },
                { head: "Object", cell: (e) => <span class="mono">{e.object}</span> },
                {
                  head: "Decision",
                  cell: (e) => (
                    <span class="row">
                      <StatusBadge status={e.allowed ? "allowed" : "denied"} />
                      {e.outcome === "failed" ? <StatusBadge status="failed" /> : <small>{e.outcome !== "denied" && e.outcome}</small>}
                      {e.warnings && <Badge tone="warn">{count(e.warnings.length, "warning")}</Badge>}
                    </span>
                  ),
                },
                { head: "Detail", cell: (e) => e.detail },
              ]}
            />
          )}
        </Await>
        <More action={entries.more} />
      </Card>
      {open && (
        <Dialog title={`Decision ${open.sequence}`} onClose={() => setOpen(undefined)}>
          {open.violations && <Violations of={open.violations} />}
          <Warnings of={open.warnings} />
          <Facts of={{ Policy: <code>{open.policy}</code>, Hash: <code>{open.hash}</code> }} />
          <h3>What the gate was given</h3>
          <pre>{JSON.stringify(open.input, null, 2)}</pre>
        </Dialog>
      )}
    </>
  );
}
