package definition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/fault"
)

// wantProblems takes, for each line of the error, its start and then other parts, joined by " … ".
func wantProblems(t *testing.T, f files, want ...string) {
	t.Helper()
	_, err := Load(f.write(t))
	if fault.KindOf(err) != fault.Invalid {
		t.Errorf("%q: got %v, want %q", f, err, want)
		return
	}
	t.Log(err)
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != len(want) {
		t.Errorf("got %q, want %q", lines, want)
		return
	}
	for i, line := range lines {
		for j, part := range strings.Split(want[i], " … ") {
			if !strings.Contains(line, part) || j == 0 && !strings.HasPrefix(line, part) {
				t.Errorf("got %q, want %q", line, want[i])
			}
		}
	}
}

func TestOneMistakeGivesOneProblem(t *testing.T) {
	const v = "version: 1\n"
	step := func(text string) string {
		return v + "sources: {crm: {file: a.csv}}\npipelines:\n  p:\n    steps:\n      - " + text + "\n"
	}
	column := func(text string) string {
		return v + "sources:\n  crm:\n    file: a.csv\n    columns:\n      " + text + "\n"
	}
	anonymize := func(text string) string { return step("{from: crm, to: raw.a, anonymize: {" + text + "}}") }
	technique := func(text string) string { return anonymize("columns: {a: " + text + "}") }
	measure := func(text string) string { return anonymize("aggregate: {by: [zip], measures: {m: '" + text + "'}}") }
	database := func(text string) string { return v + "sources: {a: {database: {url_env: A, table: a, " + text + "}}}" }

	for _, c := range [][2]string{
		{"", "1: the file must be a mapping, but is empty … version: 1"},
		{v + "systems: {a: {dbt: target}}", "2: dbt's artifacts do not say which server … `namespace`"},
		{v + "systems: {a: {open: [a.b]}}", "2: a system is a `database`, a `dbt` project or both"},
		{v + "systems: {a: {database: {url_env: 'postgres://u:p@h/d'}}}", "2: url_env takes the name of an environment variable"},
		{v + "systems: {a: {dbt: t, namespace: 'postgres://u:p@h'}}", "2: a namespace holds no credentials"},
		{v + "systems: {a: {database: {url_env: A}, zones: {rwa: [a.b]}}}", `2: unknown zone "rwa" … raw`},
		{v + "systems: {a: {database: {url_env: A}, open: [marts]}}", `2: "marts" is too short; write SCHEMA.TABLE`},
		{v + "systems: {a: {database: {url_env: A}, columns: {t.email: identifier}}}", `2: "t.email" is too short; write SCHEMA.TABLE.COLUMN`},
		{v + "systems: {a: {database: {url_env: A}, trigger: {every: 1h, cron: '0 0 * * *'}}}", "2: a system's trigger takes one of"},
		{"name: x", `1: the file lacks the key "version"`},
		{database("cursor_lag: 5m"), "2: cursor_lag holds a cursor back; add `cursor`"},
		{database("cursor: c, cursor_lag: 2y"), "2: cursor_lag is at most 366d"},
		{database("cursor: c, cursor_zone: UTC"), "2: cursor_zone only says"},
		{database("cursor: c, cursor_lag: 5m, cursor_zone: Mars"), `2: the time zone "Mars" is unknown`},
		{"version: 2\nnovelty: true", "1: version 2 needs a newer Sluice"},
		{"version: '1'", `1: version cannot be the text "1"`},
		{v + "name: a\nname: b", `3: the key "name" is already set at line 2`},
		{v + "name: 2024", "2: name must be text … in quotes"},
		{v + "source: {}", `2: unknown key "source"; did you mean "sources"?`},
		{v + "owner: me", `2: unknown key "owner"; the nearest valid key is`},
		{v + "users:\n\tana: {}", "3: invalid YAML … spaces, not tabs"},
		{v + "users:\n  a: {}\n  b: {}\n c: {}\nname: x", "5: invalid YAML … indentation"},
		{v + "name: x\nusers: *nobody\n", "3: invalid YAML … define the anchor"},
		{v + "name: caf\xe9\n\n", "2: invalid YAML … UTF-8"},
		{v + "---\nname: x", "2: a second YAML document"},
		{v + "x-a: &a [*a]", "2: the alias *a is used inside its own anchor"},
		{v + "users: {<<: 1}", "2: << merges mappings only"},
		{v + "users: !include users.yaml", "2: the YAML tag !include"},
		{v + "encryption: none", "2: encryption cannot be … sealed, storage"},
		{v + "policy: {min_k: 1}", "2: min_k must be at least 2"},
		{v + "zones: referense", `2: zones cannot be … did you mean "reference"?`},
		{v + "zones: [{name: Main}]", `2: the zone name "main" is reserved`},
		{v + "zones: [{name: a.b}]", "2: … not a valid zone name"},
		{v + "zones:\n- name: a\n- name: A", "4: … already declared at sluice.yaml:3"},
		{v + "zones: [{name: a, from: [source]}]", `2: unknown zone "source"; did you mean "sources"?`},
		{v + "zones: [{name: a, promoters: {r: [sources]}}]", `2: unknown zone "sources"`},
		{v + "zones: [{name: a, sinks: yes}]", "2: sinks must be true or false"},
		{v + "users: {a: {roles: [enginer]}}", `2: unknown role "enginer"; did you mean "engineer"?`},
		{v + "users: {a: {roles: admin}}", "2: roles must be a list … roles: [data_scientist]"},
		{v + "users: {a: {clearance: [rwa.t]}}", `2: unknown zone "rwa"; did you mean "raw"?`},
		{v + "tables: {raw.t: {readers: []}}", "2: readers is empty"},
		{v + "sources: {a.b: {file: x}}", "2: … not a valid source name"},
		{v + "sources: {a: {database: {url_env: 'mysql://u:p@h/d', table: t}}}", "2: url_env takes the name of an " +
			"environment variable"},
		{v + "sources: {a: {database: {url_env: U}}}", "2: a database is read by `table` or by `query`"},
		{v + "sources: {a: {file: x, blobs: y}}", "2: the source has both file and blobs"},
		{v + "sources: {a: {blobs: x, name_pattern: '(?P<size>.)'}}", "2: a blob already has a column size"},
		{v + "sources: {a: {database: {url_env: U, table: t}}}\npipelines: {p: {steps: [{from: a, to: " +
			"raw.a, mode: append}]}}", "3: appending a would add all its rows"},
		{v + "sinks: {a: {file: a.txt}}", "2: the file's name does not tell its format"},
		{v + "sinks: {a: {file: a.csv}, b: {file: ./a.csv}}", "2: the sink a is the same place"},
		{step("{sql: select 1, sink: a}"), `6: unknown sink "a"`},
		{
			v + "sinks: {a: {file: a.csv}}\npipelines: {p: {steps: [{sql: select 1, sink: a, mode: append}]}}",
			"3: a file is replaced whole",
		},
		{v + "sources: {a: {}}", `2: a lacks the key "file" … file: data/`},
		{column("id: identifer"), `6: id cannot be "identifer"; did you mean "identifier"?`},
		{column("id:"), "6: id must be … but is empty"},
		{column("*: public"), `6: invalid YAML … "*": public`},
		{column("id: {class: quasi, subject: customer}"), "6: … must be an identifier"},
		{column("id: quasi\n      ID: public"), "7: … already declared at sluice.yaml:6"},
		{column("id: {type: 'int); drop table t'}"), "6: unknown type … string, integer"},
		{column("id: {type: decimal(9,2)}"), "6: … quotes around text that contains a comma"},
		{column("id: {type: 'decimal(39,2)'}"), "6: … not a valid decimal type"},
		{column(`"*": {type: string}`), `6: "*" takes only a class`},
		{step("{form: crm, to: raw.a}"), `6: unknown key "form"; did you mean "from"?`},
		{step("{to: raw.a}"), "6: the step has no input"},
		{step("{from: crm, sql: select 1, to: raw.a}"), "6: the step has both"},
		{step("{from: cmr, to: raw.a}"), `6: unknown source "cmr"; did you mean "crm"?`},
		{step("{from: raw.b, to: raw.a}"), "6: from takes a source, not a table"},
		{step("{from: crm, to: a}"), "6: … write ZONE.TABLE"},
		{step("{sql: ' ', to: raw.a}"), "6: sql is empty"},
		{step("{from: crm, to: raw.a, mode: merge}"), "6: `mode: merge` and `key` go together"},
		{step("{from: crm, to: raw.a}\n      - {from: crm, to: RAW.A}"), "7: raw.a is already written by the step " +
			"at sluice.yaml:6"},
		{
			step("{name: n, from: crm, to: raw.a}\n      - {name: n, from: crm, to: raw.b}"),
			`7: step "n" is already declared`,
		},
		{step("from: crm\n        to: raw.a\n        anonymize:"), "8: anonymize must be a mapping, but is empty"},
		{anonymize("k: 2.5"), "6: k must be a whole number"},
		{anonymize("k: 1e30"), "6: k must be at most"},
		{anonymize("max_suppression: .nan"), "6: .nan is not a finite number"},
		{technique("hash"), "6: … drop, redact, pseudonymize, scrub, or a form such as `{prefix: 3}`"},
		{technique("{prefix: 3, round: 1}"), "6: … both prefix and round"},
		{technique("{bucket: 0}"), "6: bucket must be more than 0"},
		{technique("{ranges: [1, 5, 5]}"), "6: ranges must rise"},
		{technique("{truncate: fortnight}"), "6: cannot truncate"},
		{technique("{hierarchy: h.csv}"), `6: a lacks the key "level"`},
		{technique("{hierarchy: h.csv, level: best}"), `6: level cannot be "best"`},
		{technique("{prefix: Auto}"), `6: prefix cannot be "Auto"`},
		{measure("sum(a * b)"), "6: … not one function of one column"},
		{measure("sum(a); select 1"), "6: … not one function of one column"},
		{measure("list(a)"), `6: unknown function "list"`},
		{measure("sum(distinct a)"), "6: only count takes distinct"},
		{measure("max(*)"), "6: only count(*)"},
		{measure("avg(a, 1)"), "6: only quantile"},
		{measure("quantile(a, 1)"), "6: … above 0 and below 1"},
		{anonymize("aggregate: {by: [zip], measures: {ZIP: count(*)}}"), `6: result column "ZIP" is already declared`},
	} {
		wantProblems(t, files{rootFile: c[0]}, "sluice.yaml:"+c[1])
	}
}

func TestProblemsComeTogether(t *testing.T) {
	definition := "version: 1\npipelines:\n  p:\n    steps:\n"
	var want []string
	for i := range 6 {
		definition += "      - {sql: select 1, to: raw.a, are: open}\n      - {sql: select 1, to: rw.a}\n"
		want = append(
			want,
			fmt.Sprintf("sluice.yaml:%d: unknown key", 5+2*i),
			fmt.Sprintf("sluice.yaml:%d: unknown zone", 6+2*i),
		)
	}
	wantProblems(t, files{rootFile: definition}, append(want[:maxShown], "and 2 more")...)
}

func TestAliasBombs(t *testing.T) {
	for _, form := range []string{"[%s]", "{<<: [%s]}"} {
		definition := "version: 1\nx-0: &a0 {a: 1}\n"
		for i := range 40 {
			definition += fmt.Sprintf("x-%d: &a%[1]d "+form+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
		}
		wantProblems(t, files{rootFile: definition}, "sluice.yaml: … aliases expand")
	}
}

func TestIncludeProblems(t *testing.T) {
	const root = "version: 1\ninclude: a.yaml\nsources: {crm: {file: x}}"
	wantProblems(t, files{rootFile: root}, `sluice.yaml:2: include: the file "a.yaml" does not exist`)
	wantProblems(
		t,
		files{rootFile: root, "a.yaml": "include: b.yaml", "b.yaml": "\ninclude: a.yaml"},
		"b.yaml:2: … a.yaml:1 -> b.yaml:2 -> a.yaml",
	)
	wantProblems(
		t,
		files{rootFile: root, "a.yaml": "sources: {crm: {file: y}}"},
		"a.yaml:1: … already declared at sluice.yaml:3",
	)
	wantProblems(t, files{rootFile: root, "a.yaml": "zones: reference"}, "a.yaml:1: … move it to sluice.yaml")
}
