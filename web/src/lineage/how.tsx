import { withParams } from "../api/client";
import { useGet } from "../api/hooks";
import type { Graph } from "../api/types";
import { links } from "../shell/router";
import { Failure } from "../ui/states";

const distinct = <T,>(items: T[]) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

/** The steps and jobs that make a dataset, and the expressions of its columns if the user may read them. */
export function How({ id, asOf }: { id: string; asOf: string }) {
  const into = { name: id, direction: "upstream", depth: 1, as_of: asOf };
  const tables = useGet<Graph>(withParams("/lineage", into));
  const columns = useGet<Graph>(withParams("/lineage", { ...into, columns: true }));
  const steps = distinct(tables.data?.edges.flatMap((e) => e.steps ?? []) ?? []);
  const jobs = distinct(tables.data?.edges.flatMap((e) => e.jobs ?? []) ?? []);
  const names = new Map(columns.data?.nodes.map((n) => [n.id, n.column]));
  const computed = distinct(columns.data?.edges.flatMap((e) => e.expressions?.map((text) => [names.get(e.to), text]) ?? []) ?? []);
  const failed = tables.error ? tables : columns;
  if (failed.error) return <Failure error={failed.error} retry={failed.reload} />;
  if (steps.length + jobs.length === 0) return null;
  return (
    <section class="stack" aria-label="How it is made">
      {steps.map((step) => (
        <div key={JSON.stringify(step)} class="affected">
          <small>Made by the step</small>
          {step.pipeline ? (
            <a href={links.pipeline(step.pipeline)}>
              {step.pipeline} / {step.name}
            </a>
          ) : (
            step.name
          )}
          {step.description && <span class="muted lines">{step.description}</span>}
        </div>
      ))}
      {jobs.map((job) => (
        <div key={JSON.stringify(job)} class="affected">
          <small>Made by a job in {job.namespace}</small>
          <span class="lines">{job.name}</span>
        </div>
      ))}
      {computed.map(([column, text]) => (
        <div key={JSON.stringify([column, text])} class="affected">
          <small class="mono lines">{column}</small>
          <pre>{text}</pre>
        </div>
      ))}
    </section>
  );
}
