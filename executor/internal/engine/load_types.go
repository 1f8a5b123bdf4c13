package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// appendable replaces the types that the driver cannot append every value of:
// a map by the list of its entries, a date by its days, and a time or timestamp by its microseconds.
func appendable(t coltype.Type) coltype.Type {
	if strings.HasPrefix(t.Kind, "TIME") || t.Kind == "DATE" {
		return coltype.Type{Kind: "BIGINT"}
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = appendable(field.Type)
	}
	if t.Kind == coltype.Map {
		return coltype.Type{Kind: coltype.List, Fields: []coltype.Field{{Type: entryType(t)}}}
	}
	return t
}

func entryType(mapType coltype.Type) coltype.Type {
	return coltype.Type{Kind: coltype.Struct, Fields: mapType.Fields}
}

// restore returns SQL that makes a value of type t from one of type appendable(t).
func restore(expr string, t coltype.Type, depth int) string {
	each := func(element coltype.Type) string {
		item := fmt.Sprintf("sluice_item_%d", depth)
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", expr, item, restore(item, element, depth+1))
	}
	switch t.Kind {
	case "DATE":
		return fmt.Sprintf(
			"CASE %[1]s WHEN %[2]d THEN 'infinity' WHEN -%[2]d THEN '-infinity' ELSE DATE '1970-01-01' + CAST(%[1]s "+
				"AS INTEGER) END",
			expr,
			math.MaxInt32,
		)
	case "TIME":
		return fmt.Sprintf(
			"CASE %[1]s WHEN 86400000000 THEN TIME '24:00:00' ELSE CAST(make_timestamp(%[1]s) AS TIME) END",
			expr,
		)
	case "TIMESTAMP", "TIMESTAMP WITH TIME ZONE":
		const infinity = math.MaxInt64
		construct := "make_timestamp"
		if t.Kind != "TIMESTAMP" {
			construct = "make_timestamptz"
		}
		return fmt.Sprintf(
			"CASE %[1]s WHEN %[2]d THEN 'infinity' WHEN -%[2]d THEN '-infinity' ELSE %[3]s(%[1]s) END",
			expr,
			infinity,
			construct,
		)
	case coltype.Map:
		return "map_from_entries(" + each(entryType(t)) + ")"
	case coltype.List:
		return each(t.Fields[0].Type)
	case coltype.Struct:
		members := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			member := fmt.Sprintf("struct_extract_at(%s, %d)", expr, i+1)
			members[i] = sqltext.Name(field.Name) + ": " + restore(member, field.Type, depth)
		}
		return "CASE WHEN " + expr + " IS NOT NULL THEN {" + strings.Join(members, ", ") + "} END"
	}
	return expr
}
