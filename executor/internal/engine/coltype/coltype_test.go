package coltype

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/internal/fault"
)

func TestStored(t *testing.T) {
	for from, want := range map[string]string{
		"TINYINT":                     "INTEGER",
		"UINTEGER":                    "BIGINT",
		"UBIGINT":                     "DECIMAL(20,0)",
		"HUGEINT":                     "DECIMAL(38,0)",
		"DECIMAL(9, 2)":               "DECIMAL(9,2)",
		`"NULL"[]`:                    "INTEGER[]",
		`ENUM('a''b', 'c)')[2][]`:     "VARCHAR[][]",
		"TIMESTAMP WITH TIME ZONE[3]": "TIMESTAMP WITH TIME ZONE[]",
		"MAP(JSON, TIMESTAMP_S[])":    "MAP(VARCHAR, TIMESTAMP[])",

		`STRUCT(a VARCHAR COLLATE nocase, "x"", )" STRUCT("b" BIT))`: `STRUCT(a VARCHAR, "x"", )" STRUCT("b" VARCHAR))`,
	} {
		for _, input := range []string{from, want} {
			if got, err := Stored(input); err != nil || got != want {
				t.Errorf("Stored(%s) = %s, %v; want %s", input, got, err, want)
			}
		}
	}
}

func TestStoredRefusesByName(t *testing.T) {
	for from, want := range map[string]string{
		"INTERVAL":                  "INTERVAL cannot be stored in an Iceberg table; cast it to VARCHAR",
		"STRUCT(a TIMESTAMP_NS[])":  "TIMESTAMP_NS (in STRUCT(a TIMESTAMP_NS[])) cannot",
		"TUPLE(INTEGER, VARCHAR)[]": "name its fields",
		"STRUCT":                    "at least one field",
		`UNION("name" VARCHAR)`:     "select its members",
		"GEOMETRY('OGC:CRS84')":     "st_aswkb",
		"NOVEL":                     "NOVEL cannot",
		"":                          "not understood",
		"LIST":                      "not understood",
		"MAP(INTEGER)":              "not understood",
		"DECIMAL(39,0)":             "not understood",
		"STRUCT(a INTEGER":          "not understood",
		"INTEGER); SELECT (1":       "not understood",
	} {
		if _, err := Stored(from); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("Stored(%s): %v; want %q", from, err, want)
		}
	}
}

func TestNested(t *testing.T) {
	for duckType, want := range map[string]bool{
		"VARCHAR": false, "DECIMAL(9,2)": false, "ENUM('[]')": false,
		"INTEGER[2]": true, "STRUCT(a DATE)": true, "MAP(DATE, DATE)": true, "VARIANT": true, "((": true,
	} {
		if Nested(duckType) != want {
			t.Errorf("Nested(%s) is not %v", duckType, want)
		}
	}
}

func TestWidens(t *testing.T) {
	for pair, want := range map[string]bool{
		"DATE > DATE": true, "INTEGER > BIGINT": true, "INTEGER > DOUBLE": true, "FLOAT > DOUBLE": true,
		"BIGINT > DECIMAL(19,0)": true, "DECIMAL(4,1) > DECIMAL(5,2)": true, "DECIMAL(9,0) > INTEGER": true,
		`STRUCT(a INTEGER[]) > STRUCT("A" BIGINT[])`: true,

		"BIGINT > INTEGER": false, "BIGINT > DOUBLE": false, "INTEGER > FLOAT": false, "INTEGER > DECIMAL(10,1)": false,
		"DECIMAL(4,1) > DECIMAL(4,2)": false, "DECIMAL(4,1) > DOUBLE": false, "DECIMAL(19,0) > BIGINT": false,
		"DATE > TIMESTAMP": false, "INTEGER > VARCHAR": false, "STRUCT(a DATE) > STRUCT(b DATE)": false,
	} {
		if from, to, _ := strings.Cut(pair, " > "); Widens(from, to) != want {
			t.Errorf("%s is not %v", pair, want)
		}
	}
}

func TestIcebergRoundTrip(t *testing.T) {
	const stored = `STRUCT("a" MAP(UUID, DECIMAL(9,2)[]), "b" TIMESTAMP WITH TIME ZONE)`
	parsed, err := Parse(stored)
	if err != nil {
		t.Fatal(err)
	}
	ids := 0
	converted, err := parsed.Iceberg(func() int { ids++; return ids })
	if err != nil {
		t.Fatal(err)
	}
	if back, err := FromIceberg(converted); err != nil || back.String() != stored || ids != 5 {
		t.Errorf("got %s with %d ids, %v", back, ids, err)
	}
}
