package lake_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const protectedPeople = `
sources: {people: {file: people.csv, columns: {id: {class: identifier, subject: person}, name: identifier, age: {class: quasi, type: integer}}}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
`

func TestABadKeyIsReportedAndNeverReplaced(t *testing.T) {
	p := projecttest.New(t, protectedPeople)
	p.WriteFile("people.csv", "id,name,age\n1,Ann,30\n")
	p.WantRun("ok")
	right, err := os.ReadFile(p.KeyFile)
	projecttest.Must(t, err)
	other, err := age.GenerateX25519Identity()
	projecttest.Must(t, err)
	p.WriteFile("people.csv", "id,name,age\n2,Bob,40\n")

	for content, want := range map[string]string{"": "is missing", other.String(): "is the wrong one", "rubbish": "is damaged"} {
		projecttest.Must(t, os.RemoveAll(p.KeyFile))
		if content != "" {
			projecttest.Must(t, os.WriteFile(p.KeyFile, []byte(content), 0o600))
		}
		p.Reopen()
		projecttest.WantContains(t, p.WantRun("failed")[0].Error, want, p.KeyFile, "SLUICE_KEY_FILE")
		projecttest.WantContains(
			t,
			fmt.Sprint(p.Query(t.Context(), projecttest.Owner, "from raw.people", new(projecttest.Rows))),
			want,
		)
		if now, err := os.ReadFile(p.KeyFile); string(now) != content || (content == "") != os.IsNotExist(err) {
			t.Errorf("the key that %s was replaced", want)
		}
	}
	projecttest.Must(t, os.WriteFile(p.KeyFile, right, 0o600))
	p.WantRows("select name from raw.people", "Ann")
}

func TestTheKeyMayNotLieInTheLake(t *testing.T) {
	p := projecttest.New(t, protectedPeople)
	t.Setenv("SLUICE_KEY_FILE", filepath.Join(p.Dir, ".sluice", "master.key"))
	p.WriteFile("people.csv", "id,name,age\n1,Ann,30\n")
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "inside the lake")
}

// wantSealed checks the form of the files, since compression would hide a value from a search.
func wantSealed(p *projecttest.Project) {
	p.T.Helper()
	files := p.StateFiles("lake")
	if len(files) == 0 {
		p.T.Fatal("the lake has no files")
	}
	for path, content := range files {
		if !strings.HasPrefix(content, "age-encryption.org/v1\n") {
			p.T.Errorf("%s is not sealed", path)
		}
	}
}

func TestMovingATableToProtectedRemovesItsClearFiles(t *testing.T) {
	p := projecttest.New(
		t,
		"sources: {s: {file: s.csv}}\npipelines: {main: {steps: [{from: s, to: raw.s, area: open}]}}",
	)
	for _, name := range []string{"Ann", "Bob", "Cem"} {
		p.WriteFile("s.csv", "name\n"+name+"\n")
		p.WantRun("ok")
	}
	p.Edit("area: open", "area: protected")
	p.WantRun("ok")
	wantSealed(p)
	p.WantRows("from raw.s", "Cem")
}

func TestNoProtectedValueIsLeftInClear(t *testing.T) {
	const secret = "Zyxwvut"
	p := projecttest.New(t, protectedPeople+`
      - {to: harmonized.copy, area: protected, sql: "from raw.people where name <> 'Zyxwvut' -- not Zyxwvut"}
      - {to: harmonized.cast, area: protected, sql: "select name::int as n from raw.people"}
      - {to: harmonized.raise, area: protected, sql: "select error(name)::int as n from raw.people"}
      - {to: harmonized.unnamed, area: protected, sql: "select name = 'Zyxwvut' from raw.people"}
      - {to: delivery.careless, sql: "select name from raw.people where name like 'Zyxwvut%'"}
      - {to: delivery.few, sql: "select id, age from raw.people", anonymize: {}}
`)
	spill := t.TempDir()
	t.Setenv("TMPDIR", spill)
	p.WriteFile("people.csv", "id,name,age\n1,Zyxwvut,30\n2,Zyxwvut-Li,31\n")
	steps := p.WantRun("ok ok failed failed failed denied denied")
	p.WantRows("select name from raw.people where name = 'Zyxwvut'", secret)
	queryError := p.Query(t.Context(), projecttest.Owner, "select name::date from raw.people", new(projecttest.Rows))
	if queryError == nil {
		t.Error("a name passed for a date")
	}
	for _, malformed := range []string{"id,name,age\n1,Ann,Zyxwvut\n", "id,name,age\n1,Ann,3\n2,Zyxwvut,3,4\n", "id,name,age\n1,\"Zyxwvut,3\n"} {
		p.WriteFile("people.csv", malformed)
		steps = append(steps, p.WantRun("failed"+strings.Repeat(" blocked", 6))...)
	}

	// This error goes to its author as it is, and must not reach the catalog so.
	p.WriteFile("people.csv", "id,name,age\n1,Ann,30\n")
	p.Edit(`"select name::int as n from raw.people"`, `'from raw.people where name = "Zyxwvut"'`)
	p.WantRun("ok ok failed failed failed denied denied")

	wantSealed(p)
	places := p.StateFiles("")
	for name, value := range map[string]any{"the reports": steps, "the audit trail": p.AuditTrail(), "a query's error": fmt.Sprint(queryError)} {
		encoded, err := json.Marshal(value)
		projecttest.Must(t, err)
		places[name] = string(encoded)
	}
	for place, content := range places {
		if at := strings.Index(content, secret); at >= 0 {
			t.Errorf("%s holds a protected value: %q", place, content[max(0, at-80):at+len(secret)])
		}
	}
	if left, err := os.ReadDir(spill); err != nil || len(left) > 0 {
		t.Errorf("the temporary folder holds %v (%v)", left, err)
	}
}
