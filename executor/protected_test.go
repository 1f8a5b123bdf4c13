package executor_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
)

const sealing = `
sources: {people: {file: people.csv, columns: {id: {class: identifier, subject: person}, name: identifier, age: {class: quasi, type: integer}}}}
pipelines:
  main:
    steps:
      - {from: people, to: raw.people, area: protected}
`

func TestABadKeyIsReportedAndNeverReplaced(t *testing.T) {
	p := newProject(t, sealing)
	p.write("people.csv", "id,name,age\n1,Ann,30\n")
	p.run("ok")
	right, err := os.ReadFile(p.keyFile)
	must(t, err)
	other, err := age.GenerateX25519Identity()
	must(t, err)
	p.write("people.csv", "id,name,age\n2,Bob,40\n")

	for content, want := range map[string]string{"": "is missing", other.String(): "is the wrong one", "rubbish": "is damaged"} {
		must(t, os.RemoveAll(p.keyFile))
		if content != "" {
			must(t, os.WriteFile(p.keyFile, []byte(content), 0o600))
		}
		p.reopen()
		wantIn(t, p.run("failed")[0].Error, want, p.keyFile, "SLUICE_KEY_FILE")
		wantIn(t, fmt.Sprint(p.Query(t.Context(), owner, "from raw.people", new(rows))), want)
		if now, err := os.ReadFile(p.keyFile); string(now) != content || (content == "") != os.IsNotExist(err) {
			t.Errorf("the key that %s was replaced", want)
		}
	}
	must(t, os.WriteFile(p.keyFile, right, 0o600))
	p.wantRows("select name from raw.people", "Ann")
}

func TestTheKeyMayNotLieInTheLake(t *testing.T) {
	p := newProject(t, sealing)
	t.Setenv("SLUICE_KEY_FILE", filepath.Join(p.dir, ".sluice", "master.key"))
	p.write("people.csv", "id,name,age\n1,Ann,30\n")
	wantIn(t, p.run("failed")[0].Error, "inside the lake")
}

// wantSealed checks the form of the files, since compression would hide a value from a search.
func (p *project) wantSealed() {
	p.t.Helper()
	files := p.files("lake")
	if len(files) == 0 {
		p.t.Fatal("the lake has no files")
	}
	for path, content := range files {
		if !strings.HasPrefix(content, "age-encryption.org/v1\n") {
			p.t.Errorf("%s is not sealed", path)
		}
	}
}

func TestMovingATableToProtectedRemovesItsClearFiles(t *testing.T) {
	p := newProject(t, "sources: {s: {file: s.csv}}\npipelines: {main: {steps: [{from: s, to: raw.s, area: open}]}}")
	for _, name := range []string{"Ann", "Bob", "Cem"} {
		p.write("s.csv", "name\n"+name+"\n")
		p.run("ok")
	}
	p.edit("area: open", "area: protected")
	p.run("ok")
	p.wantSealed()
	p.wantRows("from raw.s", "Cem")
}

func TestNoProtectedValueIsLeftInClear(t *testing.T) {
	const secret = "Zyxwvut"
	p := newProject(t, sealing+`
      - {to: harmonized.copy, area: protected, sql: "from raw.people where name <> 'Zyxwvut' -- not Zyxwvut"}
      - {to: harmonized.cast, area: protected, sql: "select name::int as n from raw.people"}
      - {to: harmonized.raise, area: protected, sql: "select error(name)::int as n from raw.people"}
      - {to: harmonized.unnamed, area: protected, sql: "select name = 'Zyxwvut' from raw.people"}
      - {to: delivery.careless, sql: "select name from raw.people where name like 'Zyxwvut%'"}
      - {to: delivery.few, sql: "select id, age from raw.people", anonymize: {}}
`)
	spill := t.TempDir()
	t.Setenv("TMPDIR", spill)
	p.write("people.csv", "id,name,age\n1,Zyxwvut,30\n2,Zyxwvut-Li,31\n")
	steps := p.run("ok ok failed failed failed denied denied")
	p.wantRows("select name from raw.people where name = 'Zyxwvut'", secret)
	queryError := p.Query(t.Context(), owner, "select name::date from raw.people", new(rows))
	if queryError == nil {
		t.Error("a name passed for a date")
	}
	for _, malformed := range []string{"id,name,age\n1,Ann,Zyxwvut\n", "id,name,age\n1,Ann,3\n2,Zyxwvut,3,4\n", "id,name,age\n1,\"Zyxwvut,3\n"} {
		p.write("people.csv", malformed)
		steps = append(steps, p.run("failed"+strings.Repeat(" blocked", 6))...)
	}

	// This error goes to its author as it is, and must not reach the catalog so.
	p.write("people.csv", "id,name,age\n1,Ann,30\n")
	p.edit(`"select name::int as n from raw.people"`, `'from raw.people where name = "Zyxwvut"'`)
	p.run("ok ok failed failed failed denied denied")

	p.wantSealed()
	places := p.files("")
	for name, value := range map[string]any{"the reports": steps, "the audit trail": p.audit(), "a query's error": fmt.Sprint(queryError)} {
		encoded, err := json.Marshal(value)
		must(t, err)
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
