import { getAll, request, route, tagged } from "../api/client";
import { useLoad } from "../api/hooks";
import type { About, Term } from "../api/types";
import { Field, list, text } from "../ui/controls";
import { Dialog, FormDialog } from "../ui/Dialog";
import { Failure } from "../ui/states";
import { toast } from "../ui/toast";

export function AboutDialog({
  dataset,
  column,
  onClose,
  onSaved,
}: {
  dataset: string;
  column?: string;
  onClose: () => void;
  onSaved: () => void;
}) {
  const path = column === undefined ? route`/datasets/${dataset}/about` : route`/datasets/${dataset}/columns/${column}/about`;
  const { data, error } = useLoad(path, (signal) =>
    Promise.all([tagged<About>("GET", path, { signal }), getAll<Term>("/glossary", {}, signal)]),
  );
  const title = column === undefined ? "Describe this dataset" : `Describe ${column}`;
  if (!data)
    return error ? (
      <Dialog title={title} onClose={onClose}>
        <Failure error={error} />
      </Dialog>
    ) : null;
  const [{ value: about, etag }, glossary] = data;

  async function save(form: FormData) {
    const shared = { description: text(form, "description"), tags: list(form, "tags"), terms: form.getAll("terms") };
    const own = column === undefined && {
      owners: list(form, "owners"),
      purpose: text(form, "purpose"),
      legal_basis: text(form, "legal_basis"),
    };
    await request("PUT", path, { body: { ...about, ...shared, ...own }, ifMatch: etag });
    toast("Saved");
    onSaved();
  }

  return (
    <FormDialog title={title} submit="Save" onSubmit={save} onClose={onClose}>
      <Field label="Description" hint="Everyone can read this, so put no personal data in it.">
        <textarea name="description" rows={3} defaultValue={about.description} />
      </Field>
      {column === undefined && (
        <>
          <Field label="Owners" hint="Users or roles, separated by commas. Owners may edit this, and see who reads it.">
            <input name="owners" defaultValue={about.owners?.join(", ")} />
          </Field>
          <div class="pair">
            <Field label="Purpose">
              <textarea name="purpose" rows={2} defaultValue={about.purpose} />
            </Field>
            <Field label="Legal basis">
              <textarea name="legal_basis" rows={2} defaultValue={about.legal_basis} />
            </Field>
          </div>
        </>
      )}
      <Field label="Tags" hint="Separated by commas. Only a steward can take away one that follows lineage.">
        <input name="tags" defaultValue={about.tags?.join(", ")} />
      </Field>
      {glossary.length > 0 && (
        <fieldset class="choices">
          <legend>Glossary terms</legend>
          {glossary.map(({ name }) => (
            <label key={name} class="check">
              <input type="checkbox" name="terms" value={name} defaultChecked={about.terms?.includes(name)} />
              {name}
            </label>
          ))}
        </fieldset>
      )}
    </FormDialog>
  );
}
