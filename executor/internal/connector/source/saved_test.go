package source

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

func encoded(t *testing.T, name, text string) string {
	to, err := dialect.Encoding(name)
	must(t, err)
	content, err := to.NewEncoder().String(text)
	must(t, err)
	return content
}

func TestFilesAsSavedEqualTheCleanOne(t *testing.T) {
	const clean = "item,price,day\nTür,1234.5,2024-01-31\nÖl,-2.5,2024-02-01\n"
	const header, body = "item,price,day\n", "Tür,1234.5,2024-01-31\nÖl,-2.5,2024-02-01\n"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, c := range map[string]struct{ content, note string }{
		"clean":           {clean, ""},
		"pipes":           {with(",", "|"), "split at '|'"},
		"sep line":        {"sep=~\n" + with(",", "~"), ""},
		"padded":          {with(",", ", "), ""},
		"padded, quoted":  {with(",-2.5", `,"-2.5"`, ",", ", "), ""},
		"mixed line ends": {with("day\n", "day\r\n", "31\n", "31\r"), ""},
		"windows-1252":    {encoded(t, "cp1252", clean), "windows-1252"},
		"utf-16":          {encoded(t, "utf-16be", "\ufeff"+clean), ""},
		"gzip":            {gzipped(t, encoded(t, "cp1252", "Stock\n"+clean)), "from line 2"},
		"zstd":            {zstandard(t, clean+"Source: us\n"), "footer from line 4"},
		"titles":          {"Stock report,,\n# by us, today\n,,\n" + clean, "from line 4"},
		"details":         {"Author,Kim\nDate,2024-01-01\n\n" + clean, "from line 4"},
		"groups":          {"What,,When\n" + clean, "header of 2 rows"},
		"units":           {header + ",EUR,\n" + body, "header of 2 rows"},
		"empty rows":      {with("31\n", "31\n,,\n \n\n") + ",,\n", "3 empty rows"},
		"joined":          {with("31\n", "31\n\ufeff"+header), "repeats its header in 1 row"},
		"total":           {clean + "Total,1232,\n\nGenerated on Monday,,\n", "footer from line 4"},
		"row count":       {clean + "(2 rows)\n", "footer"},
		"empty columns":   {"," + strings.TrimSuffix(with("\n", ",\n,"), ","), ""},
		"data ends in ,":  {with("31\n", "31,\n", "01\n", "01,\n"), ""},
		"german":          {"item;price;day\nTür;1.234,50;31.01.2024\nÖl;-2,5;1.2.2024\n", "like 1.234,5"},
		"french":          {"item;price;day\nTür;1\u202f234,5;31/01/2024\nÖl;−2,5;01/02/2024\n", "%d/%m/%Y"},
		"american":        {"item,price,day\nTür,\"1,234.50\",1/31/2024\nÖl,(2.50),2/1/2024\n", "%m/%d/%Y"},
		"swiss":           {"item\tprice\tday\nTür\t1'234.5\t31 Jan 2024\nÖl\t2.5-\t2024-02-01\n", "%d %b %Y"},
	} {
		t.Run(name, func(t *testing.T) {
			r := wantTable(
				t,
				folder{"t.csv": c.content}.find(t),
				Options{Protected: true},
				"item VARCHAR, price DOUBLE, day DATE",
				`["Tür",1234.5,"2024-01-31"] ["Öl",-2.5,"2024-02-01"]`,
			)
			notes := strings.Join(r.Notes, "\n")
			if !strings.Contains(notes, c.note) || strings.Contains(notes, "Tür") || strings.Contains(notes, "Kim") {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
			if name == "clean" && (len(r.feeds) > 0 || notes != "") {
				t.Errorf("a clean file has %d feeds and the notes %q", len(r.feeds), notes)
			}
		})
	}
}

func TestGuessesLoseNothingAndOptionsSettleThem(t *testing.T) {
	type d = dialect.Dialect
	for name, c := range map[string]struct {
		content      string
		options      Options
		schema, rows string
	}{
		"names": {content: "a,A,,a_2\n1,2,3,4", schema: "a BIGINT, A_3 BIGINT, " +
			"column3 BIGINT, a_2 BIGINT", rows: "[1,2,3,4]"},
		"spanning names": {content: "id,sales,,costs,\n,q1,q2,q1,q2\n1,2,3,4,5", schema: "id BIGINT, " +
			"sales q1 BIGINT, sales q2 BIGINT, costs q1 BIGINT, costs q2 BIGINT", rows: "[1,2,3,4,5]"},
		"words first": {
			content: "a,b\nx,unknown\ny,1\nz,2",
			schema:  "a VARCHAR, b VARCHAR",
			rows:    `["x","unknown"] ["y","1"] ["z","2"]`,
		},
		"sparse last row": {
			content: "a,b\nx,1\n\nNote pad,", schema: "a VARCHAR, b BIGINT", rows: `["x",1] ["Note pad",null]`,
		},
		"codes": {
			content: "a;b;c;d;e\n192.168.100.200;123 456 789;01,5;1.2.24;2,5",
			schema:  "a VARCHAR, b VARCHAR, c VARCHAR, d VARCHAR, e DOUBLE",
			rows:    `["192.168.100.200","123 456 789","01,5","1.2.24",2.5]`,
		},
		"lists": {content: "a,b\n\"1,2\",0.5", schema: "a VARCHAR, b DOUBLE", rows: `["1,2",0.5]`},
		"long decimal": {
			content: "a;b\n0,12345678901234567890123;x",
			schema:  "a VARCHAR, b VARCHAR",
			rows:    `["0,12345678901234567890123","x"]`,
		},
		"no such day": {
			content: "a\n31.01.2024\n31.02.2024", schema: "a VARCHAR", rows: `["31.01.2024"] ["31.02.2024"]`,
		},
		"by neighbours": {
			content: "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024 1:05 PM",
			schema:  "a BIGINT, b DOUBLE, c DATE, d TIMESTAMP",
			rows:    `[1234,0.5,"2024-02-01","2024-02-13 13:05:00"]`,
		},
		"fractions": {
			content: "a,b\n31.01.2024 13:45:00.5,31.01.2024 13:45:00.123456789",
			schema:  "a TIMESTAMP, b VARCHAR",
			rows:    `["2024-01-31 13:45:00.5","31.01.2024 13:45:00.123456789"]`,
		},

		"separator": {"a\n1,5\n2,5", withDialect(d{Separator: ";"}), "a DOUBLE", "[1.5] [2.5]"},
		"encoding": {
			encoded(t, "cp1251", "a\nМосква"),
			withDialect(d{Encoding: "windows-1251"}),
			"a VARCHAR",
			`["Москва"]`,
		},
		"utf-32": {
			encoded(t, "utf-32le", "\ufeffa\nä"), withDialect(d{Encoding: "utf-32"}), "a VARCHAR", `["ä"]`,
		},
		"marked": {"\ufeffa\nä", withDialect(d{Encoding: "windows-1251"}), "a VARCHAR", `["ä"]`},
		"late utf-8": {
			"a\n" + strings.Repeat("x", 4093) + "ä",
			Options{},
			"a VARCHAR",
			`["` + strings.Repeat("x", 4093) + `ä"]`,
		},
		"html": {"a\nä<meta charset=latin1>", Options{}, "a VARCHAR", `["ä<meta charset=latin1>"]`},
		"frame": {
			"\"odd\nx,y\n1,2\n3,4\n5,6,7",
			withDialect(d{Skip: new(2), HeaderRows: new(0), Footer: new(1)}),
			"column1 BIGINT, column2 BIGINT",
			"[1,2] [3,4]",
		},
		"no footer": {
			"a,b\nx,1\nTotal,1", withDialect(d{Footer: new(0)}), "a VARCHAR, b BIGINT", `["x",1] ["Total",1]`,
		},
		"decimal":   {"a,b\n1.234,1.5", withDialect(d{Decimal: ","}), "a BIGINT, b VARCHAR", `[1234,"1.5"]`},
		"thousands": {"a\n123 456", withDialect(d{Thousands: "space"}), "a BIGINT", "[123456]"},
		"nulls": {
			"a,b\n1,-\n n/a,x",
			withDialect(d{Nulls: []string{"n/a", "-"}}),
			"a BIGINT, b VARCHAR",
			`[1,null] [null,"x"]`,
		},
		"dates": {
			"a,b,c\n01/02/24,01/02/2024,20240131",
			withDialect(d{DateFormat: "DD/MM/YY", DateFormats: map[string]string{"b": "%m/%d/%Y", "c": "%Y%m%d"}}),
			"a DATE, b DATE, c DATE", `["2024-02-01","2024-01-02","2024-01-31"]`,
		},
		"declared": {"a;b\n1.234,50;x", declared("DECIMAL(9,2)"), "a DECIMAL(9,2), b VARCHAR", `[1234.5,"x"]`},
	} {
		t.Run(
			name,
			func(t *testing.T) { wantTable(t, folder{"t.csv": c.content}.find(t), c.options, c.schema, c.rows) },
		)
	}
}

func TestALaterFileIsReadLikeTheEarlier(t *testing.T) {
	first, err := inspect(
		t,
		folder{"t.csv": encoded(t, "cp1251", "a\tb\tc\n2,5\t01/31/2024\tДа")}.find(t),
		withDialect(dialect.Dialect{Encoding: "cp1251"}),
	)
	must(t, err)
	later := folder{"t.csv": encoded(t, "cp1251", "a\tb\tc\n1.234\t01/02/2024\tНет")}.find(t)
	wantTable(t, later, Options{Earlier: first.Learnt}, "a BIGINT, b DATE, c VARCHAR", `[1234,"2024-01-02","Нет"]`)
	unlike := folder{"t.csv": "a,b,c\n1.5,13/02/2024,ä"}.find(t)
	wantTable(t, unlike, Options{Earlier: first.Learnt}, "a DOUBLE, b DATE, c VARCHAR", `[1.5,"2024-02-13","ä"]`)
}

func TestAGlobMixesCleanAndConvertedFiles(t *testing.T) {
	wantTable(
		t,
		folder{"1.csv": "a,b\n1,x", "2.csv": "T\nb;a\ny;2", "3.csv": "T\nb;a\n\xe4;3", "4.csv": "a,b\n4,z"}.find(t),
		Options{},
		"a BIGINT, b VARCHAR",
		`[1,"x"] [2,"y"] [3,"ä"] [4,"z"]`,
	)
	wantTable(
		t,
		folder{
			"1.json": encoded(t, "utf-16le", "\ufeff"+`[{"a":1,"b":{"c":["ä"]}},{"a":2}]`),
			"2.json": `{"a":3}`,
		}.find(t),
		Options{},
		"a BIGINT, b STRUCT(c VARCHAR[])",
		`[1,{"c":["ä"]}] [2,null] [3,null]`,
	)
}

// As in a load, a reading that fails is followed by a thorough one.
func TestWhatLiesBeyondTheSample(t *testing.T) {
	many := strings.Repeat("1;01/02/2024;padding padding\n", 11_000)
	for name, c := range map[string]struct {
		late, last string
		options    Options
	}{
		"a day that settles it": {late: "1;01/13/2024;x\n", last: `[1,"2024-01-13","x"]`},
		"another encoding":      {late: "1;13/01/2024;\xe4\n", last: `[1,"2024-01-13","ä"]`},
		"an empty row":          {late: ";;\n1;13/01/2024;x\n", last: `[1,"2024-01-13","x"]`},
		"the header": {
			late: "a;b;c\n1;13/01/2024;x\n", last: `[1,"2024-01-13","x"]`, options: declared("BIGINT"),
		},
		"a footer": {late: "1;13/01/2024;x\nSource: us;;\n", last: `[1,"2024-01-13","x"]`},
		"a thousand": {
			late: "1.000;13/01/2024;x\n", last: `[1000,"2024-01-13","x"]`, options: declared("BIGINT"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := folder{"t.csv": "a;b;c\n" + many + c.late}.find(t)
			if name != "a day that settles it" {
				c.options.Earlier = dialect.Dialect{Decimal: ",", DateFormats: map[string]string{"b": "%d/%m/%Y"}}
			}
			var rows []string
			for _, c.options.Thorough = range []bool{false, true} {
				reading, err := inspect(t, files, c.options)
				must(t, err)
				if rows, err = read(t, files, reading); err == nil {
					break
				}
			}
			if len(rows) != 11_001 || rows[11_000] != c.last {
				t.Errorf("got %d rows, the last %s", len(rows), rows[max(len(rows)-1, 0):])
			}
		})
	}
}
