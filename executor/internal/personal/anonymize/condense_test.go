package anonymize

import (
	"reflect"
	"testing"
)

func TestCondensingChangesNoValueAndNoFigure(t *testing.T) {
	// Some groups are too small, some people are in several, and some subjects, keys and values are NULL.
	const query = `select nullif(i % 53, 0) as id, nullif(10 + i % 53 + i // 390, 11)::varchar as zip,
		['web', 'Web', NULL][1 + i % 3] collate nocase as shop, nullif(i % 11, 0) as n, (i / 8)::decimal(9, 2) as price
		from range(400) t(i)`
	const measures = "measures: {a: count(*), b: count(n), c: sum(n), d: sum(price), e: min(shop), f: max(price)}"
	for _, block := range []string{
		"k: 9, columns: {zip: {prefix: 1}}, aggregate: {by: [zip, shop], " + measures + "}",
		"k: 33, aggregate: {by: [shop], " + measures + "}",
		"k: 2, aggregate: {" + measures + "}",
		"k: 12, columns: {zip: {prefix: auto}}, aggregate: {by: [zip], " + measures + "}",
	} {
		condensed := step{block: block, query: query, release: true}
		// A subject that is a float keeps the rows as they are.
		whole := step{block: block, query: "select * replace (id::double as id) from (" + query + ")", release: true}
		for s, want := range map[step]bool{condensed: true, whole: false} {
			plan, err := s.bind(t)
			must(t, err)
			if plan.condenses() != want {
				t.Fatalf("%s: condenses() is not %t", block, want)
			}
		}
		want, err := whole.try(t)
		must(t, err)
		got := condensed.want(t, want.rows...)
		if len(got.rows) == 0 || !reflect.DeepEqual(got.measured, want.measured) ||
			!reflect.DeepEqual(got.report, want.report) {
			t.Errorf("%s:\n got %+v\nwant %+v", block, *got.report, *want.report)
		}
	}
}

func TestACondensedAggregateCountsTheRowsThatItsHierarchyLacks(t *testing.T) {
	s := release(
		"k: 1, columns: {zip: {hierarchy: levels.csv, level: 1}}, aggregate: {by: [zip], measures: {a: count(*)}}",
		"id, zip",
		"(1,'70'), (2,'80'), (2,'80'), (2,'80')",
	)
	s.hierarchy = "70,south\n"
	s.wantRefusal(t, "3 rows have a value of zip")
}
