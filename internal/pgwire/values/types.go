// Package values maps DuckDB's types to PostgreSQL's, writes results in PostgreSQL's text and binary formats, and turns
// the parameters that clients send into literals.
package values

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// Scalar is a type of PostgreSQL that is not an array.
type Scalar struct {
	OID, ArrayOID uint32
	// Name is as in pg_type, and SQLName as in a statement.
	Name, SQLName string
	// Size is the number of bytes of the binary format, or -1 if that varies.
	Size int16
	// Category is the letter of pg_type.typcategory.
	Category string

	duckType string
	codec    codec
}

// codec converts the values of one type. None of its functions is given a NULL.
type codec struct {
	// text and binary append a result's value, which has the Go type that the engine gives for the column.
	text, binary func(buffer []byte, value any) ([]byte, error)
	// fromBinary and fromText turn a parameter into the text that DuckDB reads. Without fromText, it stays as it is.
	fromBinary func(data []byte) (string, error)
	fromText   func(text string) (string, error)
}

// Scalars are the types that Sluice knows.
var Scalars = []*Scalar{
	{pgtype.BoolOID, pgtype.BoolArrayOID, "bool", "boolean", 1, "B", "BOOLEAN", boolCodec},
	{pgtype.ByteaOID, pgtype.ByteaArrayOID, "bytea", "bytea", -1, "U", "BLOB", bytesCodec},
	{pgtype.QCharOID, pgtype.QCharArrayOID, "char", `"char"`, 1, "Z", "VARCHAR", textCodec},
	{pgtype.NameOID, pgtype.NameArrayOID, "name", "name", 64, "S", "VARCHAR", textCodec},
	{pgtype.Int8OID, pgtype.Int8ArrayOID, "int8", "bigint", 8, "N", "BIGINT", integerCodec(8)},
	// Drivers send any small number as an int2. As a SMALLINT, it would overflow in $1 * 1000.
	{pgtype.Int2OID, pgtype.Int2ArrayOID, "int2", "smallint", 2, "N", "INTEGER", integerCodec(2)},
	{pgtype.Int4OID, pgtype.Int4ArrayOID, "int4", "integer", 4, "N", "INTEGER", integerCodec(4)},
	{pgtype.TextOID, pgtype.TextArrayOID, "text", "text", -1, "S", "VARCHAR", textCodec},
	{pgtype.OIDOID, pgtype.OIDArrayOID, "oid", "oid", 4, "N", "BIGINT", oidCodec},
	{pgtype.JSONOID, pgtype.JSONArrayOID, "json", "json", -1, "U", "JSON", jsonCodec},
	{pgtype.Float4OID, pgtype.Float4ArrayOID, "float4", "real", 4, "N", "FLOAT", floatCodec(32)},
	{pgtype.Float8OID, pgtype.Float8ArrayOID, "float8", "double precision", 8, "N", "DOUBLE", floatCodec(64)},
	{pgtype.BPCharOID, pgtype.BPCharArrayOID, "bpchar", "character", -1, "S", "VARCHAR", textCodec},
	{pgtype.VarcharOID, pgtype.VarcharArrayOID, "varchar", "character varying", -1, "S", "VARCHAR", textCodec},
	{pgtype.DateOID, pgtype.DateArrayOID, "date", "date", 4, "D", "DATE", dateCodec},
	{pgtype.TimeOID, pgtype.TimeArrayOID, "time", "time without time zone", 8, "D", "TIME", timeCodec},
	{
		pgtype.TimestampOID, pgtype.TimestampArrayOID, "timestamp", "timestamp without time zone", 8, "D",
		"TIMESTAMP", timestampCodec(""),
	},
	{
		pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, "timestamptz", "timestamp with time zone", 8, "D",
		"TIMESTAMP WITH TIME ZONE", timestampCodec("+00"),
	},
	{pgtype.IntervalOID, pgtype.IntervalArrayOID, "interval", "interval", 16, "T", "INTERVAL", intervalCodec},
	{
		pgtype.TimetzOID, pgtype.TimetzArrayOID, "timetz", "time with time zone", 12, "D",
		"TIME WITH TIME ZONE", zonedTimeCodec,
	},
	{pgtype.VarbitOID, pgtype.VarbitArrayOID, "varbit", "bit varying", -1, "V", "BIT", bitsCodec},
	{pgtype.NumericOID, pgtype.NumericArrayOID, "numeric", "numeric", -1, "N", "DECIMAL(18,3)", numericCodec},
	{pgtype.UUIDOID, pgtype.UUIDArrayOID, "uuid", "uuid", 16, "U", "UUID", uuidCodec},
	{pgtype.JSONBOID, pgtype.JSONBArrayOID, "jsonb", "jsonb", -1, "U", "JSON", jsonbCodec},
}

// Type is the type of a column or a parameter. The zero Type is one that is not known yet.
type Type struct {
	*Scalar
	IsArray bool
	// Precision and Scale are those of a numeric. Precision is 0 if there is no bound.
	Precision, Scale int
}

// ByOID returns the type with an OID, or the zero Type.
func ByOID(oid uint32) Type {
	for _, s := range Scalars {
		if s.OID == oid || s.ArrayOID == oid {
			return Type{Scalar: s, IsArray: s.ArrayOID == oid}
		}
	}
	return Type{}
}

var aliases = map[string]string{"int": "int4", "decimal": "numeric"}

// ByName returns the scalar type that PostgreSQL has under a name, or the zero Type.
func ByName(name string) Type {
	name = cmp.Or(aliases[name], name)
	for _, s := range Scalars {
		if s.Name == name || s.SQLName == name {
			return Type{Scalar: s}
		}
	}
	return Type{}
}

// namesByKind has PostgreSQL's type for each of DuckDB's that is not sent as text.
var namesByKind = map[string]string{
	"BOOLEAN": "bool", "BLOB": "bytea", "UUID": "uuid", "BIT": "varbit", "FLOAT": "float4", "DOUBLE": "float8",
	"TINYINT": "int2", "UTINYINT": "int2", "SMALLINT": "int2", "USMALLINT": "int4", "INTEGER": "int4",
	"UINTEGER": "int8", "BIGINT": "int8",
	"UBIGINT": "numeric", "HUGEINT": "numeric", "UHUGEINT": "numeric", "BIGNUM": "numeric", "DECIMAL": "numeric",
	"DATE": "date", "TIME": "time", "TIME_NS": "time", "TIME WITH TIME ZONE": "timetz", "INTERVAL": "interval",
	"TIMESTAMP": "timestamp", "TIMESTAMP_S": "timestamp", "TIMESTAMP_MS": "timestamp", "TIMESTAMP_NS": "timestamp",
	"TIMESTAMP WITH TIME ZONE": "timestamptz", "TIMESTAMPTZ_NS": "timestamptz",
	"JSON": "json", "VARIANT": "json", "STRUCT": "json", "TUPLE": "json", "MAP": "json", "UNION": "json",
}

var (
	integerDigits = map[string]int{"UBIGINT": 20, "HUGEINT": 39, "UHUGEINT": 39}
	listPattern   = regexp.MustCompile(`\[\d*\]$`)
)

// Of returns the type in which values of a DuckDB type are sent.
func Of(duckType string) Type {
	if strings.HasSuffix(duckType, "]") {
		elementType := listPattern.ReplaceAllString(duckType, "")
		// The lists within a list may differ in length, which the rows of an array may not.
		if strings.HasSuffix(elementType, "]") {
			return ByName("json")
		}
		element := Of(elementType)
		element.IsArray = element.Name != "json"
		return element
	}
	kind, arguments, _ := strings.Cut(duckType, "(")
	name, known := namesByKind[kind]
	if !known {
		return ByName("text")
	}
	t := ByName(name)
	t.Precision = integerDigits[kind]
	if kind == "DECIMAL" {
		_, _ = fmt.Sscanf(arguments, "%d,%d", &t.Precision, &t.Scale) // without them, it has no bound
	}
	return t
}

// Known reports whether the type is not the zero Type.
func (t Type) Known() bool { return t.Scalar != nil }

// IsText reports whether the type is one of text, varchar and the like, and no array.
func (t Type) IsText() bool { return t.Known() && !t.IsArray && t.Category == "S" }

// IsNumeric reports whether the type is numeric, or an array of that.
func (t Type) IsNumeric() bool { return t.Known() && t.OID == pgtype.NumericOID }

// IsExactNumber reports whether the type is an integer or numeric, and no array.
func (t Type) IsExactNumber() bool {
	return t.Known() && !t.IsArray && slices.Contains([]string{"int2", "int4", "int8", "numeric"}, t.Name)
}

// TypeOID identifies the type to clients. One that is not known counts as text.
func (t Type) TypeOID() uint32 {
	switch {
	case !t.Known():
		return pgtype.TextOID
	case t.IsArray:
		return t.ArrayOID
	}
	return t.OID
}

// TypeSize is the number of bytes of the binary format, or -1 if that varies.
func (t Type) TypeSize() int16 {
	if t.IsArray {
		return -1
	}
	return t.Size
}

// Modifier is the typmod, which packs a numeric's precision and scale.
func (t Type) Modifier() int32 {
	if t.Precision == 0 {
		return -1
	}
	return int32(t.Precision<<16|t.Scale) + 4
}

// CanCarry reports whether the values of another type can be sent as this one.
func (t Type) CanCarry(other Type) bool {
	if t.TypeOID() == other.TypeOID() {
		return true
	}
	isWide := slices.Contains([]string{"numeric", "float8"}, t.Name)
	return t.IsArray == other.IsArray && other.Category == "N" && isWide
}
