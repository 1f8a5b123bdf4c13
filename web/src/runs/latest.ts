import type { Report, Status, StepReport } from "../api/types";

/** Each step's last outcome among runs that are given newest first. A step that was cut short by a cancel has none. */
export function latestSteps(runs: Report[]) {
  const latest = new Map<string, { step: StepReport; run: Report }>();
  for (const run of runs.filter((r) => !r.dry_run)) {
    for (const step of run.steps ?? []) {
      const key = JSON.stringify([step.pipeline, step.target]);
      const cutShort = run.status === "cancelled" && step.status === "failed";
      if (!cutShort && !latest.has(key)) latest.set(key, { step, run });
    }
  }
  return latest;
}

/** A pipeline's last run, and how its own steps fared in it. */
export function latestOf(runs: Report[], pipeline: string): { run: Report; status: Status } | undefined {
  const run = runs.find((r) => !r.dry_run && (r.pipeline === pipeline || r.steps?.some((s) => s.pipeline === pipeline)));
  if (!run || run.pipeline === pipeline || run.status === "running") return run && { run, status: run.status };
  const worst = (["denied", "failed", "blocked"] as const).find((status) =>
    run.steps?.some((s) => s.pipeline === pipeline && s.status === status),
  );
  return { run, status: worst ?? "ok" };
}
