package engine

import (
	"strings"
	"testing"
)

func TestAScratchQueryMayCallOnlyHarmlessTableFunctions(t *testing.T) {
	planner, err := NewPlanner(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	for sql, isAllowed := range map[string]bool{
		"from any_table, range(3), pg_get_keywords(), _pg_expandarray([1])": true,
		"from duckdb_settings()":                                 false,
		"with a as (from enable_logging()) select 1":             false,
		"select (select 1 from query('select 1')) from range(1)": false,
		"from pg_get_keywords((from duckdb_tables()))":           false,
	} {
		_, err := planner.ParseScratch(t.Context(), sql)
		isRefused := err != nil && strings.Contains(err.Error(), "is not allowed")
		if isAllowed && err != nil || !isAllowed && !isRefused {
			t.Errorf("%s gave %v", sql, err)
		}
	}
}
