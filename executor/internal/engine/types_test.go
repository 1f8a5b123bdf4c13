package engine

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// extremes has the least value, the greatest and NULL of every type that can be stored.
const extremes = `SELECT *
	EXCLUDE (bignum, timestamp_ns, time_tz, timestamp_tz_ns, "interval", empty_struct, "union", time_ns, geometry,
		tuple)
	REPLACE ((hugeint // 10) AS hugeint, (uhugeint // 10) AS uhugeint),
	NULL AS "nothing", [] AS no_elements, MAP {} AS no_entries, '{"a": 1}'::JSON AS json,
	'a' COLLATE nocase AS collated, 'infinity'::DATE AS last_day, '-infinity'::TIMESTAMP AS first_moment,
	'nan'::DOUBLE AS nan, '' AS empty_text, ''::BLOB AS empty_blob,
	{'a "b"': tinyint, 'select': [ubigint], 'é, )': {'u': uuid, 't': time}} AS "odd ""name"", 'too'",
	MAP {'a'::BLOB: {'d': dec_4_1}, 'b'::BLOB: NULL} AS blob_keys, [MAP {[1.5]: [date], [2.5]: []}] AS nested_keys,
	1 AS filename, 2 AS file_row_number, 3 AS "a.b"
	FROM test_all_types()`

func TestEveryStoredTypeSurvivesARoundTrip(t *testing.T) {
	eachWayToRead(t, func(t *testing.T, store storage.Store) {
		input, _ := writeTable(t, store, extremes, tables.Options{Statistics: true})
		s := newSession(t, Options{Inputs: []Input{input}})
		original, err := s.describe(t.Context(), extremes)
		must(t, err)
		readBack, err := s.describe(t.Context(), "FROM raw.t")
		must(t, err)
		must(t, s.Exec(t.Context(), "CREATE TABLE original AS "+extremes))
		for i, column := range input.Columns {
			if readBack[i].Name != column.Name || readBack[i].Type != column.Type {
				t.Errorf("stored %s %s, read back %s %s", column.Name, column.Type, readBack[i].Name, readBack[i].Type)
			}
			if again, err := coltype.Stored(column.Type); err != nil || again != column.Type {
				t.Errorf("Stored(%s) = %s, %v", column.Type, again, err)
			}
			name := sqltext.Name(column.Name)
			restored := "CAST(" + name + " AS " + original[i].Type + ")"
			if strings.Contains(original[i].Type, `"NULL"`) {
				restored = name
			}
			wantRows(t, s, "SELECT "+restored+" FROM raw.t", queryJSON(t, s, "SELECT "+name+" FROM original"))
		}
	})
}

func TestEveryTypeOfDuckDBIsStoredOrRefusedByName(t *testing.T) {
	refused := []string{
		"BIGNUM",
		"GEOMETRY",
		"INTERVAL",
		"TIME WITH TIME ZONE",
		"TIMESTAMPTZ_NS",
		"TIMESTAMP_NS",
		"TIME_NS",
		"TUPLE",
		"TYPE",
		"UNION",
		"VARIANT",
	}
	s := newSession(t, Options{})
	columns, err := s.describe(t.Context(), extremes)
	must(t, err)
	tested := []string{"NULL"}
	for _, column := range columns {
		parsed, err := coltype.Parse(column.Type)
		must(t, err)
		tested = append(tested, parsed.Kind)
	}
	var kinds [][]string
	must(t, json.Unmarshal([]byte(queryJSON(t, s, "SELECT DISTINCT logical_type FROM duckdb_types()")), &kinds))
	for _, kind := range slices.Concat(kinds...) {
		if slices.Contains(refused, kind) {
			_, err := coltype.Stored(kind)
			wantError(t, err, fault.Invalid, kind, "cast it to")
		} else if !slices.Contains(tested, kind) {
			t.Errorf("%s is neither refused nor in the round trip", kind)
		}
	}
}

func TestTheCastsThatRefusalsSuggestWork(t *testing.T) {
	input, _ := writeTable(
		t,
		openStore(t),
		`SELECT bignum::VARCHAR a, "interval"::VARCHAR b, epoch("interval") c, time_tz::TIME d,
		time_tz::VARCHAR e, timestamp_ns::TIMESTAMP f, epoch_ns(timestamp_ns) g, timestamp_tz_ns::TIMESTAMPTZ h,
		time_ns::TIME i, "union"::VARCHAR j, tuple::JSON k, empty_struct::JSON l, geometry::VARCHAR m,
		st_aswkb(geometry) n, 1::VARIANT::JSON o,
		get_type(1)::VARCHAR p FROM test_all_types()`,
		tables.Options{},
	)
	if rows := input.Files[0].Rows; rows != 3 {
		t.Errorf("%d rows, want 3", rows)
	}
}

func TestAHugeIntegerThatDoesNotFitIsAnError(t *testing.T) {
	for _, sql := range []string{"SELECT hugeint FROM test_all_types()", "SELECT [uhugeint] AS l FROM " +
		"test_all_types()"} {
		s := newSession(t, Options{})
		draft, _ := beginFor(t, s, openStore(t), sql, tables.Options{})
		_, err := s.Write(t.Context(), sql, draft)
		wantError(t, err, fault.Data, "DECIMAL(38,0)")
	}
}
