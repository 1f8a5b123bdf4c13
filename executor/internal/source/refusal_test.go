package source

import (
	"context"
	"errors"
	"strings"
	"testing"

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
		"empty":            {files: folder{"t.csv": "\n"}, want: "t.csv is empty"},
		"long row":         {files: folder{"t.csv": "a,b\n1,2\n3,4\n5,6," + secret}, want: "t.csv, line 4: the row has more cells"},
		"surplus empty":    {files: folder{"t.csv": "a,b\n" + secret + ", Jr.,\n"}, want: "line 2: the row has more cells"},
		"late short row":   {files: folder{"1.csv": "a,b\n", "2.csv": "a,b\n" + many + secret}, want: "2.csv, line 30002: the row has fewer cells"},
		"open quote":       {files: folder{"t.csv": "a,b\n1,\"" + secret + "\n2,x\n"}, want: "not closed"},
		"huge row":         {files: folder{"t.csv": "a,b\n1," + strings.Repeat(secret, 300_000) + "\n2,x\n"}, want: "longer than 2 MB"},
		"mixed endings":    {files: folder{"t.csv": "a,b\n1," + secret + "\r\n"}, want: "line endings"},
		"latin-1":          {files: folder{"t.csv": "a,b\n" + many + "1," + secret + "\xe4\n"}, want: "line 30002: the text is not UTF-8"},
		"latin-1 header":   {files: folder{"t.csv": "a,\xe4\n"}, want: "not UTF-8"},
		"utf-16":           {files: folder{"t.csv": "\xff\xfea\x00"}, want: "UTF-16"},
		"spreadsheet":      {files: folder{"t.csv": "PK\x03\x04"}, want: "spreadsheet"},
		"title":            {files: folder{"t.csv": secret + "\na;b\n1;2\n"}, want: "title"},
		"padded title":     {files: folder{"t.csv": secret + ",\na,b\n"}, want: "title"},
		"same name":        {files: folder{"t.csv": secret + "," + secret + "\n"}, want: "columns 1 and 2 have the same name"},
		"no header":        {files: folder{"t.csv": "a,b,c,d," + secret + "@example.org\n"}, want: "looks like data"},
		"cut gzip":         {files: folder{"t.csv.gz": compressed[:len(compressed)-20]}, want: "complete"},
		"unknown format":   {files: folder{"t.xlsx": "x"}, want: "does not tell its format"},
		"two formats":      {files: folder{"t.csv": "a", "t.json": "{}"}, want: "one format"},
		"text in a number": {folder{"t.csv": "a,b\n" + many + secret + ",x"}, declared("BIGINT"), `"a" has a value in row 30001 that does not fit BIGINT`},
		"lost zeros":       {folder{"t.csv": "a\n00420"}, remembered("BIGINT"), "does not fit"},
		"rounded integer":  {folder{"t.csv": "a\n1.5"}, declared("BIGINT"), "does not fit"},
		"rounded decimal":  {folder{"t.csv": "a\n1.255"}, declared("DECIMAL(9,2)"), "does not fit"},
		"day or month":     {folder{"t.csv": "a\n01/02/2024"}, declared("DATE"), "does not fit"},

		"json syntax":     {files: folder{"t.jsonl": "{\"a\":1}\n{\"" + secret + "\":" + secret + "}"}, want: "line 2: this is not valid JSON"},
		"json cut":        {files: folder{"t.json": `[{"a":"` + secret + `"}`}, want: "ends too early"},
		"json latin-1":    {files: folder{"t.json": "{\"a\":\"\xe4x\"}"}, want: "not UTF-8"},
		"json scalar":     {files: folder{"t.json": "[{\"a\":1},\nnull]"}, want: "line 2: a record is not an object"},
		"json two arrays": {files: folder{"t.json": `[{"a":1}] [{"a":2}]`}, want: "more follows"},
		"json same key":   {files: folder{"t.json": `{"` + secret + `":1,"` + secret + `":2}`}, want: "same key twice"},
		"json key case":   {files: folder{"t.json": `{"a":1} {"A":2}`}, want: "only by case"},
		"json keyed":      {files: folder{"t.json": `{"` + secret + `@example.org":{}}`}, want: "look like data"},
		"json digits":     {files: folder{"t.json": `{"a":[0.12345678901234567890123]}`}, want: "more digits"},
		"json empty":      {files: folder{"t.json": "[]"}, want: "no record"},
		"json fraction":   {folder{"t.json": `{"a":1.5}`}, remembered("BIGINT"), "does not fit"},
		"json new field":  {folder{"t.json": `{"a":{"x":1,"y":"` + secret + `"}}`}, remembered("STRUCT(x BIGINT)"), "does not fit"},

		"parquet empty":   {files: folder{"t.parquet": ""}, want: "cannot be read as Parquet"},
		"parquet cut":     {files: folder{"t.parquet": stored[:len(stored)/2]}, want: "cannot be read as Parquet"},
		"parquet damaged": {files: folder{"t.parquet": stored[:4] + strings.Repeat("\xff", 50) + stored[54:]}, want: "cannot be read as Parquet"},
		"parquet types":   {files: folder{"1.parquet": parquet(t, "SELECT 1 a"), "2.parquet": parquet(t, "SELECT 1.5 a")}, want: "2.parquet: the column"},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Protected, c.options.Thorough = true, true
			_, err := inspect(t, c.files.find(t), c.options)
			if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %.400v, want %q", err, c.want)
			}
		})
	}
}

func TestAnOpenMisfitIsQuoted(t *testing.T) {
	_, err := inspect(t, folder{"t.csv": "a\n1\nn/a\n"}.find(t), declared("BIGINT"))
	if err == nil || !strings.Contains(err.Error(), `t.csv: the column "a" has a value "n/a" in row 2`) {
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
