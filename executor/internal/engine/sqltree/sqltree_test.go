package sqltree_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPlanner(t *testing.T) *engine.Planner {
	t.Helper()
	planner := must(engine.NewPlanner(t.Context()))
	t.Cleanup(func() { _ = planner.Close() })
	return planner
}

func TestInliningKeepsAQuerysResult(t *testing.T) {
	planner := newPlanner(t)
	resultOf := func(sql string) string {
		text, _, err := planner.Text(t.Context(), "(SELECT list(r)::VARCHAR FROM ("+sql+") r)")
		return must(text, err)
	}
	for _, sql := range []string{
		"with a as (select 1 as x), b as (select x + 1 as x from a) select a.x, c.x as y from a, b c",
		"with a(y) as (select 1 as x, 2 as z) select y, z from A",
		"with a(y) as (select 1, 2) select * from a t(p, q)",
		"with a as (select 1 as x) from (with a as (select x + 1 as x from a) from a) union all from a",
		"with a as (select 1 as x) select (with b as (select x + n as y from a) from b) as y from range(2) t(n) order by 1",
		"with recursive s as (select 2 as n), a(n) as (from s union all select n + 1 from a where n < 4) from a",
		"with a as (select 9 as n) from (with recursive a(n) as (from a union all select n + 1 from a where n < 10) from a)",
	} {
		tree := must(planner.Tree(t.Context(), sql))
		if err := sqltree.InlineCTEs(tree); err != nil {
			t.Fatal(err)
		}
		inlined := must(planner.SQL(t.Context(), tree))
		hasPlainCTE := strings.Count(inlined, "WITH") > strings.Count(inlined, "WITH RECURSIVE")
		if got, want := resultOf(inlined), resultOf(sql); got != want || hasPlainCTE {
			t.Errorf("%s\nbecomes %s\ngot %s, want %s", sql, inlined, got, want)
		}
	}
}

func TestInliningIsBounded(t *testing.T) {
	sql := "with t0 as (select 1 as x)"
	for i := range 40 {
		sql += fmt.Sprintf(", t%d as (from t%d union all from t%[2]d)", i+1, i)
	}
	tree := must(newPlanner(t).Tree(t.Context(), sql+" from t40"))
	if err := sqltree.InlineCTEs(tree); !errors.Is(err, sqltree.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestEqualIgnoresOnlySpelling(t *testing.T) {
	planner := newPlanner(t)
	for selected, want := range map[string]bool{
		"LEFT(p.zip, 2) as a, left(ZIP,2)": true,
		"left(p.zip, 2), left(q.zip, 2)":   false,
		"left(zip, 2), left(zip, 3)":       false,
		"x = 'a', x = 'A'":                 false,
		"x::int, try_cast(x as int)":       false,
		"{a: x}, {b: x}":                   false,
		"count(x), count(distinct x)":      false,
		"sum(x), sum(x) filter (where y)":  false,
	} {
		pair := must(planner.Tree(t.Context(), "select "+selected)).Selected()
		if got := sqltree.Equal(pair[0], pair[1], sqltree.SameEnd); got != want {
			t.Errorf("%s: got %t", selected, got)
		}
	}
}

func TestAllOfDuckDBsAggregatesAreKnown(t *testing.T) {
	const namesSQL = `(WITH RECURSIVE known(name) AS (
			SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'
			UNION SELECT function_name FROM duckdb_functions(), known
			WHERE function_type = 'macro' AND regexp_matches(macro_definition, '\b' || name || '"?\('))
		SELECT string_agg(name, ' ' ORDER BY name) FROM known)`
	names, _, err := newPlanner(t).Text(t.Context(), namesSQL)
	if got := strings.Join(slices.Sorted(slices.Values(sqltree.AggregateFunctions)), " "); got != must(names, err) {
		t.Errorf("the list has\n%s\nand DuckDB\n%s", got, names)
	}
}
