package executor_test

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
)

// wantFinding expects verify to say something, each time with a fix.
func (p *project) wantFinding(parts ...string) {
	p.t.Helper()
	v, err := p.Verify(p.t.Context(), owner)
	must(p.t, err)
	wantIn(p.t, fmt.Sprint(v.Findings), parts...)
	if slices.ContainsFunc(v.Findings, func(f executor.Finding) bool { return f.Fix == "" }) {
		p.t.Errorf("a finding has no fix: %+v", v.Findings)
	}
}

// tamper changes a table's entry behind the gate's back, and returns how to undo that.
func (p *project) tamper(table string, edit func(*catalog.Dataset)) (undo func()) {
	put := func(edit func(*catalog.Dataset), d catalog.Dataset) {
		var change catalog.Change
		edit(&d)
		change.PutDataset(d)
		must(p.t, p.Service().Store.Commit(p.t.Context(), change))
	}
	read := func() catalog.Dataset {
		d, _, err := catalog.Read[catalog.Dataset](p.t.Context(), p.Service().Store, catalog.DatasetKey(table))
		must(p.t, err)
		return d
	}
	original := read()
	put(edit, read())
	return func() { put(func(*catalog.Dataset) {}, original) }
}

func TestVerifyFindsDamage(t *testing.T) {
	w := newWorkload(t, "")
	for path, content := range w.files("lake") {
		if !strings.Contains(path, "/raw/people/") && !strings.Contains(path, "/delivery/people/") ||
			strings.Contains(path, "_delta_log") {
			continue
		}
		if !fullSize() && !strings.HasSuffix(path, ".parquet") && !strings.HasSuffix(path, "-m0.avro") {
			continue
		}
		damages := []string{content[:len(content)/2]}
		if strings.HasSuffix(path, ".parquet") {
			for _, at := range []int{len(content) / 4, len(content) - 60} {
				damages = append(damages, content[:at]+string([]byte{content[at] ^ 1})+content[at+1:])
			}
		}
		for _, damaged := range damages {
			must(t, os.WriteFile(path, []byte(damaged), 0o644))
			w.wantFinding(path, "damaged")
		}
		must(t, os.Remove(path))
		w.wantFinding(path, "missing")
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}

	// A step over a damaged file fails and leaves its table, and goes on once the file is back.
	files := w.files("lake/protected/raw/people/data")
	path := slices.Collect(maps.Keys(files))[0]
	must(t, os.WriteFile(path, []byte(files[path][:len(files[path])-1]), 0o644))
	w.addBatch(w.Project)
	wantIn(t, w.run("ok failed blocked ok unchanged ok")[1].Error, filepath.Base(path))
	w.wantRows("select count(*) from harmonized.people", "20")
	must(t, os.WriteFile(path, []byte(files[path]), 0o644))
	w.wantRecovery()

	w.write(".sluice/lake/protected/raw/people/data/stray.csv", "in clear")
	w.wantFinding("sealing raw.people", "stray.csv")
	w.tamper("raw.people", func(d *catalog.Dataset) { d.Rows++ })
	w.wantFinding("has 40 rows in its files, and 41 in the catalog")
	w.addBatch(w.Project)
	arrivals, err := w.Service().Store.List(t.Context(), catalog.Range{Kind: "arrival"})
	must(t, err)
	must(t, w.Service().Store.Commit(t.Context(), catalog.Change{Delete: []catalog.Key{
		arrivals[0].Key,
		{Kind: "audit", ID: "0000000000000003"},
		catalog.VersionKey("harmonized.people", 1),
		catalog.ColumnKey("raw.readings", "n"), catalog.DatasetKey("harmonized.numbers"),
		{Kind: "table_memory", ID: "delivery.people"},
	}}))
	w.wantFinding(
		"lost messages",
		"broken after entry 2",
		"keep the versions 1 to 2",
		"lacks the column raw.readings.n",
		"lost its entry",
		"lost how it was written",
	)
}

func TestVerifyMeasuresReleasesAgain(t *testing.T) {
	p := newProject(t, peopleSource+`
      - {sql: "select id, zip, illness from raw.people", to: delivery.named, anonymize: {columns: {id: pseudonymize}}}
      - {sql: "select id, zip, illness from raw.people", to: delivery.rows, anonymize: {}}
      - {sql: "select id, zip from raw.people", to: delivery.cells, anonymize: {aggregate: {by: [zip], measures: {n: count(*)}}}}
`)
	csv := "id,zip,age,born,illness\n"
	for row := range 24 {
		csv += fmt.Sprintf("%d,z%d,30,1990-01-01,i%d\n", row%12, row%2, row%3)
	}
	p.write("people.csv", csv)
	p.run("ok ok ok ok")
	const want = "[{delivery.cells cells 6 map[] 5 2} {delivery.named subjects 6 map[illness:3] 5 2} {delivery.rows rows 12 map[illness:3] 5 2}]"
	if got := fmt.Sprint(p.wantVerified().Releases); got != want {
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
		undo := p.tamper("delivery."+c.table, func(d *catalog.Dataset) { c.edit(d.Release) })
		p.wantFinding("anonymity delivery."+c.table, c.want)
		undo()
	}
}
