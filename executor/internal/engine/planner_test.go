package engine

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

func TestParseFindsTables(t *testing.T) {
	p := newPlanner(t)
	for sql, want := range map[string]string{
		`SELECT 1`: "",
		`FROM Raw."B" JOIN raw.a USING (id), raw.a x; -- done`:                                     "raw.a raw.b",
		`WITH a AS (FROM raw.a), b AS (FROM A) SELECT (FROM raw.c) FROM b ORDER BY (FROM raw.d);;`: "raw.a raw.c raw.d",
		`WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r, raw.a) FROM r`:            "raw.a",
		`WITH a AS (SELECT 1) FROM a UNION ALL FROM a`:                                             "",
		`FROM range(3), unnest([1]), json_each((FROM raw.j)), (VALUES (1)) USING SAMPLE 1`:         "raw.j",
		`PIVOT raw.a ON y IN (1, 2) USING sum(v)`:                                                  "raw.a",
		`SELECT 'é;', name.lower(), stats, {'type': 'SHOW_REF'} /* ; ` +
			`*/ FROM raw.a TABLESAMPLE 10%` + "\u00a0;": "raw.a",
	} {
		statement, err := p.Parse(t.Context(), sql)
		if err != nil || strings.Join(statement.Tables, " ") != want {
			t.Errorf("%s: tables %v, %v", sql, statement.Tables, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	p := newPlanner(t)
	for sql, want := range map[string]string{
		" -- nothing":                      "empty",
		"SELEC 1":                          "syntax error",
		"SELECT 1 /* open":                 "",
		"SELECT 1) UNION (SELECT 2":        "syntax error",
		"SELECT 1\x00 FROM raw.a":          "NUL",
		"SELECT 1; SELECT 2":               "2 statements",
		"SELECT 1; DROP TABLE raw.a":       "single SELECT",
		"COPY raw.a TO 'a.csv'":            "single SELECT",
		"EXPLAIN SELECT 1":                 "single SELECT",
		"PRAGMA version":                   "single SELECT",
		"PIVOT raw.a ON y":                 "with IN",
		"FROM (PIVOT raw.a ON y)":          "with IN",
		"SELECT $name":                     "parameter",
		"FROM memory.raw.a":                "catalog",
		"FROM 'data/a.csv'":                "looks like a file",
		"FROM raw.a AT (VERSION => 1 + 1)": "AT clause",
		"DESCRIBE raw.a":                   "DESCRIBE",
		"FROM (SUMMARIZE raw.a)":           "SUMMARIZE",
		"SHOW TABLES":                      "SHOW",
		"FROM read_csv('a.csv')":           "read_csv()",
		"FROM query('FROM raw.a')":         "query()",
		"FROM histogram(raw.a, x)":         "histogram()",
		"FROM duckdb_tables":               "zone.table",
		"FROM main.sqlite_master":          "engine",
		"FROM pg_catalog.pg_class":         "engine",
		"SELECT x.STATS() FROM raw.a":      "stats()",
		"SELECT pg_sleep(1)":               "pg_sleep()",

		"SELECT sluice_pseudonym('a', 'b')":                                                "sluice_pseudonym()",
		"FROM range(system.main.getvariable('x'))":                                         "getvariable()",
		"SELECT list_transform([1], lambda x: current_setting('threads'))":                 "current_setting()",
		"SELECT * REPLACE (stats(x) AS x) FROM raw.a":                                      "stats()",
		"WITH d AS (DELETE FROM raw.a RETURNING *) FROM d":                                 "single SELECT",
		"WITH duckdb_tables AS (FROM duckdb_tables) FROM duckdb_tables":                    "zone.table",
		"WITH RECURSIVE duckdb_logs AS (FROM duckdb_logs UNION SELECT 1) FROM duckdb_logs": "zone.table",
		"FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views":                    "zone.table",
	} {
		t.Run(sql, func(t *testing.T) {
			_, err := p.Parse(t.Context(), sql)
			wantError(t, err, fault.Invalid, want)
		})
	}
}

func TestMaskedHasNoLiteralsOrComments(t *testing.T) {
	p := newPlanner(t)
	for _, c := range []struct{ sql, want string }{
		{
			"select \"a b\", count(*)\n  from raw.t where email = 'é@x' and n>-1.5e3 /* ann */ and ill = TRUE; -- bob",
			`select "a b", count(*) from raw.t where email = ? and n>-? and ill = ?`,
		},
		{
			`select e'a\'b', $x$ann$x$, $$bob$$, x'ff', 1_000, .5, date '2024-01-31', 'it''s'`,
			`select ?, ?, ?, ?, ?, ?, date ?, ?`,
		},
		{"select 'ann'\n'bob' as größe", "select ? ? as größe"},
	} {
		if statement, err := p.Parse(t.Context(), c.sql); err != nil || statement.Masked != c.want {
			t.Errorf("%s\n got %s, %v\nwant %s", c.sql, statement.Masked, err, c.want)
		}
	}
	for _, sql := range []string{
		"select\u00a04711",
		"select 1,\u20034711",
		"select 0x4711",
		"select 1 +-- 4711\n2",
		"select 1 */* 4711 */2",
		"select 1,\u00a0'4711 a4711'",
	} {
		if statement, err := p.Parse(t.Context(), sql); err != nil || strings.Contains(statement.Masked, "4711") {
			t.Errorf("%q: masked as %q, %v", sql, statement.Masked, err)
		}
	}
}

func TestFunctionsThatTouchTheEngineAreRefused(t *testing.T) {
	harmless := []string{
		"uuid", "uuidv4", "uuidv7", "gen_random_uuid", "random", "error", "now", "today", "current_date",
		"get_current_time", "get_current_timestamp", "transaction_timestamp",
	}
	var functions [][4]string
	must(
		t,
		json.Unmarshal(
			[]byte(
				queryJSON(t, newSession(t, Options{}), `SELECT function_name, schema_name, stability, macro_definition
		FROM duckdb_functions() WHERE function_type NOT IN ('table', 'table_macro', 'pragma')`),
			),
			&functions,
		),
	)
	calls := regexp.MustCompile(`(FROM )?(\w+)"?\(`)
	for _, function := range functions {
		name, schema, stability, definition := function[0], function[1], function[2], function[3]
		if checkFunction(name) != nil || slices.Contains(harmless, name) {
			continue
		}
		if schema != "main" || stability != "" && stability != "CONSISTENT" {
			t.Errorf("%s.%s (%s) is allowed", schema, name, stability)
		}
		for _, call := range calls.FindAllStringSubmatch(definition, -1) {
			if call[1] != "" || checkFunction(call[2]) != nil {
				t.Errorf("%s is allowed, but calls %s", name, call[2])
			}
		}
	}
}

func TestBind(t *testing.T) {
	p, ctx := newPlanner(t), t.Context()
	must(t, p.Declare(ctx, "raw.a", []catalog.Column{{Name: "old", Type: "DATE"}}))
	must(
		t,
		p.Declare(
			ctx,
			"raw.a",
			[]catalog.Column{{Name: `x"y`, Type: "BIGINT"}, {Name: "s", Type: "STRUCT(a VARCHAR)[]"}},
		),
	)
	for sql, want := range map[string]string{
		`SELECT *, s FROM raw.a; -- done`: `x"y BIGINT; s STRUCT(a VARCHAR)[]; ` +
			`s STRUCT(a VARCHAR)[]; `,
		`(SELECT sum("x""y") n FROM raw.a) UNION SELECT 1`: `n HUGEINT; `,
		`SELECT 'nan'::DOUBLE d, NULL n`:                   `d DOUBLE; n "NULL"; `,
		`VALUES (1)`:                                       `col0 INTEGER; `,
	} {
		plan, columns, err := p.Bind(ctx, sql)
		must(t, err)
		var got string
		for _, column := range columns {
			got += fmt.Sprintf("%s %s; ", column.Name, column.Type)
		}
		if got != want || !strings.Contains(string(plan), `"plans":[`) {
			t.Errorf("%s: columns %s, plan %s", sql, got, plan)
		}
	}
	plan, _, err := p.Bind(ctx, `SELECT (SELECT max(b.s) FROM raw.a b WHERE b."x""y" < a."x""y") FROM raw.a`)
	if err != nil || !strings.Contains(string(plan), "LOGICAL_DELIM_JOIN") {
		t.Errorf("no delim join: %v", err)
	}
	for sql, want := range map[string]string{
		"SELECT old FROM raw.a":      `"old"`,
		"PIVOT raw.a ON s":           "with IN",
		"SELECT 1; DROP TABLE raw.a": "single SELECT",
	} {
		_, _, err := p.Bind(ctx, sql)
		wantError(t, err, fault.Invalid, want)
	}
}

func TestTypeOf(t *testing.T) {
	p := newPlanner(t)
	columns := []catalog.Column{{Name: "a b", Type: "DECIMAL(9,2)"}, {Name: "n", Type: `"NULL"`}}
	for expr, want := range map[string]string{
		`sum("a b")`: "DECIMAL(38,2)", Pseudonym(`"a b"`, "d"): "VARCHAR", "n IS NULL": "BOOLEAN",
	} {
		if got, err := p.TypeOf(t.Context(), expr, columns); err != nil || got != want {
			t.Errorf("%s: %s, %v", expr, got, err)
		}
	}
	_, err := p.TypeOf(t.Context(), `year("a b")`, columns)
	wantError(t, err, fault.Invalid, "year")
}

func TestAPlannerKnowsNothingOfEarlierOnes(t *testing.T) {
	ctx, columns := t.Context(), []catalog.Column{{Name: "n", Type: "INTEGER"}}
	for name, use := range map[string]func(*Planner) error{
		"declared":            func(p *Planner) error { return p.Declare(ctx, "raw.left_over", columns) },
		"in a default schema": func(p *Planner) error { return p.Declare(ctx, "main.left_over", columns) },
		"defined":             func(p *Planner) error { return p.Define(ctx, "CREATE VIEW left_over AS SELECT 1") },
	} {
		earlier := newPlanner(t)
		must(t, use(earlier))
		must(t, earlier.Close())
		// One of these gets the earlier instance, if that was kept.
		var later []*Planner
		for range cap(idlePlanners) {
			later = append(later, newPlanner(t))
		}
		for _, p := range later {
			const count = "(SELECT count(*) FROM information_schema.tables)::VARCHAR"
			if tables, _, err := p.Text(ctx, count); err != nil || tables != "0" {
				t.Errorf("%s: a later planner has %s tables, %v", name, tables, err)
			}
			must(t, p.Close())
		}
	}
}

func TestAStatementIsBoundAgainWhenItsTableChanges(t *testing.T) {
	p := newPlanner(t)
	for _, columns := range [][]catalog.Column{
		{{Name: "a", Type: "INTEGER"}},
		{{Name: "a", Type: "VARCHAR"}},
		{{Name: "b", Type: "VARCHAR"}, {Name: "a", Type: "VARCHAR"}},
		{{Name: "a", Type: "INTEGER"}},
		{{Name: "a", Type: "INTEGER"}},
	} {
		bound, err := p.Analyse(t.Context(), Binding{
			SQL:       "FROM raw.t",
			Tables:    map[string][]catalog.Column{"raw.t": columns},
			Relations: map[string]catalog.Relation{"raw.t": {Name: "raw.t", Columns: columns}},
		})
		must(t, err)
		if !reflect.DeepEqual(bound.Columns, columns) {
			t.Errorf("got %v, want %v", bound.Columns, columns)
		}
		bound.Columns[0].Type = "changed by the caller"
	}
}
