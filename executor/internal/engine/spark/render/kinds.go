package render

import (
	"fmt"
	"slices"
	"strings"
)

// kind is a DuckDB type.
type kind string

const (
	boolean   kind = "BOOLEAN"
	integer   kind = "INTEGER"
	bigint    kind = "BIGINT"
	hugeint   kind = "HUGEINT"
	float     kind = "FLOAT"
	double    kind = "DOUBLE"
	text      kind = "VARCHAR"
	blob      kind = "BLOB"
	date      kind = "DATE"
	timestamp kind = "TIMESTAMP"
	instant   kind = "TIMESTAMP WITH TIME ZONE"
	interval  kind = "INTERVAL"
	untyped   kind = "NULL"
	// hashed and tuple are only in Sluice's own queries.
	hashed kind = "UBIGINT"
	tuple  kind = "STRUCT"
)

// wholeDigits holds how many digits each integer type has room for.
var wholeDigits = map[kind]int{"TINYINT": 3, "SMALLINT": 5, integer: 10, bigint: 19, hugeint: 38}

var sparkTypes = map[kind]string{
	boolean:    "BOOLEAN",
	"TINYINT":  "TINYINT",
	"SMALLINT": "SMALLINT",
	integer:    "INT",
	bigint:     "BIGINT",
	hugeint:    "DECIMAL(38,0)",
	hashed:     "BIGINT",
	float:      "FLOAT",
	double:     "DOUBLE",
	text:       "STRING",
	blob:       "BINARY",
	date:       "DATE",
	timestamp:  "TIMESTAMP_NTZ",
	instant:    "TIMESTAMP",
}

// StoredType returns the DuckDB type that can hold what Spark stores for a DuckDB type. Spark's hashes are signed.
func StoredType(duckType string) string {
	if kind(duckType) == hashed {
		return string(bigint)
	}
	return duckType
}

func kindOf(t node) kind {
	info := t.child("type_info")
	switch {
	case t.text("id") == "DECIMAL":
		return kind(fmt.Sprintf("DECIMAL(%d,%d)", asInt(info["width"]), max(asInt(info["scale"]), 0)))
	case info.text("collation") != "" && info.text("collation") != "C": // C compares bytes, as Spark does
		refuse("COLLATE")
	case info.text("alias") != "":
		return kind(info.text("alias"))
	case t.text("id") == `"NULL"`:
		return untyped
	case t.text("id") == "TUPLE":
		return tuple
	}
	return kind(t.text("id"))
}

// Type returns Spark's name for a DuckDB type, or "" if it has none.
func Type(duckType string) string { return kind(strings.ReplaceAll(duckType, ", ", ",")).spark() }

func (k kind) spark() string {
	if k.decimal() {
		return string(k)
	}
	return sparkTypes[k]
}

func (k kind) null() string {
	if k.spark() == "" {
		return "NULL"
	}
	return k.withType("NULL")
}

// withType casts an expression to Spark's form of the type, so that it has the type that DuckDB would give it.
func (k kind) withType(sql string) string { return "CAST(" + sql + " AS " + k.spark() + ")" }

func (k kind) whole() bool { return wholeDigits[k] > 0 }

func (k kind) decimal() bool {
	return strings.HasPrefix(string(k), "DECIMAL(") && strings.HasSuffix(string(k), ")")
}

func (k kind) floating() bool { return k == float || k == double }

func (k kind) number() bool { return k.whole() || k.decimal() || k.floating() }

func (k kind) moment() bool { return slices.Contains([]kind{date, timestamp, instant}, k) }

// digits returns how many digits an exact number has before and after its point.
func (k kind) digits() (before, after int) {
	if _, err := fmt.Sscanf(string(k), "DECIMAL(%d,%d)", &before, &after); err != nil {
		return wholeDigits[k], 0
	}
	return before - after, after
}

// usable refuses a value of a type that Spark lacks.
func (r *renderer) usable(v value) value {
	absent := v.kind.spark() == "" && v.kind != untyped && (v.kind != interval || v.constant == nil)
	if (absent || v.kind == hashed) && (!r.internal() || v.kind != hashed && v.sql == "NULL") {
		panic(lacking(v.kind))
	}
	return v
}
