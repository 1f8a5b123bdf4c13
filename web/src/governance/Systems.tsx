import { CircleCheck, Globe, ScanSearch } from "lucide";
import { post } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { ScannedSystem, ScanReport } from "../api/types";
import { links } from "../shell/router";
import { Button } from "../ui/controls";
import { count, number } from "../ui/format";
import { Classes, Time } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Await, Empty, Failure } from "../ui/states";
import { Findings, Prose } from "../ui/Violations";

function SystemCell({ system }: { system: ScannedSystem }) {
  const notes = [...(system.gone ?? []).map((name) => `${name} has gone`), ...(system.notes ?? [])];
  return (
    <>
      <b>{system.name}</b> <span class="mono muted">{system.namespace}</span>
      {system.error && <Failure error={new Error(system.error)} />}
      {system.gaps && (
        <details open={system.gaps.length <= 3}>
          <summary>{count(system.gaps.length, "gap")} that may hide findings</summary>
          {system.gaps.map((gap) => (
            <p key={gap}>
              <Prose text={gap} />
            </p>
          ))}
        </details>
      )}
      {notes.length > 0 && (
        <details>
          <summary>{count(notes.length, "note")}</summary>
          {notes.map((note) => (
            <p key={note} class="muted">
              <Prose text={note} />
            </p>
          ))}
        </details>
      )}
    </>
  );
}

function Report({ report, reload }: { report: ScanReport; reload: () => void }) {
  const { may } = useMe();
  // A scan that fails is recorded too, so the report is loaded again either way.
  const scan = useAction(() => post("/scans", {}).finally(reload));
  const scanned = report.systems.some((system) => system.time);
  return (
    <>
      <Failure error={scan.error} />
      <Card
        title="Systems outside the lake"
        flush
        actions={
          <div class="row">
            <a href={links.catalog({ kind: "external" })}>Their datasets</a>
            {may("scan") && (
              <Button icon={ScanSearch} busy={scan.busy} onClick={() => scan.run()}>
                Scan now
              </Button>
            )}
          </div>
        }
      >
        <Table
          label="Systems"
          rows={report.systems}
          columns={[
            { head: "System", cell: (s) => <SystemCell system={s} /> },
            { head: "Last read", cell: (s) => <Time of={s.time} /> },
            { head: "Datasets", numeric: true, cell: (s) => number(s.datasets) },
            { head: "Exact lineage", numeric: true, cell: (s) => number(s.exact) },
            { head: "Coarse lineage", numeric: true, cell: (s) => number(s.coarse) },
          ]}
        />
      </Card>
      {scanned && (
        <Card title={count(report.findings.length + (report.omitted ?? 0), "finding")}>
          {report.findings.length === 0 ? (
            <Empty icon={CircleCheck} title="The policy objects to nothing that was scanned" />
          ) : (
            <>
              <p class="muted">Sluice cannot stop these systems. Each finding is for their owners to mend.</p>
              <Findings of={report.findings} />
            </>
          )}
        </Card>
      )}
      {report.waived && (
        <Card title={count(report.waived.length, "waived finding")}>
          <Findings of={report.waived} />
        </Card>
      )}
      {report.suggestions && (
        <Card title="Columns that look personal, and have no class" flush>
          <Table
            label="Suggestions"
            rows={report.suggestions}
            columns={[
              { head: "System", cell: (s) => s.system },
              { head: "Column", cell: (s) => <span class="mono">{s.column}</span> },
              { head: "Seems to be", cell: (s) => <Classes of={[s.class]} /> },
              { head: "Why", cell: (s) => s.reason },
              { head: "Reaches the open column", cell: (s) => <span class="mono">{s.reaches}</span> },
            ]}
          />
        </Card>
      )}
    </>
  );
}

export function Systems() {
  const latest = useGet<ScanReport>("/scans/latest");
  return (
    <Await for={latest}>
      {(report) =>
        report.systems.length > 0 ? (
          <Report report={report} reload={latest.reload} />
        ) : (
          <Empty icon={Globe} title="No system is declared">
            <Prose text="Name a database or a dbt project under `systems` in sluice.yaml, to see where its personal data goes." />
          </Empty>
        )
      }
    </Await>
  );
}
