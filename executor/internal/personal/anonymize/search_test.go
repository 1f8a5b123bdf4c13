package anonymize

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

func (o outcome) wantLevels(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(o.report.Techniques); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachTechniqueFindsItsLevel(t *testing.T) {
	for _, c := range []struct{ technique, values, level, first, second string }{
		{"prefix: auto", "'70173', '70190', '70211', '70299'", "prefix: 3", `"701**"`, `"702**"`},
		{"prefix: auto", "'70173', '70173', NULL, NULL", "prefix: 5", `"70173"`, "null"},
		{"prefix: auto", "'a', 'b', 'cc', 'dd'", "prefix: 0", `"*"`, `"**"`},
		{"bucket: auto", "31, 39, 41, 48", "bucket: 10", `"30-39"`, `"40-49"`},
		{"bucket: auto", "0.11, 0.14, -0.16, -0.19", "bucket: 0.05", `"0.10-<0.15"`, `"-0.20-<-0.15"`},
		{"bucket: auto", "1.5e0, 1.9e0, 'inf', 'inf'", "bucket: 0.5", `"1.5-<2.0"`, `"inf"`},
		{
			"truncate: auto",
			"DATE '2024-01-02', '2024-01-30', '2024-02-06', '2024-02-28'",
			"truncate: month",
			`"2024-01-01"`,
			`"2024-02-01"`,
		},
		{
			"truncate: auto",
			"DATE '1981-01-02', '1989-01-30', '1992-02-06', '1998-02-28'",
			"truncate: 10 years",
			`"1980-01-01"`,
			`"1990-01-01"`,
		},
		{"truncate: auto", "TIME '10:01', '10:59', '11:01', '11:59'", "truncate: hour", `"10:00:00"`, `"11:00:00"`},
		{
			"truncate: auto",
			"TIMESTAMP '2024-01-01 01:00', '2024-01-01 23:00', NULL, NULL",
			"truncate: day",
			`"2024-01-01T00:00:00"`,
			"null",
		},
		{"hierarchy: levels.csv, level: auto", "'a', 'b', 'c', 'c'", "level: 1", `"ab"`, `"cd"`},
	} {
		step{
			block:     "k: 2, max_suppression: 0, columns: {zip: {" + c.technique + "}}",
			release:   true,
			hierarchy: "a,ab,*\nb,ab,*\nc,cd,*\nd,cd,*",
			query:     "select unnest(range(4)) as id, unnest([" + c.values + "]) as zip",
		}.want(t, c.first, c.first, c.second, c.second).wantLevels(t, "["+c.level+"]")
	}
}

func TestTheSearchCountsSubjectsAndHeedsL(t *testing.T) {
	const block = "k: 2, max_suppression: 0, columns: {zip: {prefix: auto}}"
	release(block, "id, zip", "(1,'70'), (1,'70'), (2,'71'), (2,'71')").want(t, `"7*"`, `"7*"`, `"7*"`, `"7*"`)
	release(block, "id, zip, illness", "(1,'70','a'), (2,'70','a'), (3,'71','a'), (4,'71','b')").want(
		t,
		`"7*","a"`,
		`"7*","a"`,
		`"7*","a"`,
		`"7*","b"`,
	)
	release(
		block+", aggregate: {by: [zip], measures: {n: count(illness)}}",
		"id, zip, illness",
		"(1,'70','a'), (2,'70','a'), (3,'71','a'), (4,'71','b')",
	).want(
		t,
		`"70",2`,
		`"71",2`,
	)
	release(
		"k: 2, max_suppression: 0, columns: {zip: {prefix: auto}}, aggregate: {by: [zip], small_groups: "+
			"other, measures: {n: count(*)}}",
		"id, zip",
		"(1,'70'), (2,'70'), (3,'71'), (4,'82')",
	).want(t, `"70",2,false`, "null,2,true")
}

func TestWithNoLevelsThatFitTheCoarsestAreMeasured(t *testing.T) {
	s := release("columns: {zip: {prefix: auto}, age: {bucket: auto}}", "id, zip, age", "(1,'70',30), (2,'71',30)")
	o := s.want(t)
	if o.measured.WithheldRows != 2 || !strings.Contains(o.hints[0], "no combination") ||
		!strings.Contains(o.hints[0], "zip {prefix: 0}, age {bucket: 100}") {
		t.Errorf("got %+v and %s", o.measured.Anonymity, o.hints)
	}
	s.query += " where false"
	s.want(t)
}

func TestWhereAutoIsRefused(t *testing.T) {
	s := release("columns: {shop: {prefix: auto}}", "id, zip, shop", "(1,'70','x')")
	s.wantRefusal(t, "it forms no groups")
	s.block, s.release = "columns: {zip: {prefix: auto}}", false
	s.wantRefusal(t, "a protected target")
	s.block, s.release = "columns: {zip: {hierarchy: levels.csv, level: auto}}", true
	for file, want := range map[string]string{
		"70,7,*\n80,*":   "needs the same on each",
		"70,7,*\n70,7,?": "differently",
		"80,8,*":         "1 rows have a value of zip",
	} {
		s.hierarchy = file
		s.wantRefusal(t, want)
	}
}

// The search and the SQL that makes the release must agree on what is withheld and lost.
func TestNoFixedLevelsBeatTheSearch(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 3))
		var rows []string
		for range 150 {
			rows = append(
				rows,
				fmt.Sprintf(
					"(nullif(%d, 0), nullif('%d%d', '00'), %d, nullif(%d, 0))",
					random.IntN(40),
					random.IntN(3),
					random.IntN(4),
					random.IntN(4),
					random.IntN(60),
				),
			)
		}
		run := func(prefix, level any) *catalog.Release {
			s := release(
				fmt.Sprintf(
					"k: 4, l: %d, max_suppression: 0.2, columns: {zip: {prefix: %v}, age: {hierarchy: "+
						"levels.csv, level: %v}, pay: {bucket: 10}}",
					2+seed%3,
					prefix,
					level,
				),
				"id, zip, age, pay",
				strings.Join(rows, ", "),
			)
			s.hierarchy = "0,a,*\n1,a,*\n2,b,*\n3,b,*\n4,b,*"
			o, err := s.try(t)
			must(t, err)
			return o.report
		}
		found := run("auto", "auto")
		if found.WithheldRows > 30 {
			t.Errorf("seed %d: the search withholds too much: %+v", seed, found)
		}
		for i := range 6 {
			if fixed := run(1+i/3, i%3); fixed.WithheldRows <= 30 && fixed.Loss < found.Loss-1e-9 {
				t.Errorf("seed %d: the search found %+v, and there is %+v", seed, found, fixed)
			}
		}
	}
}
