package recovery_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// wantFinding expects verify to say something, each time with a fix.
func wantFinding(p *projecttest.Project, parts ...string) {
	p.T.Helper()
	v, err := p.Verify(p.T.Context(), projecttest.Owner)
	projecttest.Must(p.T, err)
	projecttest.WantContains(p.T, fmt.Sprint(v.Findings), parts...)
	if slices.ContainsFunc(v.Findings, func(f executor.Finding) bool { return f.Fix == "" }) {
		p.T.Errorf("a finding has no fix: %+v", v.Findings)
	}
}

// tamper changes a table's entry behind the gate's back, and returns how to undo that.
func tamper(p *projecttest.Project, table string, edit func(*catalog.Dataset)) (undo func()) {
	put := func(edit func(*catalog.Dataset), d catalog.Dataset) {
		var change catalog.Change
		edit(&d)
		change.PutDataset(d)
		projecttest.Must(p.T, p.Service().Store.Commit(p.T.Context(), change))
	}
	read := func() catalog.Dataset {
		d, _, err := catalog.Read[catalog.Dataset](p.T.Context(), p.Service().Store, catalog.DatasetKey(table))
		projecttest.Must(p.T, err)
		return d
	}
	original := read()
	put(edit, read())
	return func() { put(func(*catalog.Dataset) {}, original) }
}

func TestVerifyFindsDamage(t *testing.T) {
	w := projecttest.NewWorkload(t, "")
	for path, content := range w.StateFiles("lake") {
		if !strings.Contains(path, "/raw/people/") && !strings.Contains(path, "/delivery/people/") ||
			strings.Contains(path, "_delta_log") {
			continue
		}
		if !projecttest.FullSize() && !strings.HasSuffix(path, ".parquet") && !strings.HasSuffix(path, "-m0.avro") {
			continue
		}
		damages := []string{content[:len(content)/2]}
		if strings.HasSuffix(path, ".parquet") {
			for _, at := range []int{len(content) / 4, len(content) - 60} {
				damages = append(damages, content[:at]+string([]byte{content[at] ^ 1})+content[at+1:])
			}
		}
		for _, damaged := range damages {
			projecttest.Must(t, os.WriteFile(path, []byte(damaged), 0o644))
			wantFinding(w.Project, path, "damaged")
		}
		projecttest.Must(t, os.Remove(path))
		wantFinding(w.Project, path, "missing")
		projecttest.Must(t, os.WriteFile(path, []byte(content), 0o644))
	}

	// A step over a damaged file fails and leaves its table, and goes on once the file is back.
	files := w.StateFiles("lake/protected/raw/people/data")
	path := slices.Collect(maps.Keys(files))[0]
	projecttest.Must(t, os.WriteFile(path, []byte(files[path][:len(files[path])-1]), 0o644))
	w.AddBatch()
	projecttest.WantContains(t, w.WantRun("ok failed blocked ok unchanged ok")[1].Error, filepath.Base(path))
	w.WantRows("select count(*) from harmonized.people", "20")
	projecttest.Must(t, os.WriteFile(path, []byte(files[path]), 0o644))
	w.WantRecovery()

	w.WriteFile(".sluice/lake/protected/raw/people/data/stray.csv", "in clear")
	wantFinding(w.Project, "sealing raw.people", "stray.csv")
	tamper(w.Project, "raw.people", func(d *catalog.Dataset) { d.Rows++ })
	wantFinding(w.Project, "has 40 rows in its files, and 41 in the catalog")
	w.AddBatch()
	arrivals, err := w.Service().Store.List(t.Context(), catalog.Range{Kind: "arrival"})
	projecttest.Must(t, err)
	projecttest.Must(t, w.Service().Store.Commit(t.Context(), catalog.Change{Delete: []catalog.Key{
		arrivals[0].Key,
		{Kind: "audit", ID: "0000000000000003"},
		catalog.VersionKey("harmonized.people", 1),
		catalog.ColumnKey("raw.readings", "n"), catalog.DatasetKey("harmonized.numbers"),
		{Kind: "table_memory", ID: "delivery.people"},
	}}))
	wantFinding(w.Project,
		"lost messages",
		"broken after entry 2",
		"keep the versions 1 to 2",
		"lacks the column raw.readings.n",
		"lost its entry",
		"lost how it was written",
	)
}

func TestVerifyMeasuresReleasesAgain(t *testing.T) {
	p := projecttest.New(t, projecttest.People+`
      - {sql: "select id, zip, illness from raw.people", to: delivery.named, anonymize: {columns: {id: pseudonymize}}}
      - {sql: "select id, zip, illness from raw.people", to: delivery.rows, anonymize: {}}
      - {sql: "select id, zip from raw.people", to: delivery.cells, anonymize: {aggregate: {by: [zip], measures: {n: count(*)}}}}
`)
	csv := "id,zip,age,born,illness\n"
	for row := range 24 {
		csv += fmt.Sprintf("%d,z%d,30,1990-01-01,i%d\n", row%12, row%2, row%3)
	}
	p.WriteFile("people.csv", csv)
	p.WantRun("ok ok ok ok")
	const want = "[{delivery.cells cells 6 map[] 5 2 map[]} {delivery.named subjects 6 map[illness:3] 5 2 map[]} " +
		"{delivery.rows rows 12 map[illness:3] 5 2 map[]}]"
	if got := fmt.Sprint(p.WantVerified().Releases); got != want {
		t.Errorf("the releases are %s, want %s", got, want)
	}
	for _, c := range []struct {
		table, want string
		edit        func(*catalog.Release)
	}{
		{"named", "smallest group has 6, and k is to be 7", func(r *catalog.Release) { r.K, r.RequiredK = 12, 7 }},
		{"named", "smallest group has 2", func(r *catalog.Release) { r.GroupColumns = []string{"zip", "illness"} }},
		{"rows", "3 values of illness, and l is to be 4", func(r *catalog.Release) { r.RequiredL = 4 }},
		{"rows", "k = 12, and its report says 2 and 13", func(r *catalog.Release) { r.K = 13 }},
		{"cells", "it has 2 groups", func(r *catalog.Release) { r.Groups = 1 }},
	} {
		undo := tamper(p, "delivery."+c.table, func(d *catalog.Dataset) { c.edit(d.Release) })
		wantFinding(p, "anonymity delivery."+c.table, c.want)
		undo()
	}
}
