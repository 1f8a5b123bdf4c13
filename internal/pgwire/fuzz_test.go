package pgwire

import (
	"testing"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/lex"
	"github.com/sluice-data/sluice/internal/pgwire/settings"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// FuzzSQL checks that no SQL causes a panic, and that what is written out reads back as the same tokens.
func FuzzSQL(f *testing.F) {
	for _, sql := range []string{
		`select E'\x41\'', $a$'$a$, "a""b", 1e3, x'1F' /* /* */ */ from sluice.a.b where c * $1 = any($2) -- d`,
		`select c.oid::pg_catalog.regclass, cast(x as name) from pg_class c where a operator(pg_catalog.~~) '{a}'::text[]`,
		`with a(b) as (table c) select current_setting('x'::text, true), trim(a from b) from (a join pg_settings), d`,
		`from pg_type, generate_series(cast($1 as numeric[]), $1::numeric) i where p.oid = typsend and $1 is null`,
		`copy a.b (c) to stdout with csv header force quote *; set local time zone 'UTC'; fetch absolute -1 from c`,
		`declare c binary cursor with hold for select 1; begin isolation level read committed; rollback to a`,
	} {
		f.Add(sql)
	}
	connection := dialect.Connection{
		Settings: settings.New("ana"),
		Tables:   func() ([]contract.ReadableTable, error) { return []contract.ReadableTable{{Zone: "z", Name: "d"}}, nil },
	}
	f.Fuzz(func(t *testing.T, sql string) {
		_, _ = statement.Parse(sql)
		_, _ = dialect.Parameters(sql, 0)
		_, _ = dialect.NewProbe(sql)
		_, _ = dialect.Fill(sql, []dialect.Filling{{SQL: "1", Type: values.ByName("numeric"), IsNull: true}})
		_, _ = dialect.Translate(sql, connection)
		tokens, err := lex.Scan(sql)
		if err != nil {
			return
		}
		again, err := lex.Scan(tokens.SQL())
		if err != nil || again.SQL() != tokens.SQL() || len(again) != len(tokens) {
			t.Errorf("%q is written as %q, which reads as %q, with the error %v", sql, tokens.SQL(), again.SQL(), err)
		}
	})
}

// FuzzParameter checks that any bytes, sent as any type, are refused or become nothing but casts of strings.
func FuzzParameter(f *testing.F) {
	for _, data := range []string{
		"'", `\'`, `{"a\"",NULL,b}`, "1e5", `\x27`, "P1Y", "0044-03-15 BC", "\x00\x01\xff\xff\x00\x00\x00\x02\x00\x07",
		"\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x19\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01'",
	} {
		f.Add([]byte(data))
	}
	types := []values.Type{{}}
	for _, scalar := range values.Scalars {
		types = append(types, values.ByOID(scalar.OID), values.ByOID(scalar.ArrayOID))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parameterType := range types {
			for _, inBinary := range []bool{false, true} {
				if literal, err := parameterType.Literal(data, inBinary); err == nil {
					wantOnlyCasts(t, literal)
				}
			}
		}
	})
}

func wantOnlyCasts(t *testing.T, literal string) {
	tokens, err := lex.Scan(literal)
	must(t, err)
	tokens.Visit(func(list lex.Tokens, i int) {
		token := list[i]
		isType := list.At(0).Kind != lex.Word && list.At(1).Is("as") || list.At(0).Is("null")
		isNumberOfType := token.Kind == lex.Number && len(list) == 3 && list[1].Is(",")
		if token.Kind != lex.String && token.Kind != lex.Group && !token.Is("cast", "null", ",") && !isType &&
			!isNumberOfType {
			t.Errorf("%s has the token %s", literal, token.Text)
		}
	})
}
