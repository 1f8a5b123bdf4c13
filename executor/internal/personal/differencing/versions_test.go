package differencing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// newPayroll returns a project with some steps over raw.slips, whose file has the columns id, item and amount.
func newPayroll(t *testing.T, amountType string, steps ...string) *projecttest.Project {
	t.Helper()
	return projecttest.New(t, `
sources:
  slips:
    file: slips.csv
    columns:
      id: {class: identifier, subject: employee}
      item: public
      amount: {class: sensitive, type: "`+amountType+`"}
pipelines:
  main:
    steps:
      - {from: slips, to: raw.slips, area: protected}
`+strings.Join(steps, ""))
}

// slips returns a file with a line for each of so many people and each item.
func slips(people int, amount func(id, item int) int, items ...string) string {
	lines := "id,item,amount\n"
	for i, item := range items {
		for id := 1; id <= people; id++ {
			lines += fmt.Sprintf("%d,%s,%d\n", id, item, amount(id, i))
		}
	}
	return lines
}

func sameEachMonth(id, _ int) int { return 50_000 + 310*id }

func wantNoNote(t *testing.T, steps ...executor.StepReport) {
	t.Helper()
	for _, s := range steps {
		if notes := strings.Join(s.Notes, "\n"); strings.Contains(notes, "differencing") {
			t.Errorf("%s has the notes %s", s.Target, notes)
		}
	}
}

func TestACellIsPairedByItsKeysWhateverOtherCellsHave(t *testing.T) {
	const byMonth = "select item, sum(amount) as pay from raw.slips group by 1"
	const block = "anonymize: {aggregate: {by: [item], measures: {pay: sum(amount)}}}"
	for name, report := range map[string]string{
		"overwritten": step("r", byMonth, plain),
		"appended":    step("r", byMonth, plain, "mode: append"),
		"a block":     step("r", "from raw.slips", block),
	} {
		t.Run(name, func(t *testing.T) {
			p := newPayroll(t, "integer", report)
			lines := slips(8, sameEachMonth, "january", "february", "march") + "9,march,71234\n"
			p.WriteFile("slips.csv", lines)
			wantWarnings(p, executor.RunOptions{})
			p.WriteFile("slips.csv", lines+"9,february,71234\n")
			wantWarnings(p, executor.RunOptions{}, "r.pay in 1 cell from r, version 1")
			if strings.Contains((&firm{Project: p}).unsealed(), "february") {
				t.Error("a cell's key is kept")
			}
		})
	}
}

func TestAMeasureIsPairedUnderANewName(t *testing.T) {
	p := newPayroll(t, "integer", step("r", "select item, sum(amount) as pay from raw.slips group by 1", plain))
	lines := slips(8, sameEachMonth, "january", "february", "march") + "9,march,71234\n"
	p.WriteFile("slips.csv", lines)
	wantWarnings(p, executor.RunOptions{})
	p.WriteFile("slips.csv", lines+"9,february,71234\n")
	p.Edit("as pay", "as wages")
	wantWarnings(p, executor.RunOptions{}, "r.wages in 1 cell from r, version 1")
}

func (f *firm) numberRows() {
	f.Edit("id: {class: identifier, subject: employee}", "id: identifier")
	f.Edit("file: staff.csv", "file: staff.csv\n    one_row_per_person: true")
}

func TestRowNumbersThatShiftAreComparedByAmounts(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.numberRows()
	f.wantRun()
	for i, c := range []struct {
		name   string
		change func()
		warns  bool
	}{
		{"the second line goes", func() { f.dismiss(2) }, true},
		{"it comes back", func() { f.hire("a", "x", 2) }, true},
		{"four get a raise", func() { f.hire("a", "x", 3, 4, 5, 6) }, true},
		{"five get a raise", func() { f.hire("a", "y", 7, 8, 9, 10, 11) }, false},
		{"a line moves to the top", func() { f.staff[0] = f.staff[24]; f.dismiss(24) }, false},
	} {
		t.Log(c.name)
		c.change()
		var want []string
		if c.warns {
			want = append(want, fmt.Sprint("r.pay in 1 cell from r, version ", i+1))
		}
		wantNoNote(t, f.wantRun(want...)...)
	}
	f.Edit("select dept,", "select upper(dept) as dept,")
	f.dismiss(1)
	wantNote(t, f.wantRun()[1], "not checked for differencing against delivery.r, version 6", "no cell with the same")
}

func TestRowNumbersAreMatchedAcrossTablesOnlyWithinOneLoad(t *testing.T) {
	f := newFirm(t,
		"      - {sql: from raw.staff, to: distilled.staff, area: protected}\n",
		step("whole", byDepartment, plain),
		step("teams", "select dept, team, sum(salary) as pay from distilled.staff group by 1, 2", plain))
	f.numberRows()
	f.wantRun()
	// The last two people swap their numbers.
	f.staff[23], f.staff[24] = f.staff[24], f.staff[23]
	f.writeStaff()
	steps := f.wantRun()
	wantNote(t, steps[2], "against delivery.teams, version 1", "row numbers of different loads")
	wantNoNote(t, steps[3])

	f.hire("a", "z", 0)
	f.wantRun("whole.pay in 1 cell from whole, version 2", "teams.pay in 1 cell from whole, version 3")
}

func TestAnAppendedLoadKeepsItsRowNumbers(t *testing.T) {
	f := newFirm(t, step("whole", byDepartment, plain), step("teams", byTeam, plain))
	f.numberRows()
	f.Edit("file: staff.csv", "file: staff*.csv")
	f.Edit("to: raw.staff,", "to: raw.staff, mode: append,")
	f.wantRun()
	f.WriteFile("staff2.csv", "id,email,dept,team,salary,twin,hours\n101,new@example.org,a,x,61000.5,1.5,1.5\n")
	wantNoNote(t, f.wantRun(
		"whole.pay in 1 cell from teams, version 1, and in 1 cell from whole, version 1",
		"teams.pay in 1 cell from teams, version 1")...)
}

func TestVersionsAreComparedAfterTheirSubjectHasChanged(t *testing.T) {
	for name, change := range map[string]func(*firm){
		"another kind": func(f *firm) { f.Edit("subject: employee", "subject: worker") },
		"another key": func(f *firm) {
			f.Edit("id: {class: identifier, subject: employee}", "id: identifier")
			f.Edit("email: identifier", "email: {class: identifier, subject: employee}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFirm(t, step("r", byDepartment, plain))
			f.wantRun()
			change(f)
			f.hire("a", "x", 101)
			f.wantRun("r.pay in 1 cell from r, version 1")
		})
	}
}

func TestRowsThatCancelOutMayComeInAnyOrder(t *testing.T) {
	const large, refund, small = "1,a,5000000.10\n", "1,a,-5000000.10\n", "1,a,0.27\n"
	for _, amountType := range []string{"decimal(12,2)", "decimal(38,2)", "double"} {
		t.Run(amountType, func(t *testing.T) {
			p := newPayroll(t, amountType, step("r", "select sum(amount) as pay from raw.slips", plain))
			lines := slips(12, func(id, _ int) int { return 20 + id }, "a")
			p.WriteFile("slips.csv", lines+large+small+refund)
			wantWarnings(p, executor.RunOptions{})
			p.WriteFile("slips.csv", lines+large+refund+small)
			wantWarnings(p, executor.RunOptions{})
			p.WriteFile("slips.csv", lines+large+refund+"1,a,0.28\n")
			wantWarnings(p, executor.RunOptions{}, "r.pay in 1 cell from r, version 2")
		})
	}
}
