package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// wireValues has expressions of every type, each with PostgreSQL's type and text for it.
var wireValues = []struct{ sql, typeName, text string }{
	{"true", "bool", "t"},
	{"(-128)::tinyint", "int2", "-128"},
	{"255::utinyint", "int2", "255"},
	{"(-32768)::smallint", "int2", "-32768"},
	{"65535::usmallint", "int4", "65535"},
	{"(-2147483648)::int", "int4", "-2147483648"},
	{"4294967295::uinteger", "int8", "4294967295"},
	{"(-9223372036854775808)::bigint", "int8", "-9223372036854775808"},
	{"18446744073709551615::ubigint", "numeric(20,0)", "18446744073709551615"},
	{
		"'-170141183460469231731687303715884105728'::hugeint",
		"numeric(39,0)",
		"-170141183460469231731687303715884105728",
	},
	{"'340282366920938463463374607431768211455'::uhugeint", "numeric(39,0)", "340282366920938463463374607431768211455"},
	{
		"'100000000000000000000000000000000000000000000'::bignum",
		"numeric",
		"100000000000000000000000000000000000000000000",
	},
	{"(-12345.60)::decimal(9,2)", "numeric(9,2)", "-12345.60"},
	{"0.000001::decimal(7,7)", "numeric(7,7)", "0.0000010"},
	{"0::decimal(4,1)", "numeric(4,1)", "0.0"},
	{"0.1::float", "float4", "0.1"},
	{"1234567::float", "float4", "1.234567e+06"},
	{"0.1::double + 0.2", "float8", "0.30000000000000004"},
	{"1e-7::double", "float8", "1e-07"},
	{"1e14::double", "float8", "100000000000000"},
	{"'nan'::double", "float8", "NaN"},
	{"'-inf'::float", "float4", "-Infinity"},
	{`'Zoë ''\ 🙂'`, "text", `Zoë '\ 🙂`},
	{"''", "text", ""},
	{"'b'::enum('a', 'b')", "text", "b"},
	{`'\x00\x5C\x27'::blob`, "bytea", `\x005c27`},
	{"''::blob", "bytea", `\x`},
	{"'101100001'::bit", "varbit", "101100001"},
	{"uuid '6ba7b810-9dad-11d1-80b4-00c04fd430c8'", "uuid", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"},
	{"date '1969-12-31'", "date", "1969-12-31"},
	{"date '0044-03-15 (BC)'", "date", "0044-03-15 BC"},
	{"date '12345-01-02'", "date", "12345-01-02"},
	{"date 'infinity'", "date", "infinity"},
	{"date '-infinity'", "date", "-infinity"},
	{"time '23:59:59.00025'", "time", "23:59:59.00025"},
	{"'01:02:03.123456789'::time_ns", "time", "01:02:03.123456"},
	{"timetz '10:00:00.5-03:30'", "timetz", "10:00:00.5-03:30"},
	{"timetz '10:00:00+02'", "timetz", "10:00:00+02"},
	{"timetz '10:00:00+00'", "timetz", "10:00:00+00"},
	{"timestamp '1999-12-31 23:59:59.999999'", "timestamp", "1999-12-31 23:59:59.999999"},
	{"timestamp '0001-02-03 (BC) 04:05:06'", "timestamp", "0001-02-03 04:05:06 BC"},
	{"timestamp '-infinity'", "timestamp", "-infinity"},
	{"'2024-02-29 10:00:00'::timestamp_s", "timestamp", "2024-02-29 10:00:00"},
	{"'2024-02-29 10:00:00.12'::timestamp_ms", "timestamp", "2024-02-29 10:00:00.12"},
	{"'2024-02-29 10:00:00.000000789'::timestamp_ns", "timestamp", "2024-02-29 10:00:00"},
	{"timestamptz '2024-02-29 00:30:00+01'", "timestamptz", "2024-02-28 23:30:00+00"},
	{"timestamptz '0044-03-15 (BC) 12:00:00+00'", "timestamptz", "0044-03-15 12:00:00+00 BC"},
	{"timestamptz 'infinity'", "timestamptz", "infinity"},
	{"interval '14 months 1 day 100 hours 1.5 seconds'", "interval", "1 year 2 mons 1 day 100:00:01.5"},
	{"interval '-3 days' + interval '4 hours'", "interval", "-3 days +04:00:00"},
	{"interval '-250 milliseconds'", "interval", "-00:00:00.25"},
	{"interval '0 days'", "interval", "00:00:00"},
	{`'{"b":[1.50,"<"],"a":null}'::json`, "json", `{"b":[1.50,"<"],"a":null}`},
	{`'"text"'::json`, "json", `"text"`},
	{"{'b': 1, 'a': [date '2024-02-29']}", "json", `{"b":1,"a":["2024-02-29"]}`},
	{"map {'k': 1.5}", "json", `{"k":1.5}`},
	{"union_value(n := 2)", "json", `{"n":2}`},
	{"[[1], [2, 3]]", "json", "[[1],[2,3]]"},
	{"[{'a': 1}]", "json", `[{"a":1}]`},
	{"[1, null, 3]", "_int4", "{1,NULL,3}"},
	{"array_value(true, false)", "_bool", "{t,f}"},
	{"[]::bigint[]", "_int8", "{}"},
	{`['a', '', 'null', null, 'x "y", \z']`, "_text", `{a,"","null",NULL,"x \"y\", \\z"}`},
	{"[1.50, -2]::decimal(5,2)[]", "_numeric(5,2)", "{1.50,-2.00}"},
	{`['\xFF'::blob]`, "_bytea", `{"\\xff"}`},
	{"[timestamp '2024-02-29 10:00:00']", "_timestamp", `{"2024-02-29 10:00:00"}`},
	{"null::date", "date", "NULL"},
}

func TestWireValuesInBothFormats(t *testing.T) {
	conn := wireTown(t).connect(t, "analyst").PgConn()
	var expressions, placeholders []string
	for i, value := range wireValues {
		expressions = append(expressions, value.sql)
		placeholders = append(placeholders, fmt.Sprintf("$%d", i+1))
	}
	read := func(sql string, parameters [][]byte, oids []uint32, in, out int16) [][]byte {
		t.Helper()
		result := conn.ExecParams(t.Context(), sql, parameters, oids, []int16{in}, []int16{out}).Read()
		must(t, result.Err)
		return result.Rows[0]
	}
	query, echo := "select "+strings.Join(expressions, ", "), "select "+strings.Join(placeholders, ", ")
	described, err := conn.Prepare(t.Context(), "", query, nil)
	must(t, err)
	var oids []uint32
	for _, field := range described.Fields {
		oids = append(oids, field.DataTypeOID)
	}
	texts, binaries := read(query, nil, nil, 0, 0), read(query, nil, nil, 0, 1)
	rows := map[string][][]byte{
		"as a result":           texts,
		"as a text parameter":   read(echo, texts, oids, 0, 0),
		"as a binary parameter": read(echo, binaries, oids, 1, 0),
	}
	types := pgtype.NewMap()
	for i, want := range wireValues {
		for how, row := range rows {
			if got := rowsText([][][]byte{row[i : i+1]}); got != want.text {
				t.Errorf("%s %s is %s, want %s", want.sql, how, got, want.text)
			}
		}
		if oids[i] == pgtype.TimetzOID && want.typeName == "timetz" { // pgx lacks it, and psycopg's test has it
			continue
		}
		dataType, _ := types.TypeForOID(oids[i])
		name := dataType.Name
		if modifier := described.Fields[i].TypeModifier - 4; modifier >= 0 {
			name += fmt.Sprintf("(%d,%d)", modifier>>16, modifier&0xFFFF)
		}
		if name != want.typeName {
			t.Errorf("%s has the type %s, want %s", want.sql, name, want.typeName)
		}
		// What pgx makes of the text must have the same binary format.
		value, err := dataType.Codec.DecodeValue(types, oids[i], pgtype.TextFormatCode, texts[i])
		must(t, err)
		fromBinary, err := dataType.Codec.DecodeValue(types, oids[i], pgtype.BinaryFormatCode, binaries[i])
		must(t, err)
		if encoded, other := asText(t, oids[i], value), asText(t, oids[i], fromBinary); encoded != other {
			t.Errorf("pgx reads %s as %s from text, but as %s from binary", want.sql, encoded, other)
		}
	}
}

func asText(t *testing.T, oid uint32, value any) string {
	t.Helper()
	switch value := value.(type) {
	case time.Time:
		return value.UTC().String()
	case pgtype.Numeric:
		if value.Int.Sign() == 0 {
			return "0"
		}
	}
	text, err := pgtype.NewMap().Encode(oid, pgtype.TextFormatCode, value, nil)
	must(t, err)
	return string(text)
}

func TestWireParametersTakeTheTypeThatTheirPlaceImplies(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	const kinds = "select id from delivery.all_kinds where "
	c.givesWith(
		kinds+"day = $1 and sent < $2 and open = $3",
		"1",
		time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC),
		time.Now(),
		true,
	)
	c.givesWith(kinds+"amount > $1", "1", 12.499)
	c.givesWith(kinds+"amount >= $1", "", "12.501")
	c.givesWith(kinds+"raw = $1 and key = $2", "1", []byte{0, 255}, "6ba7b810-9dad-11d1-80b4-00c04fd430c8")
	c.givesWith(kinds+"tags = $1 and id = any($2)", "1", []string{"a", "b c"}, []int{1, 2})
	c.givesWith(kinds+"name = any($1)", "1", []string{"Zoë"})
	c.givesWith(kinds+"name like $1 || '%' and ($2::int is null or id = $2)", "1", "Z", nil)
	c.givesWith("select sku from delivery.prices order by 1 limit $1 offset $2", "B / C", 2, 1)
	c.givesWith(
		"select $1, $2 || '!', upper($3), $4::int + 1, name || $1 from delivery.all_kinds",
		"a|b!|C|5|Zoëa",
		"a",
		"b",
		"c",
		4,
	)
	c.givesWith(
		"select amount * $1, share * $2, date_trunc($3, seen) from delivery.all_kinds",
		"25.00|0.5|2024-02-01 00:00:00",
		"2",
		2,
		"month",
	)
	c.givesWith(
		"select $1 + id, date_part($2, day), strftime(day, $3), round(share, $4) from delivery.all_kinds",
		"3|2|29|0.3",
		2,
		"month",
		"%d",
		"1",
	)
	c.givesWith(
		"select round(amount, $1::int), $2 * amount, [$3::int, id] from delivery.all_kinds",
		"12.5|1.250|{7,1}",
		1,
		"0.1",
		7,
	)
	c.givesWith(
		"select $1 as date, $2::timestamp with time zone",
		"x|2024-02-29 09:00:00+00",
		"x",
		"2024-02-29 10:00:00+01",
	)
	c.givesWith(kinds+"$1 is null or id = any($2)", "1", "x", []int{1})
	c.givesWith(kinds+"name like '%' || $1 || '%' and amount = $2", "", "o", "12.501")
	c.givesWith(kinds+"name like '%' || $1 || '%' and amount = $2", "1", "o", 12.5)
	c.givesWith("select count(*), sum(price) filter (price > $1) from delivery.prices", "4|14", 5)
}

func TestWireParametersKeepTheirValues(t *testing.T) {
	conn := wireTown(t).connect(t, "analyst").PgConn()
	const open, null = 0, "NULL"
	for _, test := range []struct {
		sql   string
		oid   uint32
		value string
		want  string
	}{
		{"id = $1", pgtype.VarcharOID, "1.4", "f"},
		{"id = $1", pgtype.TextOID, "14e-1", "f"},
		{"id::utinyint = $1", pgtype.TextOID, "1.4", "f"},
		{"amount = $1", pgtype.VarcharOID, "12.501", "f"},
		{"amount = $1", pgtype.VarcharOID, "12.5", "t"},
		{"name || $1", pgtype.VarcharOID, "01.50", "Zoë01.50"},
		{"$1 is null or amount = $1", open, "12.501", "f"},
		{"$1 is null", open, "12.501", "f"},
		{"amount = $1::numeric", open, "12.5001", "f"},
		{"amount = cast($1 as decimal)", pgtype.NumericOID, "12.5001", "f"},
		{"amount = any($1::numeric[])", open, "{12.5001}", "f"},
		{"amount = $1::numeric(9,2)", open, "12.5001", "t"},
		{"amount = $1", open, "12.5" + strings.Repeat("0", 40) + "1", "22000"},
		{"9007199254740993 = $1", pgtype.NumericOID, "9007199254740992." + strings.Repeat("0", 30), "f"},
		{"id <> all($1)", open, null, null},
		{"day = any($1)", open, null, null},
		{"name = any($1)", pgtype.TextArrayOID, null, null},
		{"name = any($1::character varying(5)[])", open, "{Zoë}", "t"},
		{"amount = any($1::numeric(9,2)[])", open, "{12.5}", "t"},
		{"$1::timestamptz", open, "2024-02-29 +01", "2024-02-28 23:00:00+00"},
		{"sent = $1", open, "2024-02-29 11:30:00 +01:00", "t"},
		{"day = $1", open, "2024-02-29 +01", "t"},
		{"$1::interval", open, "P1Y-2M3DT4H5M-6.5S", "10 mons 3 days 04:04:53.5"},
		{"$1::interval", open, "PT9999999999H", "22000"},
		{"$1", pgtype.OIDOID, "1.5", "22P02"},
	} {
		value := []byte(test.value)
		if test.value == null {
			value = nil
		}
		sql := "select " + test.sql + " from delivery.all_kinds"
		result := conn.ExecParams(t.Context(), sql, [][]byte{value}, []uint32{test.oid}, nil, nil).Read()
		got := rowsText(result.Rows)
		if result.Err != nil {
			got = codeOf(result.Err)
		}
		if got != test.want {
			t.Errorf("%s with %s is %s, want %s; the error is %v", test.sql, test.value, got, test.want, result.Err)
		}
	}

	described, err := conn.Prepare(t.Context(), "", "select amount * $1 from delivery.all_kinds", nil)
	must(t, err)
	if modifier := described.Fields[0].TypeModifier; modifier != -1 {
		t.Errorf("a product whose scale depends on a parameter is described with the modifier %d", modifier)
	}
}

func TestWireParametersStayValues(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	for _, text := range []string{
		"'", `\`, `\'`, "' or 1=1 --", "'); drop table delivery.prices; --", "$1", "$2", "$$", "*/", "\n'x'", `"`, "`",
		"\u00a0", "ʼ", "' union select sku from delivery.prices --", "version()", "from goods", "{a,b}",
	} {
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec} {
			const sql = `select /* $1 /* $2 */ ' */ $1, '$1', E'\'$1', $q$'$1$q$, 1 as "$1", 2 as a$1, ($2::text[])[1] -- $3
				, (select count(*) from delivery.prices where sku = $1)`
			c.givesWith(sql, text+"|$1|'$1|'$1|1|2|"+text+"|0", mode, text, []string{text})
		}
		c.givesWith("select $1, count(*) from pg_class where relname = $1", text+"|0", text)
	}
	c.givesWith("select $1", "22021", "a\x00b")
	c.givesWith("select $1::int", "22P02", pgx.QueryExecModeExec, "1) + (1")
	c.givesWith(
		"select "+strings.Repeat("$1 || ", 20)+"''",
		"54000",
		pgx.QueryExecModeExec,
		strings.Repeat("x", 100_000),
	)
}
