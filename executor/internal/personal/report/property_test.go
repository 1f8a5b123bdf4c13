package report_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// The oracle of these tests is plain SQL for the values, and the functions below for which of them may be shown.

// cellsOf groups patients by their keys, in the form in which a query prints those.
func cellsOf(patients []patient, keys []string) map[string][]patient {
	cells := map[string][]patient{}
	for _, who := range patients {
		var values []string
		for _, key := range keys {
			values = append(values, cmp.Or(who.keys[key], "<nil>"))
		}
		name := strings.Join(values, " ")
		cells[name] = append(cells[name], who)
	}
	return cells
}

// mustBeNull applies the two rules for a restricted measure, with k = 5 and a share of 85%.
func mustBeNull(m generatedMeasure, cell []patient) bool {
	if m.contribution == nil {
		return false
	}
	var sizes []int
	whole := 0
	for _, who := range cell {
		total := 0
		for _, v := range who.visits {
			total += m.contribution(v)
		}
		if size := max(total, -total); size > 0 {
			sizes = append(sizes, size)
			whole += size
		}
	}
	if len(sizes) < 5 {
		return len(sizes) > 0
	}
	slices.Sort(sizes)
	return !m.hasNoShares && 100*(sizes[len(sizes)-1]+sizes[len(sizes)-2]) > 85*whole
}

// expectedCells returns the finest cells that a report is to have, from the plain result of its SQL.
func expectedCells(plain string, r generatedReport, cells map[string][]patient, keys int) (rows []string, allRows int) {
	for row := range strings.SplitSeq(plain, "; ") {
		values := strings.Fields(row)
		cell := cells[strings.Join(values[:keys], " ")]
		if len(cell) < 5 {
			continue
		}
		for i, m := range r.measures {
			if mustBeNull(m, cell) {
				values[keys+i] = "<nil>"
			}
		}
		for _, who := range cell {
			allRows += len(who.visits)
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return rows, allRows
}

func TestReleasedCellsEqualPlainSQLAndIgnoreWithheldPeople(t *testing.T) {
	withheldCells, blankedValues := 0, 0
	for seed, keys := range [][]string{{"area"}, {"area", "plan"}, {"plan", "area"}} {
		random := rand.New(rand.NewPCG(uint64(seed), 14))
		patients := randomPatients(random)
		reports := make([]generatedReport, 7)
		var steps []string
		for i := range reports {
			reports[i] = randomReport(random, keys)
			steps = append(steps, step(fmt.Sprint("r", i), reports[i].sql, "anonymize: {k: 5, max_suppression: 1}"))
		}
		p := newClinic(t, patients, steps)
		p.MustRun()

		cells := cellsOf(patients, keys)
		const finest = "select * exclude (all_rows, level) from (%s) where level = 0 order by all"
		released := make([]string, len(reports))
		for i, r := range reports {
			table := fmt.Sprint("from delivery.r", i)
			plain := p.QueryText(fmt.Sprintf(finest, r.sql))
			want, allRows := expectedCells(plain, r, cells, len(keys))
			p.WantRows(fmt.Sprintf(finest, table), strings.Join(want, "; "))
			// At each level, the window and the totals have just the rows of the released cells.
			p.WantRows("select distinct all_rows "+table, fmt.Sprint(allRows))
			released[i] = p.QueryText(table + " order by all")
			withheldCells += len(cells) - len(want)
			blankedValues += strings.Count(p.QueryText("select m0, m1, m2 "+table), "<nil>")
		}

		for _, cell := range cells {
			for i := 0; len(cell) < 5 && i < len(cell); i++ {
				patients[cell[i].id-1].visits = append(randomVisits(random), visit{dose: 1000, cost: 1})
			}
		}
		writePatients(p, patients)
		p.WantRun("unchanged unchanged ok" + strings.Repeat(" ok", len(reports)))
		for i := range reports {
			p.WantRows(fmt.Sprint("from delivery.r", i, " order by all"), released[i])
		}
	}
	if withheldCells < 20 || blankedValues < 20 {
		t.Errorf(
			"only %d cells were withheld and %d values blanked, which tests too little",
			withheldCells,
			blankedValues,
		)
	}
}

// deniedReport is a generated report that the gate denies as it stands.
type deniedReport struct {
	sql string
	// keys has the names of the columns by which it groups.
	keys []string
}

func randomDeniedReport(random *rand.Rand) deniedReport {
	keyPool := [][2]string{
		{"area", "area"},
		{"plan", "plan"},
		{"doctor", "doctor"},
		{"d.id", "doctor_key"},
		{"half", "half"},
		{"left(area, 1)", "initial"},
	}
	var r deniedReport
	var selected []string
	for _, pick := range random.Perm(len(keyPool))[:1+random.IntN(2)] {
		selected = append(selected, keyPool[pick][0]+" as "+keyPool[pick][1])
		r.keys = append(r.keys, keyPool[pick][1])
	}
	measure := append(measurePool, generatedMeasure{sql: "count(distinct p.id)"})[random.IntN(len(measurePool)+1)]
	r.sql = fmt.Sprintf(`with p as (select *, ntile(2) over (order by plan%s) as half from raw.people)
		select %s, %s as m from raw.visits v join p on p.id = v.person_id join raw.doctors d on d.id = p.doctor_id
		group by all order by m%s`,
		[]string{"", ", id"}[random.IntN(2)], strings.Join(selected, ", "), measure.sql,
		[]string{"", ", min(person_id)"}[random.IntN(2)])
	return r
}

var (
	stepKeyInFix    = regexp.MustCompile("add `([^`]+)`")
	tieBreakerInFix = regexp.MustCompile(`remove (\S+) from (?:the )?ORDER BY`)
)

// applyFix does what a fix says, as far as its first alternative goes. It returns the step's SQL and its new keys.
func applyFix(sql, fix string) (string, []string) {
	fix, _, _ = strings.Cut(fix, "; or set `area: protected`")
	for _, tieBreaker := range tieBreakerInFix.FindAllStringSubmatch(fix, -1) {
		sql = regexp.MustCompile(`(order by \w+), `+regexp.QuoteMeta(tieBreaker[1])).ReplaceAllString(sql, "$1")
	}
	filledIn := strings.NewReplacer("WHY", "they are staff", "STEWARD", "steward", "DATE", "2999-01-01")
	var keys []string
	for _, key := range stepKeyInFix.FindAllStringSubmatch(fix, -1) {
		keys = append(keys, filledIn.Replace(key[1]))
	}
	return sql, keys
}

func TestAPrintedFixPassesWithTheSameGrouping(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 14))
	patients := randomPatients(random)
	reports := make([]deniedReport, 24)
	var steps []string
	for i := range reports {
		reports[i] = randomDeniedReport(random)
		steps = append(steps, step(fmt.Sprint("r", i), reports[i].sql))
	}
	denied := check(newClinic(t, patients, steps))

	var fixes []string
	for i, r := range reports {
		name := fmt.Sprint("r", i)
		violations := denied[name].Violations
		if len(violations) == 0 || len(violations) > 2 {
			t.Fatalf("%s: %s", r.sql, outcome(denied[name]))
		}
		fixes = append(fixes, violations[0].Fix)
		sql, keys := applyFix(r.sql, violations[0].Fix)
		steps[i] = step(name, sql, keys...)
	}
	projecttest.WantContains(
		t,
		strings.Join(fixes, "\n"),
		"waivers",
		"subject: patient",
		"its window",
		"min(person_id)",
	)

	p := newClinic(t, patients, steps)
	for name, checked := range check(p) {
		if checked.Status != executor.OK {
			t.Errorf("%s, after its fix: %s", name, outcome(checked))
		}
	}
	ran := run(p)
	for i, r := range reports {
		report := ran[fmt.Sprint("r", i)]
		// Only the data can tell that too much is withheld.
		if report.Status == executor.Denied && report.Violations[0].Rule == "suppression" {
			continue
		}
		if report.Release == nil || !slices.Equal(report.Release.GroupColumns, r.keys) {
			t.Errorf("%s has %+v after the fix %s: %s", r.sql, report.Release, fixes[i], outcome(report))
		}
	}
}
