package anonymize

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

// illnesses gives each letter of each group a person with that illness. A group's zip is its index.
func illnesses(groups ...string) string {
	var rows []string
	for zip, letters := range groups {
		for _, letter := range letters {
			rows = append(rows, fmt.Sprintf("(%d, '%d', '%c')", len(rows), zip, letter))
		}
	}
	return strings.Join(rows, ", ")
}

func TestDistantGroupsAreWithheldUntilTheRestIsClose(t *testing.T) {
	for _, c := range []struct {
		name     string
		limit    float64
		groups   []string
		withheld int64
		distance float64
	}{
		{"exactly t", 0.25, []string{"aaab", "abbb"}, 0, 0.25},
		{"one far group", 0.2, []string{"aabb", "aabb", "aabb", "aaab" + "aaaa"}, 8, 0},
		// The first group is 0.19 from all rows, and 0.21 from those that are left without the last.
		{"one that is far only from the rest", 0.2, []string{"aaab", "aaaaaabbbbbb", "aabbab", "aaaaaaab"}, 12, 0},
		{"all", 0.2, []string{"aaab", "abbb"}, 8, 0},
	} {
		block := fmt.Sprintf("k: 2, t: %v, max_suppression: 0", c.limit)
		o, err := release(block, "id, zip, illness", illnesses(c.groups...)).try(t)
		must(t, err)
		if r := o.report; r.WithheldRows != c.withheld || r.T["illness"] != c.distance || r.RequiredT != c.limit {
			t.Errorf("%s: got %+v", c.name, r)
		}
		if c.withheld > 0 && !strings.HasPrefix(o.hints[0], fmt.Sprint(c.withheld, " of the withheld rows")) {
			t.Errorf("%s: got the hints %s", c.name, o.hints)
		}
	}
}

func TestOnlyNumbersDatesAndTimesAreOrdered(t *testing.T) {
	// The groups take turns along the values, so they are close in order, and have no value in common.
	for _, c := range []struct {
		value, technique string
		rows             int
	}{
		{"n", "", 10},
		{"n / 4", "", 10},
		{"n::decimal(9, 2)", "{round: 0}", 10},
		{"date '2020-01-01' + n::int", "", 10},
		{"time '10:00' + to_hours(n)", "", 10},
		{"to_timestamp(n)", "", 10},
		{"n::varchar", "", 0},
		{"n", "{bucket: 1}", 0},
		{"n", "pseudonymize", 0},
	} {
		s := step{block: "t: 0.2", release: true}
		s.query = "select n as id, n % 2 as zip, " + c.value + " as pay from range(10) t(n)"
		if c.technique != "" {
			s.block += ", columns: {pay: " + c.technique + "}"
		}
		o, err := s.try(t)
		must(t, err)
		if len(o.rows) != c.rows || c.rows > 0 && o.report.T["pay"] != 0.055555556 {
			t.Errorf("%s %s: got %+v", c.value, c.technique, o.report)
		}
	}
}

func TestWhereTIsRefused(t *testing.T) {
	s := release("t: 0.2", "id, zip", "(1,'70')")
	s.wantRefusal(t, "no sensitive column is released")
	s = release("t: 0.2, columns: {illness: redact}", "id, zip, illness", "(1,'70','a')")
	s.wantRefusal(t, "no sensitive column is released")
	s.block, s.release = "t: 0.2", false
	s.wantRefusal(t, "on their way into an open area")
}

func TestNoFixedLevelsBeatTheSearchUnderT(t *testing.T) {
	for seed := range uint64(3) {
		var rows []string
		for _, v := range randomVisits(rand.New(rand.NewPCG(seed, 7))) {
			rows = append(rows, fmt.Sprintf("(%d, '%s', %d, nullif(%d, 3))", v.id, v.zip, v.age, v.pay))
		}
		run := func(prefix, width any) *catalog.Release {
			block := fmt.Sprintf("t: 0.17, max_suppression: 0.3, columns: {zip: {prefix: %v}, age: {bucket: %v}}",
				prefix, width)
			o, err := release(block, "id, zip, age, pay", strings.Join(rows, ", ")).try(t)
			must(t, err)
			if o.report.T["pay"] > 0.17 {
				t.Errorf("seed %d: %s gives %+v", seed, block, o.report)
			}
			return o.report
		}
		found := run("auto", "auto")
		if found.WithheldRows > 75 {
			t.Errorf("seed %d: the search withholds too much: %+v", seed, found)
		}
		for i := range 9 {
			fixed := run(1+i/3, []int{10, 20, 50}[i%3])
			if fixed.WithheldRows <= 75 && fixed.Loss < found.Loss-1e-9 {
				t.Errorf("seed %d: the search found %+v, and there is %+v", seed, found, fixed)
			}
		}
	}
}
