package anonymize

import (
	"fmt"
	"strings"
	"testing"
)

func jobs(hierarchy string, level int) step {
	return step{
		block: fmt.Sprintf("columns: {job: {hierarchy: levels.csv, level: %d}}", level), hierarchy: hierarchy,
		query: "select unnest(['nurse', 'baker', NULL]) as job",
	}
}

func TestHierarchyLevels(t *testing.T) {
	const file = "nurse,care,*\nbaker,\"cook's, baker's\",*\nnurse,care,*\n"
	jobs(file, 0).want(t, `"nurse"`, `"baker"`, "null")
	jobs(file, 1).want(t, `"care"`, `"cook's, baker's"`, "null")
	jobs(file, 2).want(t, `"*"`, `"*"`, "null")
}

func TestHierarchyDialects(t *testing.T) {
	for _, file := range []string{"\uFEFFnurse;a,b\r\n\r\n;\r\nbaker;c\r\n", "nurse\ta,b\nbaker\tc"} {
		jobs(file, 1).want(t, `"a,b"`, `"c"`, "null")
	}
}

func TestALongHierarchyOfNumbers(t *testing.T) {
	var file strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&file, "%d,%dk\n", i, i/1000)
	}
	s := jobs(file.String(), 1)
	s.query = "select unnest([0, 1000, 2499]) as job"
	s.want(t, `"0k"`, `"1k"`, `"2k"`)
}

func TestBadHierarchies(t *testing.T) {
	for file, want := range map[string]string{
		"":                        "is empty",
		"nurse,care\nbaker\n":     "levels.csv:2 has the levels 0 to 0",
		"nurse,care\nnurse,art\n": "levels.csv:2 generalizes a value differently",
		"b\xe4cker,food\n":        "not UTF-8",
		"nurse,care\nBaker,food":  "1 rows have a value of job that the hierarchy levels.csv does not list",
	} {
		if message := jobs(file, 1).wantRefusal(t, want); strings.Contains(message, "baker") {
			t.Errorf("the error quotes a value: %s", message)
		}
	}
}
