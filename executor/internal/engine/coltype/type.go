// Package coltype parses DuckDB's column types, and maps them to and from the types of an Iceberg table.
package coltype

import (
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// The kinds of type that have parts.
const (
	Decimal = "DECIMAL"
	List    = "LIST"
	Array   = "ARRAY"
	Map     = "MAP"
	Struct  = "STRUCT"
	Tuple   = "TUPLE"
	Union   = "UNION"
)

// Type is a DuckDB type as a tree. It leaves out what no stored type has: an enum's values, a collation.
type Type struct {
	Kind             string // DuckDB's name, without arguments
	Precision, Scale int    // of a decimal
	Length           int    // of an array
	// Fields holds a struct's, tuple's or union's members, a map's key and value, or a list's or array's element.
	Fields []Field
}

// Field is a part of a nested type.
type Field struct {
	Name string
	Type Type
	bare bool // DuckDB wrote the name without quotes
}

// String spells the type as DuckDB does.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case List:
		return t.Fields[0].Type.String() + "[]"
	case Array:
		return fmt.Sprintf("%s[%d]", t.Fields[0].Type, t.Length)
	}
	if len(t.Fields) == 0 {
		return t.Kind
	}
	parts := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		switch {
		case t.Kind == Map || t.Kind == Tuple:
		case field.bare:
			parts[i] = field.Name + " "
		default:
			parts[i] = sqltext.Name(field.Name) + " "
		}
		parts[i] += field.Type.String()
	}
	return t.Kind + "(" + strings.Join(parts, ", ") + ")"
}

// Nested reports whether a value of the type can hold several values. A type that cannot be parsed counts as nested.
func Nested(duckType string) bool {
	t, err := Parse(duckType)
	return err != nil || len(t.Fields) > 0 || t.Kind == Struct || t.Kind == Tuple || t.Kind == "VARIANT"
}
