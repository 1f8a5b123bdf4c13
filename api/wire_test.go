package api_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func TestWireSimpleQueries(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	for _, pair := range [][2]string{
		{"select * from delivery.prices order by sku", "A|3 / B|7 / C|7 / D|NULL"},
		{"select ';' /* ; /* ' */ */; ; select $x$'$$$x$, E'\\'\\n\\u00e9\\x41' -- ';", ";; '$$|'\néA"},
		{"select 1; select nothing; select 3", "1; 42703"},
		{"select 1; select 'open", "42601"},
		{"select 1 as a, 2 as a", "1|2"},
		{"select 'a'\n'b'", "ab"},
		{`select '\x0061ff'::bytea, '\x00a\xFF'::bytea, '\x0061'::blob`, `\x0061ff|\x0061ff|\x003631`},
		{"select 1 as a$b$, '$b$', 'no\u00a0break'", "1|$b$|no\u00a0break"},
		{"select 1 operator(pg_catalog.-)-1 from pg_database", "2"},
		{"selec 1", "42601"},
		{"select no_such(1)", "42883"},
		{"from delivery.none", "42P01"},
		{"from nowhere", "42P01"},
		{"select $1", "42000"},
		{"select sku::int from delivery.prices", "22000"},
		{"select '\xff'", "22021"},
		{"select " + strings.Repeat("(", 1000), "54000"},
		{"select '" + strings.Repeat("x", 1<<20) + "'", "54000"},
		{"listen news", "0A000"},
		{`select "sluice"."delivery"."prices"."sku" from "sluice"."delivery"."prices" where price = 3`, "A"},
		{"select delivery.prices.sku from delivery.prices where price = 3", "A"},
		{"select current_user, current_database(), current_catalog, current_schema", "analyst|sluice|sluice|public"},
		{"select pg_catalog.version()", "PostgreSQL 15.0 (Sluice, with DuckDB's SQL)"},
		{"select current_setting('TimeZone'), current_setting('none', true), count(*) from delivery.prices", "UTC|NULL|4"},
	} {
		c.gives(pair[0], pair[1])
	}
	var processID uint32
	must(t, c.QueryRow(t.Context(), "select pg_backend_pid()").Scan(&processID))
	if processID != c.PgConn().PID() {
		t.Errorf("pg_backend_pid() is %d, want %d", processID, c.PgConn().PID())
	}
	must(t, c.Ping(t.Context()))
}

func TestWireSearchPath(t *testing.T) {
	c := wireTown(t).connect(t, "root")
	for _, pair := range [][2]string{
		{"select count(*) from prices p join (cheap cross join Board) using (sku), lateral (from prices limit 1)", "1"},
		{"select extract(year from day), id is distinct from id from all_kinds", "2024|f"},
		{"with prices as (select 9) from prices", "9"},
		{"with prices as (from prices where price = 3), b(s) as materialized (select sku from prices) from b", "A"},
		{"with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) select max(i) from n", "3"},
		{"select count(*) from (with prices as (select 9) from prices), p: prices", "4"},
		{"with 'prices' as (select 9) from prices", "9"},
		{"select count(*) from (with a as (select 1) table prices union all table prices)", "8"},
		{"from goods", "42P09"},
		{"set search_path to nowhere, harmonized, raw; select count(*), current_schema() from goods", "SET; 4|nowhere"},
		{"select relname from pg_class where pg_table_is_visible(oid) order by 1", "goods / people"},
		{"select count(contact) from people", "40"},
		{"from prices", "42P01"},
		{"reset search_path; show search_path", `RESET; "$user", public`},
	} {
		c.gives(pair[0], pair[1])
	}
}

func TestWireSettingsAreHonouredOrRefused(t *testing.T) {
	l := wireTown(t)
	options := "?timezone=Europe/Berlin&options=-c%20statement_timeout%3D90000&application_name=report"
	c := dial(t, l.sqlURL("analyst", l.as(t, "analyst").token)+options)
	for _, pair := range [][2]string{
		{"show timezone; show statement_timeout; show application_name", "UTC; 90s; report"},
		{"set time zone 'Europe/Berlin'", "0A000"},
		{"set time zone 'utc'; set names 'UTF8'; set datestyle to iso, mdy; set extra_float_digits = 3", "SET; SET; SET; SET"},
		{"set client_encoding = 'LATIN1'", "0A000"},
		{"set role root", "0A000"},
		{"set session authorization root", "55P02"},
		{"set session authorization default", "SET"},
		{"set no_such = 1", "42704"},
		{"set statement_timeout = 'soon'", "22023"},
		{"begin isolation level repeatable read", "0A000"},
		{"show transaction isolation level", "read committed"},
		{"set application_name = 'lost'; select nothing", "SET; 42703"},
		{"show application_name", "report"},
		{"begin; set local statement_timeout = 50; " + endless, "BEGIN; SET; 57014"},
		{"rollback; show statement_timeout", "ROLLBACK; 90s"},
		{"set statement_timeout = '2min'; select setting from pg_settings where name = 'statement_timeout'", "SET; 2min"},
		{"discard all; show statement_timeout", "DISCARD ALL; 90s"},
		{"set application_name = other", "SET"},
	} {
		c.gives(pair[0], pair[1])
	}
	if got := c.PgConn().ParameterStatus("application_name"); got != "other" {
		t.Errorf("the client was told the application_name %q", got)
	}
	c.gives("set idle_in_transaction_session_timeout = 1; begin", "SET; BEGIN")
	c.receives("FATAL 25P03")
}

func TestWireTransactionStatus(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	for _, step := range [][3]string{
		{"savepoint a", "25P01", "I"},
		{"start transaction read only, isolation level read committed", "START TRANSACTION", "T"},
		{"set application_name = kept; savepoint a; set application_name = undone", "SET; SAVEPOINT; SET", "T"},
		{"select nothing", "42703", "E"},
		{"select 1", "25P02", "E"},
		{"rollback to b", "3B001", "E"},
		{"rollback to savepoint a; release a", "ROLLBACK; RELEASE", "T"},
		{"commit and chain; show application_name", "COMMIT; kept", "T"},
		{"discard all", "25001", "E"},
		{"commit", "ROLLBACK", "I"},
	} {
		c.gives(step[0], step[1])
		if got := string(c.PgConn().TxStatus()); got != step[2] {
			t.Errorf("after %s, the status is %s, want %s", step[0], got, step[2])
		}
	}
}

func TestWireCursors(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	for _, pair := range [][2]string{
		{"declare c cursor for select 1", "25P01"},
		{"declare c scroll cursor for select 1", "0A000"},
		{"begin; declare c no scroll cursor for from range(1, 13)", "BEGIN; DECLARE CURSOR"},
		{"fetch 0 c; fetch c; fetch forward 2 from c; move 2 in c", "; 1; 2 / 3; MOVE 2"},
		{"fetch relative 2 c; fetch absolute 10 c; fetch all c; fetch next from c", "7; 10; 11 / 12; "},
		{"declare held binary cursor with hold for from range(65, 68) t(i) select i::int2", "DECLARE CURSOR"},
		{"savepoint a; declare late cursor for select 1; fetch absolute 1 c", "SAVEPOINT; DECLARE CURSOR; 55000"},
		{"rollback to a; select name from pg_cursors order by 1", "ROLLBACK; c / held"},
		{"commit; fetch held", "COMMIT; \x00A"},
		{"fetch c", "34000"},
		{"fetch held; close held; fetch held", "\x00B; CLOSE CURSOR; 34000"},
		// Each query would hold its slot for good if closing the cursor did not end it.
		{strings.Repeat("declare big cursor with hold for from range(1000000000000); close all;", 9) + "select 1", strings.Repeat("DECLARE CURSOR; CLOSE CURSOR ALL; ", 9) + "1"},
	} {
		c.gives(pair[0], pair[1])
	}
}

func TestWireExtendedQueries(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	sync, one := &pgproto3.Sync{}, [][]byte{[]byte("1")}

	c.send(&pgproto3.Parse{Name: "s", Query: "select sku from delivery.prices where price > $1 order by 1"},
		&pgproto3.Describe{ObjectType: 'S', Name: "s"}, &pgproto3.Flush{})
	c.receives("ParseComplete", "parameters [20]", "RowDescription")
	c.send(&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", Parameters: one},
		&pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Execute{Portal: "p", MaxRows: 2},
		&pgproto3.Execute{Portal: "p"}, sync)
	c.receives("BindComplete", "A", "B", "PortalSuspended", "C", "SELECT 1", "SELECT 0", "ready I")

	// The portal has ended with its transaction. After an error, everything up to Sync is skipped.
	c.send(&pgproto3.Execute{Portal: "p"}, &pgproto3.Parse{Query: "select 1"}, sync,
		&pgproto3.Parse{Name: "s", Query: "select 1"}, sync,
		&pgproto3.Parse{Query: "select 1; select 2"}, sync,
		&pgproto3.Parse{Query: "select $65535"}, sync,
		&pgproto3.Bind{PreparedStatement: "s"}, sync,
		&pgproto3.Bind{PreparedStatement: "s", Parameters: one, ParameterFormatCodes: []int16{1}}, sync,
		&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte("1.5")}}, sync,
		&pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Bind{PreparedStatement: "s", Parameters: one}, sync)
	c.receives(
		"ERROR 34000",
		"ready I",
		"ERROR 42P05",
		"ready I",
		"ERROR 42601",
		"ready I",
		"ERROR 42P02",
		"ready I",
		"ERROR 08P01",
		"ready I",
		"ERROR 22P03",
		"ready I",
		"ERROR 22P02",
		"ready I",
		"CloseComplete",
		"ERROR 26000",
		"ready I",
	)

	c.send(&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, sync)
	c.receives("ParseComplete", "BindComplete", "NoData", "EmptyQueryResponse", "ready I")

	batch := &pgx.Batch{}
	batch.Queue("begin")
	batch.Queue("declare c cursor for from range($1::int, 10)", 7)
	must(t, c.SendBatch(t.Context(), batch).Close())
	c.givesWith("fetch 2 from c", "7 / 8")
	c.givesWith("fetch 2 from c", "9")
	c.givesWith("show timezone", "UTC")
}

func TestWirePreparedStatementNoticesThatItsTableHasChanged(t *testing.T) {
	l := newLake(t, bare)
	l.as(t, "root").run("main")
	c := l.connect(t, "root")
	c.givesWith("from raw.goods where sku = $1", "A|3", "A")
	l.write(t, "goods.csv", "sku,price\nA,3.5\n")
	l.as(t, "root").run("main").has("status", `"ok"`)
	c.givesWith("from raw.goods where sku = $1", "0A000", "A")
	c.givesWith("from raw.goods where sku = $1", "A|3.5", "A")
}

func TestWireCopy(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	const odd = `(select E'a\tb\\\n' as "x,y", 'say "hi"' as q, '' as e, null::int as n, [1, 2] as l)`
	for _, pair := range [][2]string{
		{"copy delivery.cheap to stdout", "A\n"},
		{`copy "sluice".delivery.all_kinds (name, raw) to stdout`, "Zoë\t\\\\x00ff\n"},
		{"copy " + odd + " to stdout", "a\\tb\\\\\\n\tsay \"hi\"\t\t\\N\t{1,2}\n"},
		{"copy " + odd + " to stdout (delimiter ',', null '-')", "a\\tb\\\\\\n,say \"hi\",,-,{1\\,2}\n"},
		{"copy " + odd + " to stdout with (format csv, header)", "\"x,y\",q,e,n,l\n\"a\tb\\\n\",\"say \"\"hi\"\"\",\"\",,\"{1,2}\"\n"},
		{"copy " + odd + " to stdout csv header delimiter as ';' null 'NA' quote '''' escape '\\' force quote q", "x,y;q;e;n;l\n'a\tb\\\\\n';'say \"hi\"';;NA;{1,2}\n"},
		{"copy (select 258::int2, null) to stdout (format binary)", "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x02\x01\x02\xff\xff\xff\xff\xff\xff"},
		{"copy raw.goods to stdout", "42501"},
		{"copy delivery.cheap to stdout (format xml)", "22023"},
		{"copy delivery.cheap to stdout (format csv, force_quote (none))", "42703"},
		{"copy delivery.cheap to 'cheap.csv'", "25006"},
	} {
		var out bytes.Buffer
		if _, err := c.PgConn().CopyTo(t.Context(), &out, pair[0]); err != nil {
			out.WriteString(codeOf(err))
		}
		if out.String() != pair[1] {
			t.Errorf("%s\n got %q\nwant %q", pair[0], &out, pair[1])
		}
	}
}

func TestWireHasNoRowLimit(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	rows, err := c.Query(t.Context(), "select i, repeat('x', 50) from range(200000) t(i)")
	must(t, err)
	var i, next int64
	tag, err := pgx.ForEachRow(rows, []any{&i, nil}, func() error {
		if i == next {
			next++
		}
		return nil
	})
	if err != nil || next != 200_000 || tag.String() != "SELECT 200000" {
		t.Errorf("%d rows came in order, with the tag %s and the error %v", next, tag, err)
	}
}

func TestWireCatalogListsOnlyWhatTheReaderMayQuery(t *testing.T) {
	l := wireTown(t)
	c := l.connect(t, "analyst")
	for _, pair := range [][2]string{
		{
			"select table_schema, table_name, table_type from information_schema.tables order by 2",
			"delivery|all_kinds|BASE TABLE / delivery|cheap|VIEW / delivery|prices|BASE TABLE / delivery|regions|BASE TABLE",
		},
		{"select nspname from pg_namespace order by 1", "delivery / information_schema / pg_catalog"},
		{"select count(*) from sluice.pg_catalog.pg_attribute where attname in ('email', 'contact', 'n')", "0"},
		{
			"select data_type, numeric_precision, numeric_scale from information_schema.columns " +
				"where table_name = 'all_kinds' and column_name in ('amount', 'tags', 'sent') order by ordinal_position",
			"numeric|9|2 / timestamp with time zone|NULL|NULL / ARRAY|NULL|NULL",
		},
		{"select obj_description('delivery.prices'::regclass), col_description('prices'::regclass, 2)", "What's on offer|In euros"},
		{"select oid::regclass from pg_class where relname like 'all\\_%'", "delivery.all_kinds"},
		{"select has_table_privilege('delivery.prices', 'select'), has_table_privilege('raw.goods', 'select')", "t|f"},
		{"select 'raw.people'::regclass", "42P01"},
		{"select to_regclass('raw.people'), current_user", "NULL|analyst"},
		{"select 1" + strings.Repeat("::regclass", 1000), "54000"},
		{"from pg_class" + strings.Repeat(", pg_settings", 1000), "54000"},
		{"select count(*) from (with pg_class as (select 1) select 1), pg_class", "4"},
		{"from pg_catalog.pg_shadow", "42P01"},
		{"from pg_class, delivery.prices", "0A000"},
		{"from pg_class, system.information_schema.tables", "0A000"},
		{"from pg_class, duckdb_tables()", "42000"},
	} {
		c.gives(pair[0], pair[1])
	}
	var oid uint32
	must(t, c.QueryRow(t.Context(), "select oid from pg_class where relname = $1", "prices").Scan(&oid))
	c.givesWith(
		"select attname from pg_attribute where attrelid = $1 and attname = any($2)",
		"sku",
		oid,
		[]string{"sku"},
	)
	c.givesWith("select current_setting($1), count(*) from pg_views", "UTC|1", "timezone")
	l.connect(t, "root").gives("select count(*), count(*) filter (relname = 'people') from pg_class", "9|2")
}

// Each query has the constructs that a tool depends on when it connects or lists columns.
func TestWireCatalogAnswersTools(t *testing.T) {
	c := wireTown(t).connect(t, "analyst")
	for _, test := range []struct{ tool, sql, want string }{
		{
			"Npgsql",
			"select typname, p.proname from pg_type t join pg_proc p on p.oid = t.typreceive " +
				"where t.oid in (23, 1007) order by t.oid",
			"int4|int4recv / _int4|array_recv",
		},
		{
			"ADBC",
			"select typreceive from pg_type where (typreceive != 0 or typsend != 0) " +
				"and oid in (16, 1082, 1700) order by oid",
			"boolrecv / date_recv / numeric_recv",
		},
		{
			"Metabase",
			`select format('%s', udt_name), format('"%s".%L', udt_schema, 'x'), ` +
				"col_description(cast(cast(format('%I.%I', table_schema, table_name) as regclass) as oid), " +
				"ordinal_position) from information_schema.columns " +
				"where table_name = 'prices' and column_name = 'price'",
			`int8|"pg_catalog".'x'|In euros`,
		},
		{
			"Grafana",
			"select trim(s[i]) from pg_database, generate_series(1, 2) as i, " +
				"string_to_array(current_setting('search_path'), ',') s order by i",
			`"$user" / public`,
		},
		{"Grafana", `select parse_ident('Delivery."a.""B"')`, `{delivery,"a.\"B"}`},
		{"DBeaver", "select pg_stat_get_numscans(indexrelid) from pg_index", ""},
		{"no tool", "select format('{}!', 1)", "1!"},
	} {
		if got := c.simple(test.sql); got != test.want {
			t.Errorf("for %s: %s\n got %s\nwant %s", test.tool, test.sql, got, test.want)
		}
	}
}
