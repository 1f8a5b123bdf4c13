package engine

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
)

// tableFunctions make rows from their arguments alone.
var tableFunctions = []string{"generate_series", "json_each", "json_tree", "range", "repeat", "repeat_row", "unnest"}

// refusedFunctions read or change the engine's state, or wrap a function that does. A test checks this list against the
// functions that DuckDB has.
var refusedFunctions = []string{
	"stats", "vector_type", "index_key",
	"getvariable", "in_search_path", "txid_current", "get_block_size",
	"current_setting", "current_query", "current_query_id", "current_connection_id", "current_transaction_id",
	"current_database", "current_catalog", "current_schema", "current_schemas",
	"setseed", "nextval", "currval", "setval", "write_log", "parse_duckdb_log_message", "sleep_ms",
	"json_deserialize_sql", "finalize", "combine", "combine_aggr", "to_aggregate_state",
	"format_type", "format_pg_type", "map_to_pg_oid", "col_description", "obj_description", "shobj_description",
}

var refusedPrefixes = []string{"sluice_", "__", "pg_", "duckdb_", "json_serialize_", "has_", "inet_"}

func checkFunction(name string) error {
	name = foldName(name)
	if slices.Contains(refusedFunctions, name) ||
		slices.ContainsFunc(refusedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return fault.Invalidf(
			"the function %s() is not allowed: it reads or changes the engine's own state, "+
				"which lineage cannot follow; compute the value from the tables' columns",
			name,
		)
	}
	return nil
}

func checkTableFunction(call node) error {
	if name := foldName(call.text("function_name")); !slices.Contains(tableFunctions, name) {
		return fault.Invalidf(
			"the table function %s() is not allowed: lineage cannot follow what it reads; "+
				"read tables as zone.table and load files as sources (allowed are %s)",
			name,
			strings.Join(tableFunctions, ", "),
		)
	}
	return nil
}
