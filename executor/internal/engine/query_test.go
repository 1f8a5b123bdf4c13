package engine

import (
	"errors"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

func TestQueryValues(t *testing.T) {
	s := newSession(t, Options{})
	for exprs, want := range map[string]string{
		`NULL, true, 1::TINYINT, 9007199254740993, 0.1::FLOAT, 1e300`:  `null,true,1,9007199254740993,0.1,1e+300`,
		`12.50, -0.5::DECIMAL(1,1), 18446744073709551615::UBIGINT`:     `12.50,-0.5,18446744073709551615`,
		`170141183460469231731687303715884105727, '-12'::BIGNUM`:       `170141183460469231731687303715884105727,-12`,
		`'nan'::DOUBLE, 'inf'::FLOAT, '-inf'::DOUBLE`:                  `"NaN","Infinity","-Infinity"`,
		`DATE '2024-01-31', 'infinity'::DATE, '0044-03-15 (BC)'::DATE`: `"2024-01-31","infinity","-0043-03-15"`,
		`TIMESTAMP '2024-01-31 10:00:00.5', '12345-01-01'::DATE`:       `"2024-01-31T10:00:00.5","+12345-01-01"`,
		`TIMESTAMPTZ '2024-01-31 10:00:00+02'`:                         `"2024-01-31T08:00:00Z"`,
		`'2024-01-31 10:00:00.123456789'::TIMESTAMP_NS`:                `"2024-01-31T10:00:00.123456789"`,
		`TIME '10:11:12', '10:11:12+02'::TIMETZ, '10:11:12-05:30'::TIMETZ`: `"10:11:12","10:11:12+02:00",` +
			`"10:11:12-05:30"`,
		`INTERVAL '14 months 3 days 25 hours 1.5 seconds', INTERVAL 0 DAY`: `"P1Y2M3DT25H1.5S","PT0S"`,
		`-INTERVAL 90 MINUTE, NULL::INTERVAL, INTERVAL 2 DAY`:              `"PT-1H-30M",null,"P2D"`,
		`'\xFF\x00'::BLOB, '0101'::BIT, 'x'::ENUM('x'), e'a\n"é'`:          `"/wA=","0101","x","a\n\"é"`,
		`'00000000-0000-0000-0000-00000000000a'::UUID`:                     `"00000000-0000-0000-0000-00000000000a"`,
		`[1, NULL], [], [[DATE '2024-01-31'], NULL], [1.5]::DOUBLE[1]`:     `[1,null],[],[["2024-01-31"],null],[1.5]`,
		`{'z': 1, 'a': {'b': NULL}}, NULL::STRUCT(a INT), (1, 'a'), row()`: `{"z":1,"a":{"b":null}},null,[1,"a"],[]`,
		`MAP {'z': 1, 'a': 2}, MAP {2: [1]}, MAP {[1]: 1}, MAP {}`:         `{"z":1,"a":2},{"2":[1]},{"[1]":1},{}`,
		`union_value(n := 2)::UNION(s VARCHAR, n INT)`:                     `{"n":2}`,
		`'{"z": 1.10, "a": [null]}'::JSON, {'a': 1}::VARIANT`:              `{"z":1.10,"a":[null]},{"a":1}`,
		`1 AS a, 2 AS a -- a comment`:                                      `1,2`,
	} {
		wantRows(t, s, "SELECT "+exprs, "[["+want+"]]")
	}
	wantRows(t, s, "FROM range(3) ORDER BY 1 DESC", "[[2],[1],[0]]")
	wantRows(t, s, "FROM range(0)", "[]")
}

func TestQueryGivesEveryTypeInOrder(t *testing.T) {
	s := newSession(t, Options{})
	if got := queryJSON(t, s, "FROM test_all_types()"); len(got) < 1000 {
		t.Errorf("too little for every type: %s", got)
	}
	var next int64
	must(t, s.Query(t.Context(), "FROM range(300000) t(i) ORDER BY i", ignoreHeader, func(row []any) error {
		if row[0] != next {
			return errors.New("rows are out of order")
		}
		next++
		return nil
	}))
	if next != 300000 {
		t.Errorf("%d rows", next)
	}
}

func TestQueryStreamsAndStopsWhenAskedTo(t *testing.T) {
	s := newSession(t, Options{Protected: true})
	enough := errors.New("enough")
	var header []catalog.Column
	err := s.Query(t.Context(), "SELECT i, i FROM range(1000000000000) t(i)",
		func(columns []catalog.Column) error { header = columns; return nil },
		func([]any) error { return enough })
	if !errors.Is(err, enough) || len(header) != 2 || header[1].Name != "i" || header[1].Type != "BIGINT" {
		t.Errorf("error %v, header %v", err, header)
	}
	wantRows(t, s, "SELECT 1", "[[1]]")
}

func TestQueryReportsAnErrorAfterItsFirstRows(t *testing.T) {
	s := newSession(t, Options{})
	err := s.Query(
		t.Context(),
		"SELECT if(i < 200000, i, error('late')) FROM range(300000) t(i)",
		ignoreHeader,
		func([]any) error { return nil },
	)
	wantError(t, err, fault.Data, "late")
}

func TestASessionOutlastsTheRemovalOfItsFiles(t *testing.T) {
	input, _ := writeTable(t, openStore(t), "FROM range(3)", tables.Options{})
	s := newSession(t, Options{Inputs: []Input{input}})
	must(t, input.Store.Remove(t.Context(), input.Files[0].Location))
	if row, err := s.Ints(t.Context(), "SELECT sum(range)::BIGINT FROM "+input.Table); err != nil || row[0] != 3 {
		t.Errorf("got %v, %v", row, err)
	}
}
