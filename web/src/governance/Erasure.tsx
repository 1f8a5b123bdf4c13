import { Eraser } from "lucide";
import { useState } from "preact/hooks";
import { post } from "../api/client";
import { useAction, useAll, usePaged } from "../api/hooks";
import type { Certificate, Dataset, ErasedRows, ErasedTable, Tombstones } from "../api/types";
import { Button, Field, Form, Select, text } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { count, number } from "../ui/format";
import { StatusBadge, Time } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Await, Empty, Failure, More, Notice } from "../ui/states";
import { KeptTombstones, LiftDialog } from "./Tombstones";

/** One person by their value, or a list of people. */
type People = { subject: string; by: string; value?: string; values?: string[] };

function peopleIn(form: FormData): People {
  const values = text(form, "values")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return { subject: text(form, "subject"), by: text(form, "by"), ...(values.length > 1 ? { values } : { value: values[0] }) };
}

const whenChanged = { now: "Now", next_run: "At its next run", never: "Not at all" };

function rowCounts(rows: ErasedRows | undefined): string[] {
  const counts = { deleted: rows?.deleted, redacted: rows?.redacted, retained: rows?.retained, "of others withheld": rows?.withheld };
  return Object.entries(counts).flatMap(([what, n]) => (n ? `${number(n)} ${what}` : []));
}

/** A certificate of the first release has only the sum over all versions. */
function currentRows(t: ErasedTable): string {
  const sum = rowCounts(t).join(", ");
  return sum && !t.current && !t.old_versions ? `${sum}, with old versions` : rowCounts(t.current).join(", ");
}

function oldRows(t: ErasedTable): string {
  const dropped = t.versions_dropped ? [`${count(t.versions_dropped, "version")} dropped`] : [];
  return [...rowCounts(t.old_versions), ...dropped].join(", ");
}

function Reach({ certificate: { tables, reports, not_found, unreached } }: { certificate: Certificate }) {
  return (
    <>
      {not_found && <Notice tone="warn">No table has a row of these entries of the list: {not_found.join(", ")}.</Notice>}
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
          { head: "Current rows", cell: currentRows },
          { head: "In old versions", cell: oldRows },
        ]}
      />
      {reports && (
        <Table
          label="Reports"
          rows={reports}
          columns={[
            {
              head: "Report",
              cell: (r) => (
                <>
                  <div class="mono">{r.table}</div>
                  <small>{r.reason}</small>
                </>
              ),
            },
            { head: "Changes", cell: (r) => whenChanged[r.changes] },
          ]}
        />
      )}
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
  const [plan, setPlan] = useState<{ people: People; certificate: Certificate }>();
  const [open, setOpen] = useState<Certificate>();
  const [lifting, setLifting] = useState<{ erasure: string; entries?: number; tombstones: Tombstones }>();
  const [erased, setErased] = useState(0);
  const rehearse = useAction(async (form: FormData) => {
    const people = peopleIn(form);
    setPlan({ people, certificate: await post("/erasures", { ...people, dry_run: true }) });
  });
  async function erase() {
    setOpen(await post<Certificate>("/erasures", plan?.people));
    setErased(erased + 1);
    certificates.reload();
  }
  const identifiers = new Set(columns.filter((c) => c.classes?.includes("identifier") && !c.subject).map((c) => c.name));
  return (
    <>
      <Card title="Erase people">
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
          <Field label="Values, one to a line">
            <textarea name="values" required rows={2} autocomplete="off" spellcheck={false} />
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
          title={plan.people.values ? `Erase these ${plan.people.values.length} people?` : `Erase this ${plan.people.subject}?`}
          submit="Erase for good"
          danger
          onSubmit={erase}
          onClose={() => setPlan(undefined)}
        >
          <Reach certificate={plan.certificate} />
          {plan.certificate.expected_status === "incomplete" && <Notice tone="warn">It will be incomplete, for the reasons above.</Notice>}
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
          <KeptTombstones
            of={open.kept_tombstones ?? []}
            onLift={(tombstones) => {
              setLifting({ erasure: open.id, entries: open.entries, tombstones });
              setOpen(undefined);
            }}
          />
        </Dialog>
      )}
      {lifting && <LiftDialog {...lifting} onClose={() => setLifting(undefined)} onLifted={certificates.reload} />}
    </>
  );
}
