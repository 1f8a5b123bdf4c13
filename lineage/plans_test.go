package lineage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/lineage"
)

func TestUnknownPlansAreRefused(t *testing.T) {
	projection := func(expression string) string {
		return `{"type": "LOGICAL_PROJECTION", "children": [{"type": "LOGICAL_DUMMY_SCAN"}], "expressions": [` +
			expression + `]}`
	}
	const children = `"children": [{"type": "LOGICAL_DUMMY_SCAN"}, {"type": "LOGICAL_DUMMY_SCAN"}]`
	for want, plans := range map[string]string{
		"has 0 plans":               ``,
		"has 2 plans":               `{}, {}`,
		"the operator TELEPORT":     `{"type": "LOGICAL_TELEPORT"}`,
		"the expression BOUND_WISH": projection(`{"expression_class": "BOUND_WISH"}`),
		"leads nowhere":             projection(`{"expression_class": "BOUND_REF", "index": 7}`),
		"USING KEY":                 `{"type": "LOGICAL_RECURSIVE_CTE", "key_targets": [{}]}`,
		"an unknown CTE":            `{"type": "LOGICAL_CTE_REF", "cte_index": 1}`,
		"the join type SIDEWAYS":    `{"type": "LOGICAL_ANY_JOIN", "join_type": "SIDEWAYS", ` + children + `}`,
		"unknown kind of condition": `{"type": "LOGICAL_ANY_JOIN", ` +
			`"unless": {"expression_class": "BOUND_CONSTANT"}, ` + children + `}`,
	} {
		t.Run(want, func(t *testing.T) {
			_, err := lineage.Trace([]byte(`{"plans": [`+plans+`]}`), nil)
			wantRefusal(t, err, want)
		})
	}
}

func TestTableThatIsNoInputIsRefused(t *testing.T) {
	shop := newShop(t)
	delete(shop.tables, "raw.people")
	_, err := shop.trace(t, "select city from raw.places where zip in (select zip from raw.people)")
	wantRefusal(t, err, "raw.people, which is not a table of the lake")
}

func TestQueryThatDoublesWithEachCTEIsRefused(t *testing.T) {
	ctes := []string{"c0 as (select 1 as v)"}
	for i := range 20 {
		ctes = append(ctes, fmt.Sprintf("c%d as materialized (from c%d union all from c%[2]d)", i+1, i))
	}
	_, err := newLake(t).trace(t, "with "+strings.Join(ctes, ", ")+" from c20")
	wantRefusal(t, err, "too large to trace")
}
