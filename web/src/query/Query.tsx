import { PostgreSQL, sql } from "@codemirror/lang-sql";
import { History, Link, Play, SquareTerminal } from "lucide";
import { useMemo, useState } from "preact/hooks";
import { route } from "../api/client";
import { useAll, useGet, useLoad } from "../api/hooks";
import type { Dataset, Page, Version } from "../api/types";
import { Editor } from "../editor/Editor";
import { Button, Field, Icon, Select, text } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { count, moment } from "../ui/format";
import { iconOf, strongest } from "../ui/labels";
import { Card, Header } from "../ui/layout";
import { Await, Empty } from "../ui/states";
import { copyLink } from "../ui/toast";
import { runQuery } from "./result";
import { Results } from "./Results";
import { preview, tableName } from "./sql";

const shownRows = 1000;

/** SQL may hold protected values, so it stays in memory, and out of the browser's history and storage. */
let draft = "";

function TimeTravel({
  tables,
  sql: current,
  onPick,
  onClose,
}: {
  tables: string[];
  sql: string;
  onPick: (sql: string) => void;
  onClose: () => void;
}) {
  const [table, setTable] = useState(tables.find((id) => current.includes(id)) ?? tables[0] ?? "");
  const versions = useGet<Page<Version>>(route`/datasets/${table}/versions`).data?.items ?? [];
  async function pick(form: FormData) {
    const time = text(form, "time");
    const whole = preview(table, time ? { time: new Date(time) } : { version: Number(text(form, "version")) });
    const reference = new RegExp(
      `\\b((?:from|join)\\s+)${tableName(table).replace(".", "\\.")}( at \\([^)]*\\))?(?=\\s*($|;|\\)|(where|limit|order|group|join)\\b))`,
      "i",
    );
    onPick(reference.test(current) ? current.replace(reference, (_, keyword: string) => keyword + /^from (.*)$/m.exec(whole)?.[1]) : whole);
  }
  return (
    <FormDialog title="Read a table as it was" submit="Run" onSubmit={pick} onClose={onClose}>
      <Field label="Table">
        <Select value={table} options={tables} onChange={setTable} />
      </Field>
      <Field label="Version">
        <Select
          name="version"
          options={versions.map((v) => [String(v.version), `${v.version}: ${moment(v.updated)}, ${count(v.rows, "row")}`] as const)}
        />
      </Field>
      <Field
        label="Or a time"
        hint={
          <>
            In SQL: <code>from TABLE at (version =&gt; 3)</code>
          </>
        }
      >
        <input name="time" type="datetime-local" step={1} />
      </Field>
    </FormDialog>
  );
}

function Tables({ tables, onPick }: { tables: Dataset[]; onPick: (id: string) => void }) {
  const [filter, setFilter] = useState("");
  return (
    <nav class="tree stack" aria-label="Tables">
      <input
        type="search"
        aria-label="Filter the tables"
        placeholder="Filter the tables"
        onInput={(event) => setFilter(event.currentTarget.value.toLowerCase())}
      />
      {[
        ...Map.groupBy(
          tables.filter((t) => t.id.includes(filter)),
          (t) => t.zone ?? "",
        ),
      ].map(([zone, inZone]) => (
        <div key={zone} class="facet">
          <h2>{zone}</h2>
          {inZone.map((t) => (
            <details key={t.id}>
              <summary>
                <Icon of={iconOf(t)} />
                <span class="clip">{t.name.slice(zone.length + 1)}</span>
              </summary>
              {t.columns.map((c) => (
                <div key={c.name} class={`node-row class-${strongest(c.classes)}`} title={c.classes?.join(", ")}>
                  <i />
                  <span class="clip grow">{c.name}</span>
                  <span class="faint clip">{c.type.toLowerCase()}</span>
                </div>
              ))}
              <Button onClick={() => onPick(t.id)}>Show its rows</Button>
            </details>
          ))}
        </div>
      ))}
    </nav>
  );
}

export function Query({ url }: { url: URL }) {
  const table = url.searchParams.get("table");
  const [text, setText] = useState(() =>
    table
      ? preview(table, { version: Number(url.searchParams.get("version")) })
      : (new URLSearchParams(url.hash.slice(1)).get("sql") ?? draft),
  );
  const [asked, setAsked] = useState(table ? { sql: text, round: 0 } : undefined);
  const [travelling, setTravelling] = useState(false);
  const tables = useAll<Dataset>("/datasets");
  const language = useMemo(
    () => sql({ dialect: PostgreSQL, schema: Object.fromEntries(tables.data?.map((t) => [t.id, t.columns.map((c) => c.name)]) ?? []) }),
    [tables.data],
  );
  const answer = useLoad(asked ? JSON.stringify(asked) : null, async (signal) => {
    const [began, query] = [performance.now(), asked?.sql ?? ""];
    return { ...(await runQuery(query, shownRows, signal)), sql: query, seconds: (performance.now() - began) / 1000 };
  });
  const edit = (next: string) => setText((draft = next));
  function run(query: string) {
    edit(query);
    if (query.trim()) setAsked((last) => ({ sql: query, round: (last?.round ?? 0) + 1 }));
  }
  return (
    <div class="page wide">
      <Header title="Query" about="One SELECT in DuckDB's dialect, over the tables that you may read.">
        <Button
          icon={Link}
          disabled={!text}
          onClick={() => void copyLink(`${url.origin}${url.pathname}#${new URLSearchParams({ sql: text })}`)}
        >
          Copy link
        </Button>
        <Button icon={History} disabled={!tables.data?.length} onClick={() => setTravelling(true)}>
          Time travel
        </Button>
        {answer.loading && <Button onClick={() => setAsked(undefined)}>Cancel</Button>}
        <Button icon={Play} tone="primary" busy={answer.loading} disabled={!text.trim()} onClick={() => run(text)}>
          Run
        </Button>
      </Header>
      <div class="with-facets">
        <div>
          <Await for={tables}>{(all) => <Tables tables={all} onPick={(id) => run(preview(id))} />}</Await>
        </div>
        <div class="stack">
          <Card flush>
            <Editor label="SQL" value={text} language={language} onChange={edit} onRun={() => run(text)} />
          </Card>
          {asked ? (
            <Await for={answer}>{(found) => <Results answer={found} />}</Await>
          ) : (
            <Card>
              <Empty icon={SquareTerminal} title="Ask the lake something">
                Open a table on the left, or type a query and press Ctrl+Enter.
              </Empty>
            </Card>
          )}
        </div>
      </div>
      {travelling && (
        <TimeTravel tables={tables.data?.map((t) => t.id) ?? []} sql={text} onPick={run} onClose={() => setTravelling(false)} />
      )}
    </div>
  );
}
