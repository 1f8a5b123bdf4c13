import { Activity } from "lucide";
import { useState } from "preact/hooks";
import { useGet, usePaged } from "../api/hooks";
import { useMe } from "../api/permissions";
import type { Page, Report, Stream } from "../api/types";
import { links } from "../shell/router";
import { Button } from "../ui/controls";
import { count, duration, isSet, number } from "../ui/format";
import { Badge, None, StatusBadge, Time } from "../ui/labels";
import { Card, Header, Table } from "../ui/layout";
import { Await, Empty, More } from "../ui/states";
import { Prose } from "../ui/Violations";
import { AliasDialog } from "./AliasDialog";
import { ReplayDialog } from "./ReplayDialog";

const refresh = 4000;

export const titleOf = (run: Report) =>
  run.pipeline || [...new Set(run.steps?.map((s) => s.pipeline || s.target))].join(", ") || "all pipelines";
export const lengthOf = (run: Report) => isSet(run.finished) && duration((Date.parse(run.finished) - Date.parse(run.started)) / 1000);

function RunStatus({ run }: { run: Report }) {
  const warnings = run.steps?.flatMap((s) => s.warnings ?? []).length ?? 0;
  return (
    <span class="row">
      <StatusBadge status={run.status} />
      {warnings > 0 && <Badge tone="warn">{count(warnings, "warning")}</Badge>}
    </span>
  );
}

export function RunTable({ runs, brief }: { runs: Report[]; brief?: boolean }) {
  if (runs.length === 0)
    return (
      <Empty icon={Activity} title="Nothing has run yet">
        Start <a href={links.pipelines}>a pipeline</a>.
      </Empty>
    );
  return (
    <Table
      label="Runs"
      rows={runs}
      columns={[
        {
          head: "Run",
          cell: (r) => (
            <span class="row">
              <a href={links.run(r.id)}>
                <b>{titleOf(r)}</b>
              </a>
              {r.dry_run && <Badge>dry run</Badge>}
            </span>
          ),
        },
        { head: "Status", cell: (r) => <RunStatus run={r} /> },
        { head: "Started", cell: (r) => <Time of={r.started} /> },
        !brief && { head: "By", cell: (r) => r.principal },
        !brief && { head: "Steps", numeric: true, cell: (r) => r.steps?.length ?? 0 },
        { head: "Rows", numeric: true, cell: (r) => number((r.steps ?? []).reduce((sum, s) => sum + s.rows, 0)) },
        !brief && { head: "Took", numeric: true, cell: (r) => lengthOf(r) || <None /> },
      ]}
    />
  );
}

export function Runs() {
  const [live, setLive] = useState(true);
  const [lookingUp, setLookingUp] = useState(false);
  const [replaying, setReplaying] = useState<Stream>();
  const { may } = useMe();
  const every = live ? refresh : undefined;
  const runs = usePaged<Report>("/runs", { limit: 50 }, { every });
  const streams = useGet<Page<Stream>>("/streams", { every });
  return (
    <div class="page">
      <Header
        title="Runs and streams"
        badges={live && <span class="badge dotted info pulse">live</span>}
        about="What is moving through the lake, and what has."
      >
        <Button onClick={() => setLookingUp(true)}>Look up an alias</Button>
        <Button onClick={() => setLive(!live)}>{live ? "Pause" : "Resume"}</Button>
      </Header>
      {lookingUp && <AliasDialog onClose={() => setLookingUp(false)} />}
      {replaying && <ReplayDialog stream={replaying} onClose={() => setReplaying(undefined)} />}
      <Card title="Streams" flush>
        <Await for={streams}>
          {({ items }) =>
            !items?.length ? (
              <p class="more muted">No step reads a stream.</p>
            ) : (
              <Table
                label="Streams"
                rows={items}
                columns={[
                  {
                    head: "Step",
                    cell: (s) => (
                      <>
                        <a href={links.pipeline(s.pipeline)}>
                          <b>
                            {s.pipeline} / {s.step}
                          </b>
                        </a>
                        {s.error && (
                          <p class="bad lines">
                            <Prose text={s.error} />
                          </p>
                        )}
                      </>
                    ),
                  },
                  {
                    head: "Flow",
                    cell: (s) => (
                      <span class="mono muted">
                        {s.from} → {s.target}
                      </span>
                    ),
                  },
                  { head: "Status", cell: (s) => <StatusBadge status={s.status} /> },
                  { head: "Rows", numeric: true, cell: (s) => number(s.rows) },
                  { head: "Lag", numeric: true, cell: (s) => (s.lag === null ? <None /> : number(s.lag)) },
                  { head: "Updated", cell: (s) => <Time of={s.updated} /> },
                  may("start_run") && {
                    head: "Actions",
                    hideHead: true,
                    cell: (s) => s.replayable && <Button onClick={() => setReplaying(s)}>Replay</Button>,
                  },
                ]}
              />
            )
          }
        </Await>
      </Card>
      <Card title="Runs" flush>
        <Await for={runs}>{(items) => <RunTable runs={items} />}</Await>
        {live ? (
          runs.more && (
            <div class="more">
              <Button onClick={() => setLive(false)}>Pause, to see older runs</Button>
            </div>
          )
        ) : (
          <More action={runs.more} />
        )}
      </Card>
    </div>
  );
}
