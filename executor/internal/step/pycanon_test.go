//go:build integration

package step_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// wantPycanonAgrees has pycanon measure a table's files, and compares that with the table's report.
// Since pycanon counts rows, each subject must have only one.
func wantPycanonAgrees(p *projecttest.Project, table string) {
	p.T.Helper()
	python := os.Getenv("SLUICE_TEST_PYCANON")
	if python == "" {
		p.T.Fatal("SLUICE_TEST_PYCANON is not set; run `make test-integration`")
	}
	report := releaseReport(p, table)
	asked, err := json.Marshal(report)
	projecttest.Must(p.T, err)
	command := exec.CommandContext(
		p.T.Context(),
		python,
		"testdata/measure_release.py",
		filepath.Join(p.Dir, ".sluice/lake/open", strings.ReplaceAll(table, ".", "/")),
	)
	command.Stdin, command.Stderr = bytes.NewReader(asked), os.Stderr
	answer, err := command.Output()
	projecttest.Must(p.T, err)
	var found catalog.Release
	projecttest.Must(p.T, json.Unmarshal(answer, &found))
	same := func(a, b catalog.Risk) bool {
		return math.Abs(a.Highest-b.Highest)+math.Abs(a.Average-b.Average)+math.Abs(a.Unique-b.Unique) < 1e-8
	}
	isNear := func(a, b float64) bool { return math.Abs(a-b) < 1e-8 }
	if !maps.EqualFunc(found.T, report.T, isNear) || report.RequiredT > 0 && len(found.T) != len(found.L) {
		p.T.Errorf("pycanon finds t = %v, and the report has %v", found.T, report.T)
	}
	if found.Rows != report.Rows || found.K != report.K || len(found.L) == 0 || !maps.Equal(found.L, report.L) ||
		!same(found.Risk, report.Risk) || !same(*found.PublicRisk, *report.PublicRisk) {
		p.T.Errorf("pycanon finds %s\nand the report is %s", answer, asked)
	}
}

func TestIntegrationPycanonConfirmsAnAppendedRelease(t *testing.T) {
	p := projecttest.New(t, projecttest.People+`      - sql: from raw.people
        to: delivery.people
        mode: append
        anonymize: {l: 3, max_suppression: 0.3, columns: {id: pseudonymize, zip: {prefix: auto}, age: {bucket: auto}, born: {truncate: auto}}}
`)
	r := rand.New(rand.NewPCG(1, 6))
	for batch := range 2 {
		csv := "id,zip,age,born,illness,shop\n"
		for i := range 1000 {
			csv += fmt.Sprintf(
				"%d,7%d%d,%d,198%d-0%d-11,illness %d,%d\n",
				1000*batch+i,
				r.IntN(3),
				r.IntN(9),
				20+r.IntN(50),
				r.IntN(4),
				1+r.IntN(9),
				r.IntN(9),
				r.IntN(6),
			)
		}
		p.WriteFile("people.csv", csv)
		p.WantRun("ok ok")
		wantPycanonAgrees(p, "delivery.people")
	}
	p.Erase("person", "7")
	wantPycanonAgrees(p, "delivery.people")
}

func TestIntegrationPycanonConfirmsAdult(t *testing.T) {
	p := adultProject(t, map[string]string{"occupation": "sensitive", "salary-class": "public", "workclass": "public"})
	p.WantRun("ok ok")
	wantPycanonAgrees(p, "delivery.adult")
}

func TestIntegrationPycanonConfirmsLocalRecodingOfAdult(t *testing.T) {
	p := adultProject(
		t,
		map[string]string{"occupation": "sensitive", "salary-class": "sensitive", "workclass": "public"},
	)
	p.Edit("max_suppression: 0.04", "t: 0.3, recoding: local")
	p.WantRun("ok ok")
	wantPycanonAgrees(p, "delivery.adult")
}

func TestIntegrationPycanonConfirmsTOfCategoriesNumbersAndDates(t *testing.T) {
	for name, block := range map[string]string{
		"fixed":  "max_suppression: 0.9, columns: {id: pseudonymize, zip: {prefix: 2}, age: {bucket: 10}, born: drop}",
		"global": "columns: {id: pseudonymize, zip: {prefix: auto}, age: {bucket: auto}, born: {truncate: auto}}",
		"local":  "recoding: local, " + autoColumns,
	} {
		t.Run(name, func(t *testing.T) {
			p := newStaff(t, "- {sql: from raw.staff, to: delivery.staff, anonymize: {t: 0.2, "+block+"}}")
			writeStaff(p, 0, 600)
			p.WantRun("ok ok")
			wantPycanonAgrees(p, "delivery.staff")
		})
	}
}

func TestIntegrationPycanonConfirmsTAfterAnAppendAndAnErasure(t *testing.T) {
	p := newStaff(t, appendUnderT)
	for batch := range 2 {
		writeStaff(p, 600*batch, 600)
		p.WantRun("ok ok")
		wantPycanonAgrees(p, "delivery.staff")
	}
	p.Erase("person", "7")
	wantPycanonAgrees(p, "delivery.staff")
}
