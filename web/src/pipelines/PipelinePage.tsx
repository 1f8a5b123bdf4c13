import { Play } from "lucide";
import { useMemo, useState } from "preact/hooks";
import { get, post, route, tagged } from "../api/client";
import { useAction, useAll, useGet, useLoad } from "../api/hooks";
import { mayOf, permissionsPath, useMe } from "../api/permissions";
import type { Dataset, Page, Pipeline, Report, TestReport, Zone } from "../api/types";
import { LiveRun } from "../runs/RunPage";
import { links } from "../shell/router";
import { Button, IconButton } from "../ui/controls";
import { AreaBadge, Badge, StatusBadge } from "../ui/labels";
import { Card, Header, Table } from "../ui/layout";
import { lazy } from "../ui/lazy";
import { Await, Failure } from "../ui/states";
import { Violations, Warnings } from "../ui/Violations";
import { Diagram } from "./Diagram";
import { Tests } from "./Tests";

const Workbench = lazy(async () => (await import("./Workbench")).Workbench);

export type Surroundings = { zones: string[]; datasets: Dataset[] | undefined };

function Outline({ pipeline, ...lake }: Surroundings & { pipeline: Pipeline }) {
  const { may } = useMe();
  const [run, setRun] = useState<string>();
  const steps = useMemo(() => pipeline.steps ?? [], [pipeline]);
  const files = pipeline.origin === "files";
  const verdict = useLoad(may("validate") && files ? pipeline.name : null, (signal) =>
    post<Report>("/validate", { pipeline: pipeline.name }, signal),
  );
  const start = useAction(async (options: { dry_run?: boolean; select?: string[] }) =>
    setRun((await post<Report>("/runs", { pipeline: pipeline.name, ...options })).id),
  );
  const [tests, setTests] = useState<TestReport>();
  const test = useAction(async () => setTests(await post<TestReport>("/tests", { pipeline: pipeline.name })));
  const reports = verdict.data?.steps;
  const violations = reports?.flatMap((r) => r.violations ?? []) ?? [];
  return (
    <>
      <Header
        title={pipeline.name}
        parent={["Pipelines", links.pipelines]}
        badges={<Badge>read-only</Badge>}
        about={`${files ? "Defined in the project's files, and changed there" : `Stored by ${pipeline.author}`}. Literals in its SQL are masked.`}
      >
        {files && may("review_policy") && (
          <Button busy={test.busy} onClick={() => test.run()}>
            Test
          </Button>
        )}
        {may("start_run") && (
          <>
            <Button onClick={() => start.run({ dry_run: true })}>Dry run</Button>
            <Button icon={Play} tone="primary" busy={start.busy} onClick={() => start.run({})}>
              Run
            </Button>
          </>
        )}
      </Header>
      <Failure error={start.error ?? test.error ?? verdict.error} />
      {tests && <Tests report={tests} />}
      {run ? <LiveRun key={run} id={run} /> : violations.length > 0 && <Violations of={violations} />}
      {!run && <Warnings of={reports?.flatMap((r) => r.warnings ?? [])} />}
      <Diagram steps={steps} reports={reports} {...lake} />
      <Card flush>
        <Table
          label="Steps"
          rows={steps}
          columns={[
            {
              head: "Step",
              cell: (s) => (
                <>
                  <b>{s.name}</b>
                  {s.description && <div class="muted lines">{s.description}</div>}
                </>
              ),
            },
            { head: "Reads", cell: (s) => <pre>{s.sql ?? (s.from ? `source ${s.from}` : s.inputs?.join(", "))}</pre> },
            {
              head: "Writes",
              cell: (s) => (
                <>
                  <div class="mono">{s.to}</div>
                  <span class="row">
                    <AreaBadge area={s.area} />
                    <Badge>{s.mode}</Badge>
                    {s.anonymize && <Badge tone="good">anonymizes</Badge>}
                  </span>
                </>
              ),
            },
            !!reports && {
              head: "Gate",
              cell: (s) =>
                reports
                  .filter((r) => r.target === s.to && r.name === s.name)
                  .map((r, i) => (
                    <span key={i} title={r.error}>
                      <StatusBadge status={r.status} />
                    </span>
                  )),
            },
            may("start_run") && {
              head: "Actions",
              hideHead: true,
              cell: (s) => (
                <IconButton
                  icon={Play}
                  label={`Run from ${s.name} on`}
                  onClick={() => start.run({ select: [`${pipeline.name}/${s.name}+`] })}
                />
              ),
            },
          ]}
        />
      </Card>
    </>
  );
}

async function loadPipeline(name: string, signal: AbortSignal) {
  const pipeline = await get<Pipeline>(route`/pipelines/${name}`, signal);
  const may = pipeline.origin === "api" ? mayOf(await get<Page<string>>(permissionsPath({ author: pipeline.author }), signal)) : undefined;
  const editable = may?.("read_definition") && may("change_pipeline");
  return {
    pipeline,
    stored: editable ? await tagged<{ definition: string }>("GET", route`/pipelines/${name}/definition`, { signal }) : undefined,
  };
}

/** Without a name, it is the page for a new pipeline. */
export function PipelinePage({ name }: { name?: string }) {
  const loaded = useLoad(name ?? null, (signal) => loadPipeline(name ?? "", signal));
  const zoneList = useGet<Page<Zone>>("/zones").data;
  const lake = {
    zones: useMemo(() => zoneList?.items?.map((z) => z.name) ?? [], [zoneList]),
    datasets: useAll<Dataset>("/datasets", { kind: "all" }).data,
  };
  return (
    <div class="page wide">
      {name ? (
        <Await for={loaded}>
          {({ pipeline, stored }) =>
            stored ? <Workbench name={name} stored={stored} {...lake} /> : <Outline pipeline={pipeline} {...lake} />
          }
        </Await>
      ) : (
        <Workbench {...lake} />
      )}
    </div>
  );
}
