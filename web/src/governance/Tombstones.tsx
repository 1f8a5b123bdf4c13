import { post } from "../api/client";
import type { Tombstones } from "../api/types";
import { Button, Field, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { count, number } from "../ui/format";
import { Badge } from "../ui/labels";
import { Table } from "../ui/layout";
import { toast } from "../ui/toast";

/** What the lake keeps of an erasure, to know the person by. */
export function KeptTombstones({ of, onLift }: { of: Tombstones[]; onLift: (tombstones: Tombstones) => void }) {
  if (of.length === 0) return null;
  return (
    <Table
      label="Tombstones"
      rows={of}
      columns={[
        {
          head: "Tombstones of",
          cell: (t) => (
            <span class="row">
              <span class="mono">{t.name}</span>
              {t.doubtful && <Badge tone="warn">doubtful</Badge>}
            </span>
          ),
        },
        { head: "Values", numeric: true, cell: (t) => number(t.count) },
        { head: "Action", cell: (t) => <Button onClick={() => onLift(t)}>Lift</Button> },
      ]}
    />
  );
}

/** Entries is set for the erasure of a list. */
type LiftProps = { erasure: string; entries?: number; tombstones: Tombstones; onClose: () => void; onLifted: () => void };

export function LiftDialog({ erasure, entries, tombstones, onClose, onLifted }: LiftProps) {
  async function lift(form: FormData) {
    const entry = Number(text(form, "entry")) || undefined;
    const request = { erasure, entry, name: tombstones.name, reason: text(form, "reason") };
    const lifted = await post<{ count: number; tables: string[] }>("/erasures/lift", request);
    const reload = lifted.tables.length > 0 ? ` Write these anew to get their rows back: ${lifted.tables.join(", ")}.` : "";
    toast(`Lifted ${count(lifted.count, "tombstone")}.${reload}`);
    onLifted();
  }
  return (
    <FormDialog
      title={`Lift the tombstones of ${tombstones.name}?`}
      submit="Lift"
      danger={!tombstones.doubtful}
      onSubmit={lift}
      onClose={onClose}
    >
      <p>
        {tombstones.doubtful
          ? "These values were not the person's alone, and the erasure may have deleted other rows by them."
          : "Rows with these values can then be loaded again, also those of the erased person."}
      </p>
      {entries && (
        <Field label="Entry of the list" hint="Whose tombstones to lift, counted from 1">
          <input name="entry" type="number" required min={1} max={entries} />
        </Field>
      )}
      <Field label="Reason">
        <textarea name="reason" required rows={2} maxLength={2000} />
      </Field>
    </FormDialog>
  );
}
