package step_test

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/publicdata"
)

func releaseReport(p *projecttest.Project, table string) contract.ReleaseReport {
	p.T.Helper()
	report, err := p.Service().Release(p.T.Context(), projecttest.Owner, contract.Ref{Name: table})
	projecttest.Must(p.T, err)
	return report
}

func wantRelease(p *projecttest.Project, table, want string) {
	p.T.Helper()
	r := releaseReport(p, table)
	got := fmt.Sprintf(
		"%v k=%d groups=%d rows=%d withheld=%d/%d loss=%.3f risk=%.3f/%.3f public=%.3f bounds=%t",
		r.Techniques,
		r.K,
		r.Groups,
		r.Rows,
		r.WithheldRows,
		r.InputRows,
		r.Loss,
		r.Risk.Highest,
		r.Risk.Average,
		r.PublicRisk.Unique,
		r.Bounds,
	)
	if got != want || r.Rows != r.TableRows {
		p.T.Errorf("%s has %d rows\n got %s\nwant %s", table, r.TableRows, got, want)
	}
}

func TestAnAppendKeepsTheLevelsAndReportsOnTheWholeTable(t *testing.T) {
	p := projecttest.New(t, visits+`
      - {sql: from raw.visits, to: delivery.a, mode: append, anonymize: {columns: {id: {pseudonymize: d}, zip: {prefix: auto}}}}
      - {sql: from raw.visits, to: delivery.b, mode: append, anonymize: {columns: {zip: {prefix: auto}}}}
`)
	writeVisits(p, patients(1, 3, "70173"), patients(4, 6, "70190"), patients(7, 11, "70211"))
	p.WantRun("ok ok ok")
	wantRelease(p,
		"delivery.b",
		"[prefix: 3] k=5 groups=2 rows=11 withheld=0/11 loss=0.273 risk=0.200/0.182 public=1.000 bounds=false",
	)

	// By itself, this batch would keep all five digits.
	writeVisits(p, patients(9, 17, "70211"))
	p.WantRun("ok ok ok")
	p.WantRows("select zip, count(*) from delivery.b group by all order by 1", "701** 6; 702** 14")
	wantRelease(
		p,
		"delivery.a",
		"[pseudonymize: d prefix: 3] k=6 groups=2 rows=20 withheld=0/20 loss=0.150 risk=0.167/0.114 public=1.000 bounds=false",
	)
	wantRelease(p,
		"delivery.b",
		"[prefix: 3] k=5 groups=2 rows=20 withheld=0/20 loss=0.150 risk=0.200/0.150 public=1.000 bounds=true",
	)

	// And this one would need a shorter prefix.
	writeVisits(p, patients(20, 22, "80331"), patients(23, 25, "80999"))
	step := p.WantRun("ok denied denied")[1]
	wantRule(t, step, "suppression")
	projecttest.WantContains(t, fmt.Sprint(step.Notes), "an append keeps the table's levels", "zip {prefix: 3}")

	p.Edit("prefix: auto", "prefix: 2")
	projecttest.WantContains(
		t,
		p.WantRun("unchanged failed denied")[1].Error,
		"must generalize zip as the table does",
		"`prefix: 3`",
	)
}

func TestAnErasureUpdatesTheReport(t *testing.T) {
	p := projecttest.New(
		t,
		visits+"      - {sql: from raw.visits, to: delivery.a, mode: append, anonymize: {columns: {id: {pseudonymize: d}, zip: {prefix: auto}}}}",
	)
	writeVisits(p, patients(1, 5, "70173"), patients(6, 11, "80331"))
	p.WantRun("ok ok")
	p.Erase("patient", "1")
	wantRelease(
		p,
		"delivery.a",
		"[pseudonymize: d prefix: 5] k=6 groups=1 rows=6 withheld=4/10 loss=0.400 risk=0.167/0.167 public=1.000 bounds=false",
	)
}

// adultProject releases Adult with all columns quasi, except those that are given another class.
func adultProject(t *testing.T, classes map[string]string) *projecttest.Project {
	t.Helper()
	dir := publicdata.Dir(t, "adult")
	table, err := os.ReadFile(filepath.Join(dir, "adult.csv"))
	projecttest.Must(t, err)
	var declared, techniques []string
	for _, name := range strings.Fields("sex age race marital-status education native-country workclass occupation salary-class") {
		declared = append(declared, name+": "+cmp.Or(classes[name], "quasi"))
		if classes[name] == "" {
			techniques = append(
				techniques,
				fmt.Sprintf(
					"%s: {hierarchy: %q, level: auto}",
					name,
					filepath.Join(dir, "adult_hierarchy_"+name+".csv"),
				),
			)
		}
	}
	p := projecttest.New(t, fmt.Sprintf(`
sources: {adult: {file: adult.csv, one_row_per_person: true, columns: {%s}}}
pipelines:
  main:
    steps:
      - {from: adult, to: raw.adult, area: protected}
      - {sql: from raw.adult, to: delivery.adult, anonymize: {max_suppression: 0.04, columns: {%s}}}
`, strings.Join(declared, ", "), strings.Join(techniques, ", ")))
	p.WriteFile("adult.csv", string(table))
	return p
}

func TestAdultReachesTheOptimumOfARX(t *testing.T) {
	got, levels := adultProject(t, nil).WantRun("ok ok")[1].Release, ""
	for _, technique := range got.Techniques {
		levels += technique.Level
	}
	if levels != "030111120" || got.WithheldRows != 1178 || math.Abs(got.Loss-0.26611082) > 1e-8 || got.K != 5 {
		t.Errorf("got %+v", got)
	}
}
