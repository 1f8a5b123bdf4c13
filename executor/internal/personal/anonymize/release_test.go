package anonymize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func release(block, columns, rows string) step {
	return step{block: block, query: "from (values " + rows + ") t(" + columns + ")", release: true}
}

func TestGroupsOfTooFewSubjectsAreWithheld(t *testing.T) {
	o := release("k: 2, columns: {zip: {prefix: 1}}", "id, zip",
		"(1,'70'), (2,'71'), (3,NULL), (4,NULL), (5,'80'), (5,'81'), (6,'90'), (NULL,'91')",
	).want(t, `"7*"`, `"7*"`, "null", "null")
	if m := o.measured; m.Rows != 4 || m.InputRows != 8 || m.WithheldRows != 4 || m.SmallestGroup != 2 {
		t.Errorf("measured %d rows and %+v", m.Rows, *m.Anonymity)
	}
}

func TestGroupsAreFormedByAllQuasiColumnsAsStored(t *testing.T) {
	release("k: 2", "id, zip, age, shop", "(1,'a',30,'x'), (2,'a',30,'y'), (3,'a',40,'x'), (4,'b',40,'x')").want(
		t,
		`"a",30,"x"`,
		`"a",30,"y"`,
	)
	release("k: 3", "id, shop", "(1,'x'), (2,'y')").want(t)
	step{
		block:   "k: 2",
		query:   "select id, zip collate nocase as zip from (values (1,'a'), (2,'A')) t(id, zip)",
		release: true,
	}.want(t)
}

func TestGroupsThatAreTooAlikeAreWithheld(t *testing.T) {
	const rows = `(1,'diverse','flu'), (2,'diverse','gout'), (3,'alike','flu'), (4,'alike','flu'),
		(5,'unknown','flu'), (6,'unknown',NULL),
		(7,'one has all','flu'), (7,'one has all','gout'), (8,'one has all',NULL)`
	release("k: 2", "id, zip, illness", rows).want(t, `"diverse","flu"`, `"diverse","gout"`)
	release("k: 2, l: 3", "id, zip, illness", rows).want(t)
	release("k: 2, columns: {illness: redact}", "id, illness", "(1,'flu'), (2,'flu')").want(t, `"***"`, `"***"`)
	// Diversity is that of the released values.
	release("k: 2, columns: {pay: {bucket: 10}}", "id, pay", "(1,11), (2,12)").want(t)
}

func TestWhatIsReleasedPassesTheMeasurement(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var rows []string
	for range 600 {
		rows = append(
			rows,
			fmt.Sprintf(
				"(nullif(%d, 0), nullif(%d, 0), nullif(%d, 0))",
				random.IntN(9),
				random.IntN(100),
				random.IntN(5),
			),
		)
	}
	for _, l := range []int64{2, 3, 4} {
		o, err := release(fmt.Sprint("k: 3, l: ", l), "id, zip, illness", strings.Join(rows, ", ")).try(t)
		must(t, err)
		if m := o.measured; m.Rows == 0 || m.WithheldRows == 0 || int(m.Rows) != len(o.rows) || m.SmallestGroup < 3 ||
			m.Diversity["illness"] < l {
			t.Errorf("l = %d: %d rows, measured as %d and %+v", l, len(o.rows), m.Rows, *m.Anonymity)
		}
	}
}

// Group n has n subjects with three rows each, so near any k some hashes collide, and some groups have only the rows.
func TestExactlyTheGroupsWithKSubjectsPass(t *testing.T) {
	const query = "select if(copy < 3, 100 * zip + who, null) as id, zip, if(who > 0, 1, null) as pay from range(1, " +
		"51) z(zip), range(50) w(who), range(4) c(copy) where who < zip"
	for _, k := range []int64{2, 9, 20, maxEstimatedK, maxEstimatedK + 1} {
		for _, block := range []string{"columns: {pay: drop}", "aggregate: {by: [zip], measures: {total: sum(pay)}}"} {
			o, err := step{block: fmt.Sprint("k: ", k, ", ", block), query: query, release: true}.try(t)
			must(t, err)
			if m := o.measured; m.SmallestGroup != k || m.Groups != 51-k || m.WithheldRows != 2*k*(k-1) ||
				m.ThinCells["total"] != 0 {
				t.Errorf("k = %d with %s: %+v", k, block, *m.Anonymity)
			}
			blank := slices.DeleteFunc(o.rows, func(row string) bool { return !strings.HasSuffix(row, "null") })
			if strings.Contains(block, "total") && len(blank) != 1 {
				t.Errorf("k = %d: the cells %s are blank, want only that of k subjects", k, blank)
			}
		}
	}
}

func TestAReleaseLiftsRestrictions(t *testing.T) {
	o := release(
		"k: 1, l: 1, columns: {id: pseudonymize, email: redact}",
		"id, email, zip, illness, shop",
		"(1,'a@b','70','flu','x')",
	).
		want(t, pseudonym("raw.t", "1")+`,"***","70","flu","x"`)
	var got []string
	for _, c := range o.output.Columns {
		got = append(got, fmt.Sprint(c.Name, c.Classes))
	}
	if want := "id[pseudonym] email[anonymized] zip[anonymized] illness[anonymized] shop[public]"; strings.Join(
		got,
		" ",
	) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAReleaseDoesNotKeepTheOrderOfRows(t *testing.T) {
	o, err := step{query: "select range as id, 1000 + range as n from range(200) order by 1", release: true}.try(t)
	must(t, err)
	if len(o.rows) != 200 || slices.IsSorted(o.rows) {
		t.Errorf("got %s, want 200 shuffled rows", o.rows)
	}
}

func TestEveryMeasure(t *testing.T) {
	const rows = "(1,10), (1,20), (2,30), (3,100), (4,NULL)"
	release(`k: 2, aggregate: {measures: {a: count(*), b: count(n), c: count(distinct id), d: sum(n), e: avg(n),
		f: median(n), g: "quantile(n, 0.25)", h: min(n), i: max(n)}}`, "id, n", rows).
		want(t, "5,4,4,160,40,25,17.5,10,100")
	release("k: 5, aggregate: {measures: {a: count(*)}}", "id, n", rows).want(t)
}

func TestAggregatesWithholdSmallGroupsAndBlankThinCells(t *testing.T) {
	s := release(
		"k: 2, columns: {zip: {prefix: 1}}, aggregate: {by: [zip], measures: {total: sum(pay), known: "+
			"count(pay), items: sum(n)}}",
		"id, zip, pay, n",
		"(1,'70',5,1), (2,'71',5,1), (3,'80',5,1), (3,'80',6,1), (4,'81',NULL,NULL), (5,'90',5,1), (5,'90',5,1)",
	)
	o := s.want(t, `"7*",10,2,2`, `"8*",null,null,2`)
	if m := o.measured; m.WithheldRows != 2 || m.ThinCells["total"] != 0 ||
		!slices.Equal(o.output.ColumnNames(), []string{"zip", "total", "known", "items"}) {
		t.Errorf("got %v, measured as %+v", o.output.ColumnNames(), *m.Anonymity)
	}
	s.release = false
	s.want(t, `"7*",10,2,2`, `"8*",11,2,2`, `"9*",10,2,2`)
}
