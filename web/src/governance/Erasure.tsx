import { Eraser } from "lucide";
import { useState } from "preact/hooks";
import { post } from "../api/client";
import { useAction, useAll, usePaged } from "../api/hooks";
import type { Certificate, Dataset } from "../api/types";
import { Button, Field, Form, Select, text } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { count, number } from "../ui/format";
import { StatusBadge, Time } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Await, Empty, Failure, More, Notice } from "../ui/states";

type Person = { subject: string; by: string; value: string };

function Reach({ certificate: { tables, unreached } }: { certificate: Certificate }) {
  return (
    <>
      <Table
        label="Tables"
        rows={tables ?? []}
        columns={[
          {
            head: "Table",
            cell: (t) => (
              <>
                <div class="mono">{t.table}</div>
                <small>{t.reason ?? (t.rebuilt && "rebuilt")}</small>
              </>
            ),
          },
          { head: "Deleted", numeric: true, cell: (t) => number(t.deleted) },
          { head: "Redacted", numeric: true, cell: (t) => number(t.redacted) },
          { head: "Retained", numeric: true, cell: (t) => number(t.retained) },
          { head: "Withheld", numeric: true, cell: (t) => number(t.withheld) },
        ]}
      />
      {!!unreached?.length && (
        <Notice tone="warn">
          <b>Beyond Sluice's reach</b>
          {unreached.map((u) => (
            <p key={u.name}>
              <span class="mono">{u.name}</span>: {u.reason}
            </p>
          ))}
        </Notice>
      )}
    </>
  );
}

export function Erasure() {
  const certificates = usePaged<Certificate>("/erasures", { limit: 50 });
  const columns = useAll<Dataset>("/datasets").data?.flatMap((t) => t.columns) ?? [];
  const [plan, setPlan] = useState<{ person: Person; certificate: Certificate }>();
  const [open, setOpen] = useState<Certificate>();
  const [erased, setErased] = useState(0);
  const rehearse = useAction(async (form: FormData) => {
    const person = { subject: text(form, "subject"), by: text(form, "by"), value: text(form, "value") };
    setPlan({ person, certificate: await post("/erasures", { ...person, dry_run: true }) });
  });
  async function erase() {
    setOpen(await post<Certificate>("/erasures", plan?.person));
    setErased(erased + 1);
    certificates.reload();
  }
  const identifiers = new Set(columns.filter((c) => c.classes?.includes("identifier") && !c.subject).map((c) => c.name));
  return (
    <>
      <Card title="Erase a person">
        <p class="muted">
          Their rows go from every table and version, and no load brings them back. You see what it would reach before anything changes.
        </p>
        <Form key={erased} class="row wrap bottom" onSubmit={rehearse.run}>
          <Field label="Kind of person">
            <Select name="subject" options={[...new Set(columns.flatMap((c) => c.subject ?? []))]} />
          </Field>
          <Field label="Found by">
            <Select name="by" options={[["", "their key"], ...identifiers]} />
          </Field>
          <Field label="Value">
            <input name="value" required autocomplete="off" maxLength={2000} />
          </Field>
          <Button type="submit" busy={rehearse.busy}>
            Preview the erasure
          </Button>
        </Form>
        <Failure error={rehearse.error} />
      </Card>
      <Card title="Certificates" flush>
        <Await for={certificates} empty={<Empty icon={Eraser} title="Nobody has been erased" />}>
          {(items) => (
            <Table
              label="Certificates"
              rows={items}
              columns={[
                {
                  head: "Certificate",
                  cell: (c) => (
                    <button class="link mono" onClick={() => setOpen(c)}>
                      {c.id}
                    </button>
                  ),
                },
                { head: "Of a", cell: (c) => c.subject },
                { head: "Status", cell: (c) => <StatusBadge status={c.status} /> },
                { head: "Reached", cell: (c) => count(c.tables?.length ?? 0, "table") },
                { head: "By", cell: (c) => c.requested_by },
                { head: "When", cell: (c) => <Time of={c.started} /> },
              ]}
            />
          )}
        </Await>
        <More action={certificates.more} />
      </Card>
      {plan && (
        <FormDialog
          title={`Erase this ${plan.person.subject}?`}
          submit="Erase for good"
          danger
          onSubmit={erase}
          onClose={() => setPlan(undefined)}
        >
          <Reach certificate={plan.certificate} />
          <p>This cannot be undone.</p>
        </FormDialog>
      )}
      {open && !plan && (
        <Dialog title="Certificate of erasure" onClose={() => setOpen(undefined)}>
          <p class="row">
            <StatusBadge status={open.status} />
            <code>{open.id}</code>
          </p>
          <Reach certificate={open} />
        </Dialog>
      )}
    </>
  );
}
