package differencing_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

func TestARerunWarnsIfFewPeopleHaveChanged(t *testing.T) {
	f := newFirm(
		t,
		step("sql", byDepartment, plain),
		aggregated("block", "by: [dept], measures: {pay: avg(salary)}"),
		step(
			"public",
			"select dept, sum(hours) as h, count(*) as n, count(id) as ids from raw.staff group by 1",
			plain,
		),
	)
	f.wantRun()
	changes := []struct {
		name   string
		change func()
		cells  string
	}{
		{"one joins", func() { f.hire("a", "x", 101) }, "1 cell"},
		{"one leaves", func() { f.dismiss(101) }, "1 cell"},
		{"one takes another's place and salary", func() { f.staff[102] = f.staff[1]; f.dismiss(1) }, "1 cell"},
		{"one gets a cent more", func() { f.pay(2, f.staff[2].salary+0.01) }, "1 cell"},
		{"one moves", func() { f.staff[3] = employee{"b", "x", f.staff[3].salary}; f.writeStaff() }, "2 cells"},
		{"four join", func() { f.hire("a", "x", 111, 112, 113, 114) }, "1 cell"},
		{"five join", func() { f.hire("a", "x", 121, 122, 123, 124, 125) }, ""},
		{"three join and two leave", func() { f.hire("a", "x", 131, 132, 133); f.dismiss(4); f.dismiss(5) }, ""},
		{"one changes teams", func() { f.staff[6] = employee{"a", "y", f.staff[6].salary}; f.writeStaff() }, ""},
		{"one joins a cell that is withheld", func() { f.hire("c", "x", 141) }, ""},
	}
	for i, c := range changes {
		t.Log(c.name)
		c.change()
		if c.cells == "" {
			f.wantRun()
			continue
		}
		// The block is written second, when the first report has its new people already.
		f.wantRun(
			fmt.Sprintf("sql.pay in %s from block, version %d, and in %[1]s from sql, version %[2]d", c.cells, i+1),
			fmt.Sprintf("block.pay in %s from block, version %d", c.cells, i+1))
	}
	wantWarnings(f.Project, executor.RunOptions{Full: true})
	f.WantVerified()
}

func TestAZeroShowsInAMeanAndNotInASum(t *testing.T) {
	f := newFirm(t, step("r", "select dept, sum(salary) as pay, avg(twin) as mean from raw.staff group by 1", plain))
	f.wantRun()
	f.staff[101] = employee{"a", "x", 0}
	f.writeStaff()
	f.wantRun("r.mean in 1 cell from r, version 1")
}

func TestAValueThatIsNotReleasedGivesNoWarning(t *testing.T) {
	f := newFirm(t,
		step("blanked", byDepartment, plain),
		step("sorted", "select dept from raw.staff group by 1 order by sum(twin)", plain))
	f.wantRun()
	f.pay(1, 90_000_000)
	f.wantRun()
	f.WantRows("select dept from delivery.blanked where pay is null", "a")
	f.pay(1, 50_000)
	f.wantRun()
}

func TestNestedReleasesWarnInEitherOrder(t *testing.T) {
	const allButLoner = " from raw.staff where team <> 'z' group by 1"
	others := map[string]string{
		"a withheld team": step("other", byTeam, plain),
		"a WHERE":         step("other", "select dept, sum(salary) as pay"+allButLoner, plain),
		"a FILTER": step("other",
			"select dept, sum(salary) filter (team <> 'z') as pay from raw.staff group by 1", plain),
		"a CASE": step("other",
			"select dept, sum(case when team <> 'z' then salary else 0 end) as pay from raw.staff group by 1", plain),
		"other keys and a mean": step("other",
			"select upper(dept || team) as unit, avg(salary) as pay from raw.staff group by 1", plain),
		"a block": aggregated("other", "by: [dept, team], measures: {pay: sum(salary)}"),
		"another table": "      - {sql: 'select id::double as who, dept, team, salary::decimal(12, 2) as wage, id " +
			"from raw.staff', to: distilled.wages, area: protected}\n" +
			step("other", "select dept, team, sum(wage) as pay from distilled.wages group by 1, 2", plain),
	}
	for name, other := range others {
		t.Run(name, func(t *testing.T) {
			whole := step("whole", byDepartment, plain)
			f := newFirm(t, whole, other)
			f.hire("a", "z", 101)
			const second = "other.pay in 1 cell from whole, version 1"
			wantWarnings(f.Project, executor.RunOptions{DryRun: true}, second)
			if files := f.StateFiles("lake"); len(files) > 0 {
				t.Errorf("a dry run has left %d files", len(files))
			}
			f.wantRun(second)

			f = newFirm(t, other)
			f.hire("a", "z", 101)
			f.wantRun()
			f.WriteFile("sluice.yaml", f.ReadFile("sluice.yaml")+whole)
			f.Reopen()
			f.wantRun("whole.pay in 1 cell from other, version 1")
		})
	}
}

func TestReleasesThatGiveNothingAwayTogether(t *testing.T) {
	f := newFirm(t,
		step("whole", byDepartment, plain),
		step("twins", "select dept, team, sum(twin) as pay from raw.staff group by 1, 2", plain),
		step("hours", "select dept, team, sum(hours) as pay from raw.staff group by 1, 2", plain),
		step("folded", byTeam, "anonymize: {small_groups: other}"),
		aggregated("folded_block", "by: [dept, team], measures: {pay: sum(salary)}, small_groups: other"),
		step("temps", "select dept, team, sum(salary) as pay from raw.temps group by 1, 2", plain))
	f.Edit("sources:", "sources:\n  temps: {file: staff.csv, columns: {id: {class: identifier, subject: temp}, "+
		`email: identifier, salary: sensitive, "*": public}}`)
	f.Edit("    steps:\n", "    steps:\n      - {from: temps, to: raw.temps, area: protected}\n")
	// The remainder takes the loner together with the team a/x, so the two teams of a add up to it.
	f.hire("a", "z", 101)
	f.wantRun()
}

func TestARemainderIsComparedLikeAnyCell(t *testing.T) {
	for _, folded := range []string{
		step("folded", byTeam, "anonymize: {small_groups: other}"),
		aggregated("folded", "by: [dept, team], measures: {pay: sum(salary)}, small_groups: other"),
	} {
		f := newFirm(t, folded)
		f.hire("a", "z", 101, 102, 103)
		f.hire("b", "z", 104, 105)
		f.wantRun()
		f.hire("c", "z", 106)
		f.wantRun("folded.pay in 1 cell from folded, version 1")
	}
}

func TestGroupingSetsAndOtherPartsOfOneStatement(t *testing.T) {
	const rollup = "select dept, team, sum(salary) as pay from raw.staff group by rollup (dept, team)"
	const itself = " in 1 cell from other cells of r itself"
	for sql, want := range map[string][]string{
		rollup: nil,
		"select dept, sum(salary) as pay, avg(salary) as mean, median(salary) as middle from raw.staff group by 1": nil,
		"select sum(salary) as total from raw.staff union all select sum(salary) as pay from raw.staff " +
			"group by dept, team": {"r.total" + itself},
		"select dept, sum(salary) as pay, sum(salary) filter (team <> 'z') as most from raw.staff group by 1": {
			"r.most" + itself, "r.pay" + itself,
		},
	} {
		f := newFirm(t, step("r", sql, plain))
		f.hire("a", "z", 101)
		f.wantRun(want...)
		wantWarnings(f.Project, executor.RunOptions{Full: true}, want...)
	}

	// A rollup's totals leave the loner out, so a plain total gives them away. A newcomer changes a cell at each level.
	f := newFirm(t, step("r", rollup, plain))
	f.hire("a", "z", 101)
	f.wantRun()
	f.hire("b", "x", 102)
	steps := f.WantRun("ok ok")
	projecttest.WantContains(t, steps[1].Warnings[0].Message, "in 3 cells from delivery.r, version 1")
	f.WriteFile("sluice.yaml", f.ReadFile("sluice.yaml")+step("whole", byDepartment, plain))
	f.Reopen()
	f.wantRun("whole.pay in 1 cell from r, version 2")
}

func TestPeopleWithRowsInManyCells(t *testing.T) {
	p := projecttest.New(t, `
sources:
  orders:
    file: orders.csv
    columns: {customer: {class: identifier, subject: customer}, amount: sensitive, "*": public}
pipelines:
  main:
    steps:
      - {from: orders, to: raw.orders, area: protected}
`+step("years", "select year(day) as y, sum(amount) as spent from raw.orders group by 1", plain)+
		step("months", "select strftime(day, '%Y-%m') as m, sum(amount) as spent from raw.orders group by 1", plain))
	orders := "customer,day,amount\n,2023-01-01,5\n"
	for customer := range 30 {
		for month := range 35 {
			orders += fmt.Sprintf(
				"%d,%d-%02d-03,%d.1\n",
				customer,
				2022+month/12,
				1+month%12,
				1+(customer*31+month*17)%97,
			)
		}
	}
	p.WriteFile("orders.csv", orders)
	wantWarnings(p, executor.RunOptions{})

	// December 2024 is withheld. Both of its buyers are in every other month too.
	p.WriteFile("orders.csv", orders+"1,2024-12-24,40\n2,2024-12-24,41\n")
	steps := wantWarnings(p, executor.RunOptions{},
		"years.spent in 1 cell from months, version 1, and in 1 cell from years, version 1",
		"months.spent in 1 cell from years, version 2")
	wantNoNote(t, steps...)
}

func TestCountsUnderARestrictedFilter(t *testing.T) {
	f := newFirm(t,
		step("all", "select dept, count(*) filter (salary > 50100) as n from raw.staff group by 1", plain),
		step("most", "select dept, count(distinct id) filter (salary > 50200) as n from raw.staff group by 1", plain))
	f.wantRun("most.n in 1 cell from all, version 1")
}

func TestEachEarlierBatchOfAnAppendedReportCounts(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain, "mode: append"))
	f.wantRun()
	f.hire("a", "x", 101, 102, 103, 104, 105)
	f.wantRun()
	for id := 102; id <= 105; id++ {
		f.dismiss(id)
	}
	f.wantRun("r.pay in 1 cell from r, version 1, and in 1 cell from r, version 2")
	f.wantRun()
}

func TestEnforcedWaivedAndJudgedAgain(t *testing.T) {
	f := newFirm(t, step("r", byDepartment, plain))
	f.wantRun()
	f.hire("a", "x", 101)
	warning := f.wantRun("r.pay in 1 cell from r, version 1")[1].Warnings[0]
	projecttest.WantContains(
		t,
		warning.Message,
		"fewer than 5 people",
		"Fix: release it with `epsilon: 1` and `bounds`",
	)
	isAudited := false
	for _, entry := range f.AuditTrail() {
		isAudited = isAudited || len(summary(entry.Object, entry.Warnings)) > 0
	}
	if !isAudited {
		t.Error("the audit trail lacks the warning")
	}
	// The warning was about that write, so neither an idle run nor a new label brings it back.
	f.wantRun()
	f.Edit("enforce: []", "enforce: [differencing]")
	f.Edit("salary: sensitive", "salary: sensitive\n      dept: quasi")
	f.Maintain()
	if closed := f.Describe("delivery.r").Closed; len(closed) > 0 {
		t.Fatalf("the table is closed: %+v", closed)
	}
	f.wantRun()

	before := f.QueryText("from delivery.r order by 1")
	f.hire("a", "x", 102)
	for range 2 {
		denied := f.WantRunWith(executor.RunOptions{Full: true}, "ok denied")[1]
		if got := summary(denied.Target, denied.Violations); len(got) != 1 {
			t.Fatalf("the violations are %+v", denied.Violations)
		}
	}
	f.WantRows("from delivery.r order by 1", before)
	f.Edit(plain, plain+", waivers: [{rule: differencing, reason: agreed, approved_by: sam, expires: 2999-01-01}]")
	f.wantRun()
}

func TestAWaiverMayNameTheMeasuredColumn(t *testing.T) {
	const waived = plain + ", waivers: [{rule: differencing, columns: [salary], reason: agreed, approved_by: sam, " +
		"expires: 2999-01-01}]"
	f := newFirm(t, step("r", "select dept, sum(salary) as pay, sum(twin) as more from raw.staff group by 1", waived))
	f.wantRun()
	f.hire("a", "x", 101)
	f.wantRun("r.more in 1 cell from r, version 1")
}

func TestATotalOfSumsForEachPersonIsComparedByAmounts(t *testing.T) {
	const perPerson = "with p as (select id, sum(amount) as t from raw.slips group by id) select sum(t) as pay from p"
	p := newPayroll(t, "integer",
		step("items", "select item, sum(amount) as pay from raw.slips group by 1", plain),
		step("total", perPerson, plain))
	lines := slips(40, func(id, item int) int { return 100 + (id*7919+item*104_729)%30_000 }, "a", "b", "c")
	p.WriteFile("slips.csv", lines)
	wantNoNote(t, wantWarnings(p, executor.RunOptions{})...)
	p.WriteFile("slips.csv", lines+"7,rare,7123\n")
	wantNoNote(t, wantWarnings(p, executor.RunOptions{},
		"total.pay in 1 cell from items, version 2, and in 1 cell from total, version 1")...)
}

func TestSeveralFilteredMeasuresAreSubtractedTogether(t *testing.T) {
	const (
		teams  = "sum(salary) filter (team = 'x') as x, sum(salary) filter (team = 'y') as y"
		halves = "sum(salary) filter (id % 2 = 0) as even, sum(salary) filter (id % 2 = 1) as odd"
		itself = "r.pay in 1 cell from other cells of r itself"
	)
	byDept := func(name, measures string) string {
		return step(name, "select dept, "+measures+" from raw.staff group by 1", plain)
	}
	whole := step("whole", byDepartment, plain)
	for name, c := range map[string]struct{ steps, want []string }{
		"beside their total": {[]string{byDept("r", "sum(salary) as pay, "+teams)}, []string{itself}},
		"beside others that add up": {
			[]string{byDept("r", "sum(salary) as pay, "+halves+", "+teams)}, []string{itself},
		},
		"before a total": {[]string{byDept("r", teams), whole}, []string{"whole.pay in 1 cell from r, version 1"}},
		"after a total": {
			[]string{whole, byDept("r", teams)},
			[]string{"r.x in 1 cell from whole, version 1", "r.y in 1 cell from whole, version 1"},
		},
		"that add up": {[]string{byDept("r", "sum(salary) as pay, avg(salary) as mean, "+halves)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFirm(t, c.steps...)
			f.hire("a", "z", 101)
			wantNoNote(t, f.wantRun(c.want...)...)
		})
	}
}

func TestACountOfNothingGivesNoWarning(t *testing.T) {
	f := newFirm(t, step("r", "select dept, count(null) filter (salary > 1) as n from raw.staff group by 1", plain))
	f.wantRun()
	f.hire("a", "x", 101)
	f.wantRun()
}

func TestARollupOfFilteredMeasuresGetsNoNote(t *testing.T) {
	const rollup = "select item[1] as team, item[3:] as month, sum(amount) as pay, " +
		"sum(amount) filter (item[2] = '0') as a, sum(amount) filter (item[2] = '1') as b " +
		"from raw.slips group by rollup (team, month)"
	p := newPayroll(t, "integer",
		step("months", "select item[3:] as month, sum(amount) as pay from raw.slips group by 1", plain),
		step("r", rollup, plain))
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 1))
		lines := []string{"id,item,amount"}
		for id := range 600 {
			for month := range 36 {
				lines = append(lines, fmt.Sprintf("%d,%d%dm%d,%d", id, id%10, id%3, month, 3000+random.IntN(5000)))
			}
		}
		p.WriteFile("slips.csv", strings.Join(lines, "\n"))
		wantNoNote(t, wantWarnings(p, executor.RunOptions{})...)
	}
}
