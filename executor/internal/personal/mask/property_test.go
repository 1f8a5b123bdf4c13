package mask_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// twins has two tables that look the same to sue. Her filter fails on some of the rows that it hides.
const twins = `
users:
  sue: {roles: [business_user], attributes: {area: "1"}}
sources:
  left: &source
    file: left/*.csv
    columns:
      n: {class: public, type: integer}
      digits: {class: public, type: string}
      day: {class: public, type: date}
      area: {class: quasi, type: string}
      zip: {class: quasi, type: string}
      age: {class: quasi, type: integer}
      secret: {class: sensitive, type: string}
  right: {<<: *source, file: right/*.csv}
tables:
  delivery.left_twin: &table
    access:
      - to: sue
        rows: area::integer = user_attribute('area')::integer
        columns: {zip: {prefix: 2}, age: {round: -1}, secret: redact}
  delivery.right_twin: *table
zones: [{name: delivery, from: [sources], readers: [everyone]}]
pipelines:
  main:
    steps:
      - {from: left, to: delivery.left_twin, area: protected, mode: append}
      - {from: right, to: delivery.right_twin, area: protected, mode: append}
`

const (
	filesPerTwin      = 3
	rowsPerFile       = 12
	statementsPerFile = 60
)

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// visibleRow returns a row whose masked form depends only on its number.
func (g generator) visibleRow(number int) string {
	return fmt.Sprintf("%d,%d,2024-01-%02d,1,1%d%03d,%d,%s",
		number, number%7, 1+number%28, number%3, g.IntN(1000), 30+10*(number%4)+g.IntN(5), g.pick("flu", "gout", "7"))
}

// hiddenRow returns a row with values on which many expressions fail, or that lie far outside the visible ones.
func (g generator) hiddenRow() string {
	return strings.Join([]string{
		g.pick("-1", "17", "1000", "9223372036854775807", ""),
		g.pick("x", "-5", "99999999999", "3", ""),
		g.pick("0001-01-01", "9999-12-31", "2024-01-05"),
		g.pick("2", "2", "not a number", ""),
		g.pick("00000", "10500", "zzzzz"),
		g.pick("0", "32", "9223372036854775807"),
		g.pick("flu", "mumps", ""),
	}, ",")
}

func (g generator) file(index, hiddenPerRow int) string {
	lines := []string{"n,digits,day,area,zip,age,secret"}
	for i := range rowsPerFile {
		for range g.IntN(hiddenPerRow + 1) {
			lines = append(lines, g.hiddenRow())
		}
		lines = append(lines, g.visibleRow(index*rowsPerFile+i))
	}
	return strings.Join(lines, "\n") + "\n"
}

// The parts of statements. In each, <number>, <condition> and so on stand for a random part of that kind.
var grammar = map[string][]string{
	"small": {"0", "3", "11", "12", "17", "30", "32", "35", "40", "1000"},
	"number": {
		"n", "age", "n + age", "digits::integer", "n * 4611686018427387904", "n + 9223372036854775000", "n::tinyint",
		"1000 // (n + 1)", "age::utinyint", "zip[1:2]::integer", "length(secret)", "sqrt(n)::integer",
		"date_diff('day', day, date '2024-01-01')::smallint",
	},
	"condition": {
		"<number> > <small>", "<number> = <small>", "n = <small>", "n < <small>", "age = <small>", "age >= <small>",
		"n in (<small>, <small>)", "n between <small> and <small>", "digits = '3'", "day > '2024-01-20'",
		"zip = '10***'", "zip >= '12'", "zip < '10+'", "secret = '***'", "secret = 'flu'", "n is null",
		"case when <condition> then error('seen') else true end",
		"case when n > 100 or n < 0 then error('seen') else true end",
		"<condition> and <condition>", "<condition> and <condition>", "(<condition> or <condition>)",
		"n in (select <number> from TWIN where <condition>)",
		"exists (from TWIN other where other.n = t.n + 1 and <condition>)",
		"n = (select n from TWIN where <condition>)",
	},
	"beyond": {"n > 500.5", "n < -0.5", "-n > 0", "day > timestamp '2030-01-01 12:00:00'", "<condition>"},
	"statement": {
		"select * from TWIN t where <condition>",
		"select * from TWIN t where <condition> and <condition>",
		"select <number> from TWIN t limit <small>",
		"select n, zip from TWIN t where <condition> limit 2 offset 1",
		"select n from TWIN t order by <number> desc, n limit 3",
		"select count(*), min(n), max(age), max(zip), min(day) from TWIN",
		"select zip, sum(<number>) from TWIN t where <condition> group by zip",
		"select n, sum(<number>) over (partition by zip order by n) from TWIN t where <condition>",
		"select n from TWIN t qualify row_number() over (order by <number>, n) < 4",
		"select i from range(-1, <small>) r(i) join TWIN t on <number> = i where <condition>",
		"select i, n from range(40) r(i) left join TWIN t on n = i where <condition>",
		"select n, k from TWIN t join (select <number> as k from TWIN t where <condition>) on n = k",
		// These fail unless the planner can tell that no row meets the condition.
		"select count(failed) from TWIN t, (select error('seen')::text as failed) where <beyond>",
		"select count(*) from TWIN t join (select (i || 'x')::integer as k from range(2) r(i)) on n = k where <beyond>",
	},
}

var placeholder = regexp.MustCompile(`<[a-z]+>`)

func (g generator) expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(kind string) string {
		return g.expand(g.pick(grammar[strings.Trim(kind, "<>")]...))
	})
}

// outcome returns the sorted rows of a statement over one of the twins, or its error.
func (l lake) outcome(statement, twin string) (text string, failed bool) {
	rows, err := l.query("sue", strings.ReplaceAll(statement, "TWIN", twin))
	if err != nil {
		return strings.ReplaceAll(err.Error(), twin, "TWIN"), true
	}
	slices.Sort(rows)
	return strings.Join(rows, "; "), false
}

// The twins differ in their hidden rows, of which the left has none, and in the values beneath their masks.
// They are compared as they grow, since DuckDB plans by the statistics of a single file, and not by those of several.
func TestWhatIsHiddenChangesNoResultAndNoError(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(15, 1))}
	l := lake{projecttest.New(t, twins)}
	l.useWorkers()
	for i := range filesPerTwin {
		l.WriteFile(fmt.Sprintf("left/%d.csv", i), g.file(i, 0))
		l.WriteFile(fmt.Sprintf("right/%d.csv", i), g.file(i, 3))
		l.MustRun()
		l.compareTwins(g)
	}
}

func (l lake) compareTwins(g generator) {
	var withRows, failures int
	for range statementsPerFile {
		statement := g.expand("<statement>")
		left, failed := l.outcome(statement, "delivery.left_twin")
		if right, _ := l.outcome(statement, "delivery.right_twin"); left != right {
			l.T.Errorf("%s\n left: %s\nright: %s", statement, left, right)
		}
		if failed {
			failures++
		} else if left != "" {
			withRows++
		}
	}
	if withRows < statementsPerFile/4 || failures < statementsPerFile/20 {
		l.T.Errorf("of %d statements, only %d gave rows and %d failed", statementsPerFile, withRows, failures)
	}
}

// Skipping a file may hide no row that the reader's condition admits.
func TestConditionsAndLimitsLoseNoVisibleRow(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(15, 2))}
	l := lake{projecttest.New(t, twins)}
	l.WriteFile("left/0.csv", g.file(0, 0))
	for i := range filesPerTwin {
		l.WriteFile(fmt.Sprintf("right/%d.csv", i), g.file(i, 3))
		l.MustRun()
	}
	for condition, want := range map[string]string{
		"n = 17":                         "1",
		"n in (1, 30) and digits >= '2'": "1",
		"n > 33.5":                       "2",
		"day between '2024-01-27' and date '2024-01-28'": "2",
		"zip = '10***'":  "12",
		"secret = '***'": "36",
		"age = 30":       "9",
	} {
		l.wantSeen("sue", "select count(*) from delivery.right_twin where "+condition, want)
	}
	l.wantSeen("sue", "select n from delivery.right_twin limit 2 offset 29", "29; 30")
}
