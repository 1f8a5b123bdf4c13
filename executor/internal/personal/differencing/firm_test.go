package differencing_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const firmDefinition = `
policy: {enforce: []}
users: {sam: {roles: [steward], clearance: [raw]}}
tables: {}
sources:
  staff:
    file: staff.csv
    columns:
      id: {class: identifier, subject: employee}
      email: identifier
      salary: sensitive
      twin: sensitive
      "*": public
pipelines:
  main:
    steps:
      - {from: staff, to: raw.staff, area: protected}
`

const (
	byDepartment = "select dept, sum(salary) as pay from raw.staff group by 1"
	byTeam       = "select dept, team, sum(salary) as pay from raw.staff group by 1, 2"
	plain        = "anonymize: {max_suppression: 1}"
)

// employee is a row of the staff. The column twin has the salary once more, and hours has it as a public column.
type employee struct {
	dept, team string
	salary     float64
}

// firm is a project with two departments, a and b. Each has the teams x and y, of six people each.
type firm struct {
	*projecttest.Project
	staff map[int]employee
}

func newFirm(t *testing.T, steps ...string) *firm {
	t.Helper()
	f := &firm{Project: projecttest.New(t, firmDefinition+strings.Join(steps, "")), staff: map[int]employee{}}
	for i := range 24 {
		f.staff[i+1] = employee{[]string{"a", "b"}[i/12], []string{"x", "y"}[i/6%2], 50_000.25 + 137*float64(i)}
	}
	f.writeStaff()
	return f
}

func step(name, sql string, keys ...string) string {
	return fmt.Sprintf("      - {sql: %q, to: delivery.%s, %s}\n", sql, name, strings.Join(keys, ", "))
}

func aggregated(name, block string) string {
	return step(name, "from raw.staff", "anonymize: {max_suppression: 1, aggregate: {"+block+"}}")
}

func (f *firm) writeStaff() {
	rows := "id,email,dept,team,salary,twin,hours\n"
	for _, id := range slices.Sorted(maps.Keys(f.staff)) {
		e := f.staff[id]
		rows += fmt.Sprintf("%d,e%[1]d@example.org,%s,%s,%.2f,%.2[4]f,%.2[4]f\n", id, e.dept, e.team, e.salary)
	}
	f.WriteFile("staff.csv", rows)
}

// hire adds people with the given ids to a team.
func (f *firm) hire(dept, team string, ids ...int) {
	for _, id := range ids {
		f.staff[id] = employee{dept, team, 61_000 + float64(id)}
	}
	f.writeStaff()
}

func (f *firm) dismiss(id int) {
	delete(f.staff, id)
	f.writeStaff()
}

func (f *firm) pay(id int, salary float64) {
	f.staff[id] = employee{f.staff[id].dept, f.staff[id].team, salary}
	f.writeStaff()
}

// wantRun runs the project, which must pass, and checks its warnings of differencing, as summary gives them.
func (f *firm) wantRun(want ...string) []executor.StepReport {
	f.T.Helper()
	return wantWarnings(f.Project, executor.RunOptions{}, want...)
}

func wantWarnings(p *projecttest.Project, o executor.RunOptions, want ...string) []executor.StepReport {
	p.T.Helper()
	report, err := p.Run(p.T.Context(), projecttest.Owner, o)
	projecttest.Must(p.T, err)
	if report.Status != executor.OK {
		p.T.Fatalf("the run is %s: %+v", report.Status, report.Steps)
	}
	var got []string
	for _, s := range report.Steps {
		got = append(got, summary(s.Target, s.Warnings)...)
	}
	if !slices.Equal(got, want) {
		p.T.Fatalf("the warnings are %q, want %q", got, want)
	}
	return report.Steps
}

// summary gives each warning of differencing as in "r.pay in 1 cell from r, version 1".
func summary(table string, warnings []catalog.Violation) (all []string) {
	for _, w := range warnings {
		if w.Rule == "differencing" {
			_, others, _ := strings.Cut(w.Message, " people ")
			others, _, _ = strings.Cut(others, ";")
			all = append(all, strings.ReplaceAll(table+"."+w.Column+" "+others, "delivery.", ""))
		}
	}
	return all
}
