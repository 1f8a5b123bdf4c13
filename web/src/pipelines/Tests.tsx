import { FlaskConical } from "lucide";
import type { TestReport, TestResult } from "../api/types";
import { count } from "../ui/format";
import { StatusBadge } from "../ui/labels";
import { Card, Table } from "../ui/layout";
import { Empty, Notice } from "../ui/states";
import { Prose } from "../ui/Violations";

const shown = (value: unknown) => (typeof value === "string" ? value : value === null ? "NULL" : JSON.stringify(value));

function Differences({ test }: { test: TestResult }) {
  const rows = [
    ...(test.missing ?? []).map((values) => ({ kind: "missing", values })),
    ...(test.unexpected ?? []).map((values) => ({ kind: "unexpected", values })),
  ];
  if (rows.length === 0) return null;
  const unlisted = (test.missing_rows ?? 0) + (test.unexpected_rows ?? 0) - rows.length;
  type Row = (typeof rows)[number];
  return (
    <>
      <Table
        label={`Differing rows of ${test.name}`}
        rows={rows}
        columns={[
          { head: "Row", cell: (row) => <b>{row.kind}</b> },
          ...(test.columns ?? []).map((name) => ({ head: name, cell: (row: Row) => <span class="mono">{shown(row.values[name])}</span> })),
        ]}
      />
      {unlisted > 0 && <small>and {count(unlisted, "more row")}</small>}
    </>
  );
}

export function Tests({ report }: { report: TestReport }) {
  if (!report.tests?.length)
    return (
      <Card flush>
        <Empty icon={FlaskConical} title="No step of this pipeline has a test">
          Add some under <code>tests</code> in sluice.yaml.
        </Empty>
      </Card>
    );
  return (
    <Card title="Tests" flush actions={<StatusBadge status={report.status} />}>
      <ul>
        {report.tests.map((test, i) => (
          <li key={i} class="step stack">
            <div class="row wrap">
              <StatusBadge status={test.status} />
              <b>{test.name}</b>
              <span class="mono muted grow">{test.step}</span>
              <small>{test.at}</small>
            </div>
            {test.error && (
              <Notice tone="bad">
                <p class="lines">
                  <Prose text={test.error} />
                </p>
              </Notice>
            )}
            <Differences test={test} />
            {test.notes?.map((note) => (
              <small key={note}>
                <Prose text={note} />
              </small>
            ))}
          </li>
        ))}
      </ul>
    </Card>
  );
}
