import { CircleCheck } from "lucide";
import { useAll, useGet } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { Clearance, Dataset, Freshness, Page, Report, ScanReport, Stream } from "../api/types";
import { RunTable } from "../runs/Runs";
import { latestSteps } from "../runs/latest";
import { links } from "../shell/router";
import { ago, count, span } from "../ui/format";
import { Badge, type Tone } from "../ui/labels";
import { Card } from "../ui/layout";
import { Await, Empty, Failure } from "../ui/states";
import { Prose } from "../ui/Violations";

type Concern = { tone: Tone; label: string; title: string; detail: string; href: string };
const mostConcerns = 8;

function ofRuns(runs: Report[]): Concern[] {
  return [...latestSteps(runs).values()]
    .filter(({ step }) => step.status === "denied" || step.status === "failed")
    .map(({ step, run }) => ({
      tone: "bad",
      label: step.status,
      title: `${step.pipeline ?? "step"} / ${step.name}`,
      detail: step.violations?.[0]?.reason ?? step.error ?? "",
      href: links.run(run.id),
    }));
}

function ofWarnings(runs: Report[]): Concern[] {
  return [...latestSteps(runs).values()].flatMap(({ step, run }) =>
    (step.warnings ?? []).map((warning): Concern => ({
      tone: "warn",
      label: "warning",
      title: `${step.pipeline ?? "step"} / ${step.name}`,
      detail: warning.reason ?? warning.message,
      href: links.run(run.id),
    })),
  );
}

function ofTables(tables: Dataset[]): Concern[] {
  const concerns: Concern[] = [];
  for (const { id, closed, orphaned, expectations, columns } of tables) {
    const missed = expectations?.filter((e) => e.failed > 0).map((e) => `${count(e.failed, "row")} failed ${e.name}`) ?? [];
    const unclassified = columns.filter((c) => c.classes?.includes("unclassified")).map((c) => c.name);
    if (closed) concerns.push({ tone: "bad", label: "closed", title: id, detail: closed[0]?.reason ?? "", href: links.dataset(id) });
    if (orphaned)
      concerns.push({ tone: "warn", label: "orphaned", title: id, detail: "No step writes it any more", href: links.dataset(id) });
    if (missed.length > 0)
      concerns.push({ tone: "warn", label: "quality", title: id, detail: missed.join("; "), href: links.dataset(id, { tab: "quality" }) });
    if (unclassified.length > 0)
      concerns.push({ tone: "warn", label: "unclassified", title: id, detail: unclassified.join(", "), href: links.dataset(id) });
  }
  const unowned = tables.filter((t) => !t.about.owners?.length);
  if (unowned[0]) {
    const title = `${count(unowned.length, "table")} without an owner`;
    concerns.push({
      tone: "plain",
      label: "owners",
      title,
      detail: unowned
        .slice(0, 5)
        .map((t) => t.id)
        .join(", "),
      href: links.dataset(unowned[0].id),
    });
  }
  return concerns;
}

const ofFreshness = (tables: Freshness[]) =>
  tables
    .filter((t) => t.stale)
    .map((t): Concern => ({
      tone: "bad",
      label: "stale",
      title: t.table,
      detail: t.refreshed
        ? `Its newest data came ${ago(t.refreshed)}, and its limit is ${span(t.max_age_seconds)}`
        : "It has never been written",
      href: t.refreshed ? links.dataset(t.table) : links.pipelines,
    }));

const ofStreams = (streams: Stream[]) =>
  streams.flatMap((s): Concern[] =>
    s.error ? [{ tone: "bad", label: "stream", title: `${s.pipeline} / ${s.step}`, detail: s.error, href: links.runs }] : [],
  );

function ofScans({ systems, findings, omitted = 0 }: ScanReport): Concern[] {
  const href = links.governance("systems");
  const concerns = systems.flatMap((s): Concern[] =>
    s.error ? [{ tone: "bad", label: "scan", title: s.name, detail: s.error, href }] : [],
  );
  if (findings[0]) {
    const title = `${count(findings.length + omitted, "finding")} outside the lake`;
    concerns.push({ tone: "bad", label: "scan", title, detail: findings[0].reason ?? findings[0].message, href });
  }
  return concerns;
}

const ofRequests = (clearances: Clearance[]) =>
  clearances
    .filter((c) => c.status === "requested")
    .map((c): Concern => ({
      tone: "warn",
      label: "request",
      title: `${c.user} asks for ${c.scope}`,
      detail: c.purpose,
      href: links.governance("clearances"),
    }));

const urgency: Tone[] = ["bad", "warn", "plain"];

export function Attention({ tables }: { tables: Dataset[] }) {
  const { may } = useMe();
  const runs = useGet<Page<Report>>("/runs?limit=100");
  const streams = useGet<Page<Stream>>("/streams");
  const freshness = useGet<Page<Freshness>>("/freshness");
  const scans = useGet<ScanReport>("/scans/latest");
  const clearances = useAll<Clearance>(may("approve_clearance") && may("manage_clearances") ? "/clearances" : null);
  return (
    <div class="halves">
      <Card title="Needs attention" flush>
        <Await for={runs}>
          {({ items }) => {
            const concerns = [
              ...ofRuns(items ?? []),
              ...ofStreams(streams.data?.items ?? []),
              ...ofFreshness(freshness.data?.items ?? []),
              ...(scans.data ? ofScans(scans.data) : []),
              ...ofRequests(clearances.data ?? []),
              ...ofWarnings(items ?? []),
              ...ofTables(tables),
            ].sort((a, b) => urgency.indexOf(a.tone) - urgency.indexOf(b.tone));
            if (concerns.length === 0) return <Empty icon={CircleCheck} title="Nothing needs attention" />;
            const item = (c: Concern, i: number) => (
              <a key={i} class="concern" href={c.href}>
                <span>
                  <Badge tone={c.tone}>{c.label}</Badge>
                </span>
                <span class="clip">
                  <b>{c.title}</b>
                  <br />
                  <small>
                    <Prose text={c.detail} />
                  </small>
                </span>
              </a>
            );
            return (
              <>
                {concerns.slice(0, mostConcerns).map(item)}
                {concerns.length > mostConcerns && (
                  <details class="rest">
                    <summary>{concerns.length - mostConcerns} more</summary>
                    {concerns.slice(mostConcerns).map(item)}
                  </details>
                )}
              </>
            );
          }}
        </Await>
        <Failure error={streams.error ?? freshness.error ?? scans.error ?? clearances.error} />
      </Card>
      <Card title="Latest runs" flush actions={<a href={links.runs}>All runs</a>}>
        <Await for={runs}>{({ items }) => <RunTable runs={items?.slice(0, 5) ?? []} brief />}</Await>
      </Card>
    </div>
  );
}
