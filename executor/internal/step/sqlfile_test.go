package step_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// newWithSQLFile returns a project that loads raw.nums, and has the given steps and the file m/a.sql.
func newWithSQLFile(t *testing.T, steps, sql string) *projecttest.Project {
	p := projecttest.New(t, projecttest.Numbers+"      - {from: nums, to: raw.nums}\n#more")
	p.WriteFile("nums.csv", "n\n1\n2\n")
	p.WriteFile("m/a.sql", sql)
	p.Edit("#more", steps)
	return p
}

func TestMovingSQLIntoAFileChangesNothing(t *testing.T) {
	p := newWithSQLFile(t, `
      - {sql: select n from raw.nums, to: harmonized.a}
      - {sql: "select n from raw.nums\n", to: harmonized.b, mode: merge, key: n}
      - {sql: "select n from raw.nums;\n", to: harmonized.c, mode: view}
      - {sql: select n from raw.nums, outputs: [{sql: from input, to: harmonized.d}]}
      - {sql: from harmonized.a, to: distilled.log, mode: append}
`, "\uFEFF\r\nselect n from raw.nums;\r\n")
	p.WantRun("ok ok ok ok ok ok")
	for _, inline := range []string{`select n from raw.nums`, `"select n from raw.nums\n"`, `"select n from raw.nums;\n"`, `select n from raw.nums`} {
		p.Edit("sql: "+inline, "sql_file: m/a.sql")
	}
	p.WantRun("unchanged unchanged unchanged unchanged unchanged unchanged")

	p.WriteFile("m/a.sql", "select n + 1 as n, '{{a}}; -- b' as t from raw.nums; -- that's {{ all }}\n/* done; */")
	reloaded, err := p.Reload(t.Context())
	projecttest.Must(t, err)
	p.Project = reloaded
	p.WantRunWith(executor.RunOptions{Select: []string{"harmonized.a", "harmonized.d"}}, "ok ok")
	p.WantRows("select sum(n) || min(t) from harmonized.d", "5{{a}}; -- b")
}

func TestAnErrorNamesTheLineOfItsSQLFile(t *testing.T) {
	p := newWithSQLFile(t, `
      - {sql_file: m/a.sql, to: harmonized.a}
      - {sql_file: m/a.sql, outputs: [{sql: from input, to: harmonized.b}]}
      - {sql: "select 1 as x,\n2 as y", outputs: [{sql_file: m/a.sql, to: harmonized.c}]}
`, "select 1")
	const start = "\n-- größer ✓✓✓✓✓✓✓✓✓✓✓✓✓✓✓✓: raw.nope\nselect n,\n"
	for _, rest := range []string{
		"m\nfrom raw.nums",
		"n n n\nfrom raw.nums\nwhere true\nlimit 1",
		"nope(n)\nfrom raw.nums",
		"1 from raw.nope\nwhere true",
		"1 from read_csv('nums.csv')\nwhere true",
		"1 from raw.nums where",
	} {
		p.WriteFile("m/a.sql", start+rest)
		p.Reopen()
		report, err := p.Check(t.Context(), projecttest.Owner, "")
		projecttest.Must(t, err)
		for _, s := range report.Steps[1:] {
			if !strings.HasPrefix(s.Error, "m/a.sql:4: ") {
				t.Errorf("%s with %q: %s", s.Target, rest, s.Error)
			}
		}
	}
	p.WriteFile("m/a.sql", "select ('x' || n)::int as n from raw.nums")
	p.Reopen()
	failed := p.WantRunWith(executor.RunOptions{Select: []string{"+harmonized.a"}}, "ok failed")
	projecttest.WantContains(t, failed[1].Error, "m/a.sql: Conversion")
}

func TestAnSQLFileThatCannotBeUsedIsRefused(t *testing.T) {
	p := newWithSQLFile(t, "      - {sql_file: m/a.sql, to: harmonized.a}", "select 1")
	wantRefusal := func(want string) {
		t.Helper()
		_, err := p.Reload(t.Context())
		projecttest.WantError(t, err, want)
	}
	for content, want := range map[string]string{
		"s\x00e\x00":                         "m/a.sql: line 1 is not text in UTF-8",
		"select\n'K\xf6ln'":                  "m/a.sql: line 2 is not text in UTF-8",
		" \r\n":                              "m/a.sql is empty",
		"select *\nfrom {{ ref('orders') }}": "m/a.sql:2: this is Jinja",
		"select '{{ var(\"day\") }}'":        "m/a.sql:1: this is Jinja",
		"{% set a = 1 %}":                    "m/a.sql:1: this is Jinja",
		strings.Repeat("-", 1<<20+1):         "larger than 1 MiB",
	} {
		p.WriteFile("m/a.sql", content)
		wantRefusal(want)
	}
	path, outside := filepath.Join(p.Dir, "m/a.sql"), filepath.Join(t.TempDir(), "b.sql")
	projecttest.Must(t, os.Remove(path))
	wantRefusal("does not exist")
	projecttest.Must(t, os.WriteFile(outside, []byte("select 1"), 0o600))
	projecttest.Must(t, os.Symlink(outside, path))
	wantRefusal("stay inside the project")
	p.WriteFile("sluice.yaml", strings.Replace(p.ReadFile("sluice.yaml"), "m/a.sql", "../b.sql", 1))
	wantRefusal("not inside the project")
}

func TestOnlyATemplateGivesAPipelineFromTheAPIAFile(t *testing.T) {
	p := newWithSQLFile(t, `
      - {use: any, with: {path: m/a.sql, factor: 10}}
templates:
  fixed: {parameters: [factor], steps: [{sql_file: m/a.sql, to: harmonized.fixed}]}
  any: {parameters: [path, factor], steps: [{sql_file: "${path}", to: "harmonized.by${factor}"}]}
`, "select n * ${factor} as n from raw.nums")
	p.WantRun("ok ok")
	p.WantRows("select sum(n) from harmonized.by10", "30")

	report, err := p.Validate(t.Context(), projecttest.Owner, "mine", "steps: [{use: fixed, with: {factor: 2}}]")
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "ok")
	for _, step := range []string{"{sql_file: m/a.sql, to: harmonized.x}", "{use: any, with: {path: m/a.sql, factor: 2}}"} {
		_, err := p.Validate(t.Context(), projecttest.Owner, "mine", "steps: ["+step+"]")
		projecttest.WantError(t, err, "cannot name a file of the server")
	}
}
