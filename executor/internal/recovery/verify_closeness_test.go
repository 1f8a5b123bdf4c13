package recovery_test

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestVerifyMeasuresTAgain(t *testing.T) {
	p := projecttest.New(t, projecttest.People+`
      - {sql: "select id, zip, illness from raw.people", to: delivery.rows, anonymize: {t: 0.3}}
`)
	csv := "id,zip,age,born,illness\n"
	for row, illness := range "aaaaaabb" + "aabbbbbb" {
		csv += fmt.Sprintf("%d,z%d,30,1990-01-01,%c\n", row, row/8, illness)
	}
	p.WriteFile("people.csv", csv)
	p.WantRun("ok ok")
	if got := p.WantVerified().Releases[0].T; got["illness"] != 0.25 {
		t.Errorf("t is %v", got)
	}
	for want, edit := range map[string]func(*catalog.Release){
		"0.25 from the table's, and t is to be 0.2":      func(r *catalog.Release) { r.RequiredT = 0.2 },
		"0.25 from the table's, and its report says 0.1": func(r *catalog.Release) { r.T["illness"] = 0.1 },
	} {
		undo := tamper(p, "delivery.rows", func(d *catalog.Dataset) { edit(d.Release) })
		wantFinding(p, "anonymity delivery.rows", want)
		undo()
	}
}
