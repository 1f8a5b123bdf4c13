import { request, route } from "../api/client";
import type { Dataset } from "../api/types";
import { Field, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { count } from "../ui/format";

export function DropDialog({ dataset, onClose, onDropped }: { dataset: Dataset; onClose: () => void; onDropped: () => void }) {
  async function drop(form: FormData) {
    if (text(form, "name") !== dataset.id) throw new Error(`Type ${dataset.id} to drop it.`);
    await request("DELETE", route`/datasets/${dataset.id}`);
    onDropped();
  }
  return (
    <FormDialog title={`Drop ${dataset.id}?`} submit="Drop for good" danger onSubmit={drop} onClose={onClose}>
      <p>
        {dataset.view ? "The view is deleted." : `This deletes its ${count(dataset.rows, "row")} and all its old versions.`} Its lineage and
        its entries in the audit trail stay.
      </p>
      <Field label="The table's name">
        <input name="name" required autocomplete="off" />
      </Field>
    </FormDialog>
  );
}
