package coltype

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/internal/fault"
)

// storedAs holds the types that Iceberg lacks, but whose values another type keeps.
var storedAs = map[string]Type{
	"TINYINT":      {Kind: "INTEGER"},
	"SMALLINT":     {Kind: "INTEGER"},
	"UTINYINT":     {Kind: "INTEGER"},
	"USMALLINT":    {Kind: "INTEGER"},
	`"NULL"`:       {Kind: "INTEGER"},
	"UINTEGER":     {Kind: "BIGINT"},
	"UBIGINT":      {Kind: Decimal, Precision: 20},
	"HUGEINT":      {Kind: Decimal, Precision: 38}, // the cast fails on a 39th digit
	"UHUGEINT":     {Kind: Decimal, Precision: 38},
	"ENUM":         {Kind: "VARCHAR"},
	"JSON":         {Kind: "VARCHAR"},
	"BIT":          {Kind: "VARCHAR"},
	"TIMESTAMP_S":  {Kind: "TIMESTAMP"},
	"TIMESTAMP_MS": {Kind: "TIMESTAMP"},
}

// fixes says what to do about each type that cannot be stored.
var fixes = map[string]string{
	"TIMESTAMP_NS":        "cast it to TIMESTAMP, which keeps microseconds, or keep epoch_ns() of it",
	"TIMESTAMPTZ_NS":      "cast it to TIMESTAMPTZ, which keeps microseconds, or to VARCHAR",
	"TIME_NS":             "cast it to TIME, which keeps microseconds, or to VARCHAR",
	"TIME WITH TIME ZONE": "cast it to TIME, which drops the offset, or to VARCHAR",
	"INTERVAL":            "cast it to VARCHAR, or keep its seconds with epoch()",
	"BIGNUM":              "cast it to VARCHAR",
	"VARIANT":             "cast it to JSON",
	"GEOMETRY":            "cast it to VARCHAR, or keep st_aswkb() of it",
	"AGGREGATE_STATE":     "remove EXPORT_STATE to keep the aggregate's value",
	Union:                 "cast it to VARCHAR, or select its members as columns",
	Tuple:                 "name its fields, as in {'a': 1, 'b': 2}, or cast it to JSON",
	Struct:                "give it at least one field, or cast it to JSON",
}

// Stored returns the type that a column of the given type has once it is stored and read back.
// A type whose values a table would not keep faithfully is refused.
func Stored(duckType string) (string, error) {
	t, err := Parse(duckType)
	if err != nil {
		return "", err
	}
	stored, refused := t.stored()
	if refused == nil {
		return stored.String(), nil
	}
	name := refused.String()
	if name != t.String() {
		name += " (in " + t.String() + ")"
	}
	return "", fault.Invalidf(
		"the type %s cannot be stored in an Iceberg table; %s",
		name,
		cmp.Or(fixes[refused.Kind], "cast it to VARCHAR"),
	)
}

// stored returns the stored form of t or, as refused, the first part of t that has none.
func (t Type) stored() (stored Type, refused *Type) {
	if other, ok := storedAs[t.Kind]; ok {
		return other, nil
	}
	if _, ok := icebergPrimitives[t.Kind]; ok || t.Kind == Decimal {
		return t, nil
	}
	if len(t.Fields) == 0 || t.Kind == Tuple || t.Kind == Union {
		return Type{}, &t
	}
	stored = Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
	if t.Kind == Array {
		stored.Kind = List
	}
	for i, field := range t.Fields {
		stored.Fields[i].Type, refused = field.Type.stored()
		if refused != nil {
			return Type{}, refused
		}
	}
	return stored, nil
}
