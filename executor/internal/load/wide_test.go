package load_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const wideProject = `
sources:
  csv: {file: wide.csv, columns: {"*": public}}
  json: {file: wide.jsonl, columns: {"*": public}}
pipelines:
  p:
    steps:
      - {name: csv, from: csv, to: raw.csv, area: protected}
      - {name: json, from: json, to: raw.json}
      - {name: copy, sql: select * from raw.csv, to: harmonized.copy, area: protected}
`

// writeWideFiles writes the same two rows as CSV and as JSON, and returns them as WantRows spells them. The columns are
// integers, texts, fractions and dates in turn. The last is the integer given.
func writeWideFiles(p *projecttest.Project, columns, last int) string {
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	csv, json := strings.Join(names, ",")+"\n", ""
	var rows []string
	for row := range 2 {
		var cells, members []string
		for i, name := range names {
			n := i + row
			if i == columns-1 {
				n = last
			}
			kinds := []string{fmt.Sprint(n), fmt.Sprint("t", n), fmt.Sprint(n, ".25"), fmt.Sprint("2024-01-", 10+n%20)}
			cell := kinds[i%len(kinds)]
			cells = append(cells, cell)
			if i%2 == 1 {
				cell = `"` + cell + `"`
			}
			members = append(members, `"`+name+`": `+cell)
		}
		csv += strings.Join(cells, ",") + "\n"
		json += "{" + strings.Join(members, ", ") + "}\n"
		rows = append(rows, strings.Join(cells, " "))
	}
	p.WriteFile("wide.csv", csv)
	p.WriteFile("wide.jsonl", json)
	return strings.Join(rows, "; ")
}

func TestAWideFileLoadsWithItsValues(t *testing.T) {
	const columns = 401
	p := projecttest.New(t, wideProject)
	rows := writeWideFiles(p, columns, 7)
	p.WantRun("ok ok ok")
	p.WantRun("unchanged unchanged unchanged")
	for _, table := range []string{"raw.json", "harmonized.copy"} {
		p.WantRows("select columns(*)::varchar from "+table, rows)
		p.WantRows("select distinct typeof(c396), typeof(c397), typeof(c398), typeof(c399) from "+table,
			"BIGINT VARCHAR DOUBLE DATE")
	}

	const card = 4111111111111111
	writeWideFiles(p, columns, card)
	if v := p.WantRun("ok denied ok")[1].Violations[0]; v.Rule != "personal-data" || v.Column != "c400" {
		t.Errorf("got %+v, want the card in the last column", v)
	}
}
