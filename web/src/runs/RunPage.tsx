import { useState } from "preact/hooks";
import { events, get, request, route } from "../api/client";
import { useAction, useLoad } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { Report, StepReport } from "../api/types";
import { links } from "../shell/router";
import { Button } from "../ui/controls";
import { count, duration, moment, number, protection } from "../ui/format";
import { StatusBadge } from "../ui/labels";
import { Card, Facts, Header } from "../ui/layout";
import { Failure, Notice, Skeleton } from "../ui/states";
import { Prose, Violations, Warnings } from "../ui/Violations";
import { lengthOf, titleOf } from "./Runs";

type Progress = { step: string; fraction: number };

function useRun(id: string) {
  const [state, setState] = useState<{ report?: Report; progress?: Progress }>({});
  const { error, reload } = useLoad(id, async (signal) => {
    const report = await get<Report>(route`/runs/${id}`, signal);
    setState({ report });
    if (report.status !== "running") return;
    const steps: StepReport[] = [];
    for await (const { name, data } of events(route`/runs/${id}/events`, signal)) {
      if (name === "end") return setState({ report: data as Report });
      if (name === "step") steps.push(data as StepReport);
      else setState({ report: { ...report, steps: [...steps] }, progress: data as Progress });
    }
    throw new Error("The connection was lost before the run ended.");
  });
  return { ...state, error, reload };
}

/** With planned, the steps were only judged, and so have no rows or times. */
export function StepList({ steps, planned, dry }: { steps: StepReport[]; planned?: boolean; dry?: boolean }) {
  return (
    <ul>
      {steps.map((s, i) => (
        <li key={i} class="step stack">
          <div class="row wrap">
            <StatusBadge status={s.status} />
            {s.name !== s.target && <b>{s.name}</b>}
            <span class="mono muted grow">
              {!planned && !dry && (s.status === "ok" || s.status === "unchanged") ? (
                <a class="quiet" href={links.dataset(s.target)}>
                  {s.target}
                </a>
              ) : (
                s.target
              )}
            </span>
            {!planned && s.status === "ok" && (
              <small>
                {s.release && `${protection(s.release)} · `}
                {count(s.rows, "row")}
                {s.deleted ? `, ${count(s.deleted, "key")} deleted` : ""}
                {s.late ? `, ${number(s.late)} late` : ""} · {duration(s.seconds)}
              </small>
            )}
          </div>
          {!!s.violations?.length && <Violations of={s.violations} />}
          <Warnings of={s.warnings} />
          {s.error && (
            <Notice tone={s.status === "blocked" ? "warn" : "bad"}>
              <p class="lines">
                <Prose text={s.error} />
              </p>
            </Notice>
          )}
          {s.expectations
            ?.filter((e) => e.failed > 0)
            .map((e) => (
              <small key={e.name} class="warn">
                {count(e.failed, "row")} failed {e.name} ({e.action})
              </small>
            ))}
          {s.notes?.map((note) => (
            <small key={note}>
              <Prose text={note} />
            </small>
          ))}
        </li>
      ))}
    </ul>
  );
}

function RunCard({ title, report, progress, error, reload }: ReturnType<typeof useRun> & { title: string }) {
  const me = useMe();
  const cancel = useAction((id: string) => request("POST", route`/runs/${id}/cancel`));
  if (!report) return error ? <Failure error={error} retry={reload} /> : <Skeleton />;
  const running = report.status === "running";
  const cancellable = running && (report.principal === me.name || me.may("cancel_run"));
  return (
    <Card
      title={title}
      flush
      actions={
        <>
          {cancellable && (
            <Button busy={cancel.busy} onClick={() => cancel.run(report.id)}>
              Cancel
            </Button>
          )}
          <span role="status">
            <StatusBadge status={report.status} />
          </span>
        </>
      }
    >
      <StepList steps={report.steps ?? []} dry={report.dry_run} />
      {running && (
        <div class="step row">
          <b>{progress?.step}</b>
          <progress class="grow" aria-label="Progress" {...(progress && progress.fraction >= 0 && { value: progress.fraction })} />
        </div>
      )}
      {report.notes?.map((note) => (
        <p key={note} class="footnote">
          <Prose text={note} />
        </p>
      ))}
      <Failure error={error ?? cancel.error} retry={reload} />
    </Card>
  );
}

export function LiveRun({ id }: { id: string }) {
  const run = useRun(id);
  return <RunCard title={run.report?.dry_run ? "This dry run" : "This run"} {...run} />;
}

export function RunPage({ id }: { id: string }) {
  const run = useRun(id);
  const { may } = useMe();
  const { report } = run;
  return (
    <div class="page">
      <Header title={report ? `${report.dry_run ? "Dry run" : "Run"} of ${titleOf(report)}` : "Run"} parent={["Runs", links.runs]} />
      {report && (
        <div class="card card-body">
          <Facts
            of={{
              Started: moment(report.started),
              By: report.principal,
              Took: lengthOf(report),
              Decisions: may("read_audit") && <a href={links.governance("audit", { run: id })}>In the audit trail</a>,
            }}
          />
        </div>
      )}
      <RunCard title="Steps" {...run} />
    </div>
  );
}
