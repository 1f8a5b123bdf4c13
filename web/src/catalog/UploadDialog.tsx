import { post, Problem } from "../api/client";
import type { Report } from "../api/types";
import { links, navigate } from "../shell/router";
import { Field, Select, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { count } from "../ui/format";
import { toast } from "../ui/toast";

async function upload(form: FormData) {
  const options = {
    to: text(form, "to"),
    area: text(form, "area") || undefined,
    append: text(form, "mode") === "append",
    force: text(form, "force") === "yes",
  };
  // The server reads the options before any file.
  const body = new FormData();
  body.append("options", JSON.stringify(options));
  for (const file of form.getAll("file")) body.append("file", file);
  const step = (await post<Report>("/uploads", body)).steps?.[0];
  if (step?.violations?.length) throw new Problem(403, "the gate has denied the upload", step.violations);
  if (!step || step.error) throw new Problem(400, step?.error ?? "the upload has loaded nothing");
  toast(step.status === "unchanged" ? "The table has these rows already." : `Loaded ${count(step.rows, "row")}.`);
  navigate(links.dataset(step.target));
}

export function UploadDialog({ onClose }: { onClose: () => void }) {
  return (
    <FormDialog title="Upload files" submit="Upload" onSubmit={upload} onClose={onClose}>
      <Field label="Files" hint="CSV, xlsx, JSON or Parquet, up to 512 MiB in all.">
        <input name="file" type="file" multiple required />
      </Field>
      <Field label="Table">
        <input name="to" type="text" placeholder="explorative.survey" required />
      </Field>
      <Field label="Area" hint="Personal data needs a protected area. You can read what you upload there.">
        <Select name="area" options={[["", "As the table is, or open for a new one"], "open", "protected"]} />
      </Field>
      <Field label="If the table exists">
        <Select
          name="mode"
          options={[
            ["overwrite", "Replace its rows"],
            ["append", "Add to its rows"],
          ]}
        />
      </Field>
      <Field label="If somebody else has written it">
        <Select
          name="force"
          options={[
            ["no", "Leave it alone"],
            ["yes", "Change it anyway"],
          ]}
        />
      </Field>
    </FormDialog>
  );
}
