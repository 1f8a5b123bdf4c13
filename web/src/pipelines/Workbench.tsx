import { Play, Plus, ShieldCheck, Trash2 } from "lucide";
import { useMemo, useRef, useState } from "preact/hooks";
import { post, request, route, tagged, type Tagged } from "../api/client";
import { useAction, useGet, useLoad } from "../api/hooks";
import type { Report } from "../api/types";
import { Editor, type Mark } from "../editor/Editor";
import { pipelineLanguage, type Schema } from "../editor/yaml";
import { LiveRun, StepList } from "../runs/RunPage";
import { links, navigate, useUnsaved } from "../shell/router";
import { Button, IconButton } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { Badge, StatusBadge } from "../ui/labels";
import { Card, Header } from "../ui/layout";
import { Await, Empty, Failure } from "../ui/states";
import { toast } from "../ui/toast";
import { Diagram } from "./Diagram";
import { stepLines, withStep } from "./draft";
import type { Surroundings } from "./PipelinePage";
import { StepDialog } from "./StepDialog";

const blank = "steps:\n";

function marksOf(report: Report | undefined, error: Error | undefined, steps: { name: string; line: number }[]): Mark[] {
  const located = [...(error?.message ?? "").matchAll(/^[\w-]+:(\d+): (.*)$/gm)].map(([, line, message = ""]) => ({
    line: Number(line),
    message,
  }));
  const judged = (report?.steps ?? []).flatMap((s) => {
    // The server calls an output, or a vault's table, "NAME to TABLE".
    const lineOf = (wanted: string) => steps.find(({ name }) => name === wanted)?.line;
    const line = lineOf(s.name) ?? lineOf(s.target) ?? lineOf(s.name.replace(` to ${s.target}`, ""));
    if (!line) return [];
    const errors = [...(s.violations ?? []).map((v) => v.message), ...(s.error ? [s.error] : [])];
    const warnings = (s.warnings ?? []).map(({ message }): Mark => ({ line, message, severity: "warning" }));
    return [...errors.map((message) => ({ line, message })), ...warnings];
  });
  return [...located, ...judged];
}

export function Workbench({
  name: given,
  stored,
  zones,
  datasets,
}: Surroundings & { name?: string; stored?: Tagged<{ definition: string }> }) {
  const [name, setName] = useState(given ?? "");
  const [text, setText] = useState(stored?.value.definition ?? blank);
  const [saved, setSaved] = useState({ text, etag: stored?.etag });
  const [dialog, setDialog] = useState<"step" | "delete">();
  const [run, setRun] = useState<{ id: string; text: string }>();
  const changed = text !== saved.text;
  useUnsaved(changed);

  const schema = useGet<Schema>("/schema").data;
  const names = useMemo(() => {
    const of = (kind: string) => datasets?.filter((d) => d.kind === kind).map((d) => d.id) ?? [];
    return { tables: of("table"), sources: of("source").map((id) => id.replace("source.", "")) };
  }, [datasets]);
  const language = useMemo(() => pipelineLanguage(schema, names), [schema, names]);
  const begun = !["", blank.trim()].includes(text.trim());
  const verdict = useLoad(
    begun ? JSON.stringify([name, text]) : null,
    (signal) => post<Report>("/validate", { pipeline: name, definition: text }, signal),
    { keep: true, delay: 400 },
  );
  const marks = useMemo(() => marksOf(verdict.data, verdict.error, stepLines(text)), [verdict.data, verdict.error, text]);
  // The diagram stays while a half-typed text cannot be read.
  const drawn = useRef<Report>(undefined);
  drawn.current = begun ? (verdict.data ?? drawn.current) : undefined;

  const submit = useAction(async (then?: { dry_run: boolean }) => {
    if (!name) throw new Error("Give the pipeline a name.");
    if (changed || !saved.etag) {
      const { etag } = await tagged("PUT", route`/pipelines/${name}`, { body: { definition: text }, ifMatch: saved.etag });
      setSaved({ text, etag });
      // The page stays as it is, and a reload or a copied link finds the stored pipeline.
      history.replaceState(null, "", links.pipeline(name));
      toast("Saved");
    }
    if (then) setRun({ id: (await post<Report>("/runs", { pipeline: name, ...then })).id, text });
  });
  async function remove() {
    await request("DELETE", route`/pipelines/${name}`, { ifMatch: saved.etag });
    navigate(links.pipelines, { replace: true });
  }
  const refused = !begun || (!verdict.loading && (verdict.error !== undefined || verdict.data?.status !== "ok"));

  return (
    <>
      <Header
        title={saved.etag ? name : "New pipeline"}
        parent={["Pipelines", links.pipelines]}
        badges={changed && <Badge tone="warn">not saved</Badge>}
      >
        {saved.etag ? (
          <IconButton icon={Trash2} label="Delete this pipeline" onClick={() => setDialog("delete")} />
        ) : (
          <input
            aria-label="Pipeline name"
            placeholder="Name"
            maxLength={200}
            value={name}
            onInput={(event) => setName(event.currentTarget.value.trim())}
          />
        )}
        <Button disabled={refused || !changed} onClick={() => submit.run()}>
          Save
        </Button>
        <Button disabled={refused} onClick={() => submit.run({ dry_run: true })}>
          Dry run
        </Button>
        <Button icon={Play} tone="primary" disabled={refused} busy={submit.busy} onClick={() => submit.run({ dry_run: false })}>
          {changed ? "Save and run" : "Run"}
        </Button>
      </Header>
      <Failure error={submit.error} />
      <div class="halves workbench">
        <Card
          title="Definition"
          flush
          actions={
            <Button icon={Plus} onClick={() => setDialog("step")}>
              Add a step
            </Button>
          }
        >
          <Editor
            label="Pipeline definition"
            value={text}
            language={language}
            marks={marks}
            onChange={setText}
            onRun={() => submit.run({ dry_run: false })}
          />
        </Card>
        <div class="stack">
          <Card
            title="The gate's verdict"
            flush
            actions={
              <span role="status">
                {verdict.loading ? <Badge>checking…</Badge> : verdict.data && <StatusBadge status={verdict.data.status} />}
              </span>
            }
          >
            {begun ? (
              <Await for={verdict}>{(report) => <StepList steps={report.steps ?? []} planned />}</Await>
            ) : (
              <Empty icon={ShieldCheck} title="Nothing to judge yet">
                Add a step, or type one: Ctrl+Space offers the keys. The gate judges as you type.
              </Empty>
            )}
          </Card>
          {run?.text === text && <LiveRun key={run.id} id={run.id} />}
        </div>
      </div>
      {drawn.current?.outline && <Diagram steps={drawn.current.outline} reports={verdict.data?.steps} zones={zones} datasets={datasets} />}
      {dialog === "step" && (
        <StepDialog
          zones={zones}
          datasets={datasets}
          onAdd={(step) => setText(withStep(text, step))}
          onClose={() => setDialog(undefined)}
        />
      )}
      {dialog === "delete" && (
        <FormDialog title={`Delete ${name}`} submit="Delete" danger onSubmit={remove} onClose={() => setDialog(undefined)}>
          <p>Its tables stay.</p>
        </FormDialog>
      )}
    </>
  );
}
