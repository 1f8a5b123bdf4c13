import { X } from "lucide";
import { useState } from "preact/hooks";
import { request } from "../api/client";
import type { May } from "../api/permissions";
import type { InheritedTag } from "../api/types";
import { links } from "../shell/router";
import { Field, IconButton, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { Chips } from "../ui/labels";
import { toast } from "../ui/toast";

/** A dataset's or a column's own tags, and those that have followed lineage to it. */
export function Tags({
  dataset,
  column,
  own,
  inherited,
  may,
  onChange,
}: {
  dataset: string;
  column?: string;
  own: string[] | undefined;
  inherited: InheritedTag[] | undefined;
  may: May;
  onChange: () => void;
}) {
  const [removing, setRemoving] = useState<string>();
  async function remove(form: FormData) {
    await request("POST", "/tag-removals", { body: { dataset, column, tag: removing, reason: text(form, "reason") } });
    toast("The tag is taken away");
    onChange();
  }
  return (
    <span class="row wrap">
      <Chips of={own} href={(tag) => links.catalog({ tag })} />
      {inherited?.map(({ tag, from }) => (
        <span key={tag} class="row">
          <a class="chip" href={links.catalog({ tag })}>
            {tag} <small>from {from}</small>
          </a>
          {may("remove_tag") && (
            <IconButton icon={X} label={`Take ${tag} away from ${column ?? dataset}`} onClick={() => setRemoving(tag)} />
          )}
        </span>
      ))}
      {removing && (
        <FormDialog title={`Take ${removing} away`} submit="Take it away" danger onSubmit={remove} onClose={() => setRemoving(undefined)}>
          <p class="muted">
            What is made of {column ?? dataset} loses the tag too. It comes back if the SQL of this table's step, or of a step before it,
            changes.
          </p>
          <Field label="Reason" hint="It goes into the audit trail.">
            <textarea name="reason" required rows={2} maxLength={2000} />
          </Field>
        </FormDialog>
      )}
    </span>
  );
}
