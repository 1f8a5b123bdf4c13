package source

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

func TestRefusalsNameTheCauseAndQuoteNothingProtected(t *testing.T) {
	const secret = "qzsecret"
	many := strings.Repeat("1,"+secret+"\n", 30_000)
	compressed, stored := gzipped(t, "a,b\n"+many), parquet(t, "SELECT '"+secret+"' || i AS a FROM range(1000) t(i)")
	for name, c := range map[string]struct {
		files   folder
		options Options
		want    string
	}{
		"empty": {files: folder{"t.csv": "\n"}, want: "t.csv is empty"},
		"long row": {
			files: folder{"t.csv": "a,b\n1,2\n3,4\n5,6," + secret}, want: "t.csv, line 4: the row has more cells",
		},
		"surplus empty": {
			files: folder{"t.csv": "a,b\n" + secret + ", Jr.,\n"}, want: "line 2: the row has more cells",
		},
		"late short row": {
			files: folder{"1.csv": "a,b\n", "2.csv": "a,b\n" + many + secret},
			want:  "2.csv, line 30002: the row has fewer cells",
		},
		"open quote":     {files: folder{"t.csv": "a,b\n1,\"" + secret + "\n2,x\n"}, want: "not closed"},
		"spreadsheet":    {files: folder{"t.csv": "PK\x03\x04"}, want: "spreadsheet"},
		"padded title":   {files: folder{"t.csv": secret + ",\na,b\n"}, want: "`skip`"},
		"no header":      {files: folder{"t.csv": "a,b,c,d," + secret + "@example.org\n"}, want: "looks like data"},
		"cut gzip":       {files: folder{"t.csv.gz": compressed[:len(compressed)-20]}, want: "complete"},
		"unknown format": {files: folder{"t.ods": "x"}, want: "does not tell its format"},
		"two formats":    {files: folder{"t.csv": "a", "t.json": "{}"}, want: "one format"},
		"text in a number": {
			folder{"t.csv": "a,b\n" + many + secret + ",x"},
			declared("BIGINT"),
			`"a" has a value in line 30002 that does not fit BIGINT`,
		},
		"lost zeros":      {folder{"t.csv": "a\n00420"}, remembered("BIGINT"), "does not fit"},
		"rounded integer": {folder{"t.csv": "a\n1.5"}, declared("BIGINT"), "does not fit"},
		"rounded decimal": {folder{"t.csv": "a\n1.255"}, declared("DECIMAL(9,2)"), "does not fit"},
		"day or month":    {folder{"t.csv": "a\n01/02/2024"}, declared("DATE"), "date_format"},

		"two encodings": {
			files: folder{"t.csv": "a,b\n1,ä\n" + many + "1," + secret + "\xe4\n"},
			want:  "line 30003: the text is not UTF-8",
		},
		"bare utf-16": {files: folder{"t.csv": encoded(t, "utf-16le", "a,b\n1,"+secret)}, want: "`encoding`"},
		"utf-32":      {files: folder{"t.csv": encoded(t, "utf-32le", "\ufeffa,b\n1,"+secret)}, want: "`encoding`"},
		"after a title": {
			files: folder{"t.csv": "Report\r\n\na;b\r1;\"x\ny\"\n2;" + secret + ";3\n4;z"},
			want:  "line 6: the row has more cells",
		},
		"cut last row": {files: folder{"t.csv": "a,b\n1,x\n2,y\n\n3"}, want: "line 5: the row has fewer cells"},
		"wrong total": {
			files: folder{"t.csv": "a,b\n" + secret + ",1\ny,2\nTotal,4"},
			want:  "line 4: the row is called a total",
		},
		"names or data":   {files: folder{"t.csv": ",score\n" + secret + ",excused\ny,2\nz,3"}, want: "`header_rows`"},
		"title over text": {files: folder{"t.csv": "name\n" + secret + ",x\ny,z\nv,w"}, want: "`skip`"},
		"thousand":        {files: folder{"t.csv": "a;b\n1.234;" + secret}, want: "`decimal`"},
		"comma thousand":  {files: folder{"t.csv": "a,b\n\"1,234\"," + secret}, want: "`decimal`"},
		"short year":      {files: folder{"t.csv": "a\n1/31/24"}, want: "year has two digits"},
		"told date": {
			folder{"t.csv": "a\n01/02/2024\n01/13/2024"},
			withDialect(dialect.Dialect{DateFormat: "%d/%m/%Y"}),
			"in line 3 that does not fit DATE",
		},
		"told column": {
			folder{"t.csv": "a\n01/02/2024\n" + secret},
			withDialect(dialect.Dialect{DateFormats: map[string]string{"A": "%d/%m/%Y"}}),
			"in line 3 that does not fit DATE",
		},
		"no such column": {
			folder{"t.csv": "a\n1"},
			withDialect(dialect.Dialect{DateFormats: map[string]string{"b": "%d/%m/%Y"}}),
			`no column "b"`,
		},
		"bad format": {
			folder{"t.csv": "a\n1"}, withDialect(dialect.Dialect{DateFormat: "%d/%m"}), "is not usable",
		},
		"bad encoding": {folder{"t.csv": "a\n1"}, withDialect(dialect.Dialect{Encoding: "klingon"}), "is unknown"},
		"bad workbook": {files: folder{"t.xlsx": secret}, want: "cannot be read as xlsx"},

		"json syntax": {
			files: folder{"t.jsonl": "{\"a\":1}\n{\"" + secret + "\":" + secret + "}"},
			want:  "line 2: this is not valid JSON",
		},
		"json cut":        {files: folder{"t.json": `[{"a":"` + secret + `"}`}, want: "ends too early"},
		"json scalar":     {files: folder{"t.json": "[{\"a\":1},\nnull]"}, want: "line 2: a record is not an object"},
		"json two arrays": {files: folder{"t.json": `[{"a":1}] [{"a":2}]`}, want: "more follows"},
		"json same key":   {files: folder{"t.json": `{"` + secret + `":1,"` + secret + `":2}`}, want: "same key twice"},
		"json key case":   {files: folder{"t.json": `{"a":1} {"A":2}`}, want: "only by case"},
		"json keyed":      {files: folder{"t.json": `{"` + secret + `@example.org":{}}`}, want: "look like data"},
		"json digits":     {files: folder{"t.json": `{"a":[0.12345678901234567890123]}`}, want: "more digits"},
		"json empty":      {files: folder{"t.json": "[]"}, want: "no record"},
		"json fraction":   {folder{"t.json": `{"a":1.5}`}, remembered("BIGINT"), "does not fit"},
		"json field type": {
			folder{"t.json": `{"a":{"x":"` + secret + `"}}`}, remembered("STRUCT(x BIGINT)"), "does not fit",
		},

		"parquet empty": {files: folder{"t.parquet": ""}, want: "cannot be read as Parquet"},
		"parquet cut":   {files: folder{"t.parquet": stored[:len(stored)/2]}, want: "cannot be read as Parquet"},
		"parquet damaged": {
			files: folder{"t.parquet": stored[:4] + strings.Repeat("\xff", 50) + stored[54:]},
			want:  "cannot be read as Parquet",
		},
		"parquet types": {
			files: folder{"1.parquet": parquet(t, "SELECT 1 a"), "2.parquet": parquet(t, "SELECT 1.5 a")},
			want:  "2.parquet: the column",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Protected, c.options.Thorough = true, true
			_, err := inspect(t, c.files.find(t), c.options)
			if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), c.want) ||
				strings.Contains(err.Error(), secret) {
				t.Errorf("got %.400v, want %q", err, c.want)
			}
		})
	}
}

func TestAnOpenMisfitIsQuoted(t *testing.T) {
	_, err := inspect(t, folder{"t.csv": "a\n1\nn/a\n"}.find(t), declared("BIGINT"))
	if err == nil || !strings.Contains(err.Error(), `t.csv: the column "a" has a value "n/a" in line 3`) {
		t.Errorf("got %v", err)
	}
}

func TestCancellationIsNotBadInput(t *testing.T) {
	inspector, err := NewInspector(t.Context())
	must(t, err)
	defer func() { must(t, inspector.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = inspector.Inspect(ctx, folder{"t.csv": "a\n1"}.find(t), Options{})
	if !errors.Is(err, context.Canceled) || fault.KindOf(err) == fault.Invalid {
		t.Errorf("got %v", err)
	}
}
