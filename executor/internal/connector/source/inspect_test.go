package source

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func gzipped(t *testing.T, content string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := writer.Write([]byte(content))
	must(t, err)
	must(t, writer.Close())
	return buffer.String()
}

func zstandard(t *testing.T, content string) string {
	writer, err := zstd.NewWriter(nil)
	must(t, err)
	return string(writer.EncodeAll([]byte(content), nil))
}

func TestGuessedTypes(t *testing.T) {
	cases := [][2]string{
		{"0|-7| 12 |9223372036854775807", "BIGINT"},
		{"1|1.50|-.5|2e-05|1.5E3|0.0", "DOUBLE"},
		{"0.30000000000000004|0.10000000000000001", "DOUBLE"},
		{"true|FALSE", "BOOLEAN"},
		{"2024-02-29|0999-01-01", "DATE"},
		{"2024-02-29|2024-01-31T13:45|2024-01-31 13:45:00.123456000", "TIMESTAMP"},
		{"2024-01-31T13:45:00Z|2024-01-31 13:45:00+0100", "TIMESTAMP WITH TIME ZONE"},
		{"13:45:00", "TIME"},
	}
	for _, values := range []string{
		"",
		"1|00420",
		"1|+49",
		"1|1_000",
		"1|0x1F",
		"1|12E3",
		"1|9223372036854775808",
		"1.5|9007199254740993",
		"1.5|01.5",
		"1.5|NaN",
		"0.12345678901234567890123",
		"1.5|1e+999",
		"1.5|1e-999",
		"1|true",
		"1.5|1_0.5",
		"1.5|1.",
		"2023-02-29",
		"2024-01-31|infinity",
		"12:30",
		"2024-01-31 13:45:00.123456789", "2024-01-31 13:45:00|2024-01-31 13:45:00Z",
	} {
		cases = append(cases, [2]string{values, textType})
	}
	lines := make([][]string, 7)
	for i, c := range cases {
		cells := append([]string{fmt.Sprint("c", i)}, strings.Split(c[0]+"||||||", "|")...)
		for row := range lines {
			lines[row] = append(lines[row], cells[row])
		}
	}
	var content string
	for _, cells := range lines {
		content += strings.Join(cells, ",") + "\n"
	}
	reading, err := inspect(t, folder{"t.csv": content}.find(t), Options{})
	must(t, err)
	for i, c := range cases {
		if got := reading.Columns[i].Type; got != c[1] {
			t.Errorf("%q is %s, want %s", c[0], got, c[1])
		}
	}
}

func TestReadings(t *testing.T) {
	const ab = "a BIGINT, b VARCHAR"
	for name, c := range map[string]struct {
		files        folder
		options      Options
		schema, rows string
	}{
		"quotes": {
			files:  folder{"t.csv": "a,b\n1,\"x,\"\"\ny\"\n\n2,\"\"\n,#z"},
			schema: ab,
			rows:   `[1,"x,\"\ny"] [2,null] [null,"#z"]`,
		},
		"windows":     {files: folder{"T.CSV": "\ufeff\r\n\"a\"; b \r\n1;x,y\r\n"}, schema: ab, rows: `[1,"x,y"]`},
		"classic mac": {files: folder{"t.tsv": "\ra\tb\r1\tx,y\r"}, schema: ab, rows: `[1,"x,y"]`},
		"one column":  {files: folder{"t.csv": "a\n1\n\n2\n"}, schema: "a BIGINT", rows: "[1] [null] [2]"},
		"header only": {files: folder{"t.csv": "a,b"}, options: remembered("BIGINT"), schema: ab},
		"odd names": {files: folder{"t.csv": ",\"x\"\"'; --\",c0,2024\n1,2,3,4"}, schema: `column1 BIGINT, ` +
			`x"'; -- BIGINT, c0 BIGINT, 2024 BIGINT`, rows: "[1,2,3,4]"},
		"dotted": {
			files:  folder{"t.csv": "a;b\n1.234;1.234\n5;0.5\n"},
			schema: "a DOUBLE, b DOUBLE",
			rows:   `[1.234,1.234] [5.0,0.5]`,
		},
		"by name": {
			files:  folder{"1.csv": "a,b\n1,x", "2.csv": "B;A\ny;2", "3.csv": "a\n3"},
			schema: ab,
			rows:   `[1,"x"] [2,"y"] [3,null]`,
		},
		"compressed": {
			files:  folder{"1.csv.gz": gzipped(t, "a,b\n1,x"), "2.csv.zst": zstandard(t, "a,b\n2,y")},
			schema: ab,
			rows:   `[1,"x"] [2,"y"]`,
		},
		"given format": {
			files: folder{"t.dat": "a|b\n1|x"}, options: Options{Format: "csv"}, schema: ab, rows: `[1,"x"]`,
		},
		"as string": {
			files: folder{"t.csv": "A\n1.10"}, options: declared("VARCHAR"), schema: "A VARCHAR", rows: `["1.10"]`,
		},
		"as integer": {
			files:   folder{"t.csv": "a\n007\n+1.0"},
			options: declared("BIGINT"),
			schema:  "a BIGINT",
			rows:    "[7] [1]",
		},
		"as boolean": {
			files:   folder{"t.csv": "a\nYes\n0"},
			options: declared("BOOLEAN"),
			schema:  "a BOOLEAN",
			rows:    "[true] [false]",
		},
		"as date": {
			files:   folder{"t.csv": "a\n2024/1/31"},
			options: declared("DATE"),
			schema:  "a DATE",
			rows:    `["2024-01-31"]`,
		},
		"as decimal": {
			files:   folder{"t.csv": "a\n1.250"},
			options: declared("DECIMAL(9,2)"),
			schema:  "a DECIMAL(9,2)",
			rows:    "[1.25]",
		},
		"as other types": {
			files: folder{"t.csv": "a\n5"}, options: remembered("SMALLINT"), schema: "a SMALLINT", rows: "[5]",
		},

		"json array": {
			files: folder{"t.json": `[{"n": 1, "opts": {}, "at": {"floor": 2}}, {"n": 2.5, "opts": {}, "day": ` +
				`"2024-01-31", "l": [[1], null]}]`},
			schema: `n DOUBLE, opts VARCHAR, at STRUCT(floor BIGINT), day DATE, l BIGINT[][]`,
			rows:   `[1.0,"{}",{"floor":2},null,null] [2.5,"{}",null,"2024-01-31",[[1],null]]`,
		},
		"json text": {
			files: folder{"t.jsonl": `{"a": 12345678901234567890123, "b": "00420", "c": {"x@example.org": 1}, "d": ` +
				`9007199254740993}` + "\n" + `{"a": 1, "b": 5, "d": 0.5}`},
			schema: "a VARCHAR, b VARCHAR, c VARCHAR, d VARCHAR",
			rows: `["12345678901234567890123","00420","{\"x@example.org\":1}","9007199254740993"] ` +
				`["1","5",null,"0.5"]`,
		},
		"json numbers among strings": {
			files: folder{"t.json": `[{"a": 1.10, "b": {"c": [2.50, "x"], "d": 2.50}, "e": 1.10}, {"a": "v2", "e": ` +
				`2}, {"a": 1e3}]`},
			schema: "a VARCHAR, b STRUCT(c VARCHAR[], d DOUBLE), e DOUBLE",
			rows:   `["1.10",{"c":["2.50","x"],"d":2.5},1.1] ["v2",null,2.0] ["1e3",null,null]`,
		},
		"json numbers as string": {
			files: folder{"t.jsonl": `{"a": 1.10}` + "\n" + `{"a": 0.0000001}`}, options: declared("VARCHAR"),
			schema: "a VARCHAR", rows: `["1.10"] ["0.0000001"]`,
		},
		"json framings": {
			files: folder{
				"1.json":     "\ufeff{\n\"a\": 1\n}",
				"2.json":     "[]",
				"3.jsonl.gz": gzipped(t, `{"b": "", "\u0061": 2}`),
				"4.jsonl":    "",
			},
			schema: ab, rows: `[1,null] [2,""]`,
		},
		"json odd keys": {
			files:  folder{"t.json": `{"a'\"": {"b \"": true}}`},
			schema: `a'" STRUCT("b """ BOOLEAN)`,
			rows:   `[{"b \"":true}]`,
		},
		"json may round": {
			files:   folder{"t.json": `{"a": 0.5000000000000000000001}`},
			options: declared("DOUBLE"),
			schema:  "a DOUBLE",
			rows:    "[0.5]",
		},
		"json fewer field": {
			files:   folder{"t.json": `{"a": {"y": 1}}`},
			options: remembered("STRUCT(x DATE, y DOUBLE)"),
			schema:  "a STRUCT(x DATE, y DOUBLE)",
			rows:    `[{"x":null,"y":1.0}]`,
		},

		"parquet": {
			files: folder{
				"1.parquet": parquet(t, "SELECT 1::BIGINT a, 'x' b"),
				"2.parquet": parquet(t, "SELECT '' b, 2::INTEGER a"),
			},
			schema: ab, rows: `[1,"x"] [2,""]`,
		},
		"parquet as string": {
			files:   folder{"t.parquet": parquet(t, "SELECT 1 a")},
			options: declared("VARCHAR"),
			schema:  "a VARCHAR",
			rows:    `["1"]`,
		},
	} {
		t.Run(name, func(t *testing.T) { wantTable(t, c.files.find(t), c.options, c.schema, c.rows) })
	}
}

func TestASurpriseAfterTheSampleFailsUntilThorough(t *testing.T) {
	for _, c := range []struct{ usual, late, dataType, last string }{
		{"1", "1.5", "DOUBLE", "1.5"},
		{"1", "00420", textType, `"00420"`},
		{"1", "1e5", textType, `"1e5"`},
		{"1", "12345678901234567890123", textType, `"12345678901234567890123"`},
		{"1.5", "007.5", textType, `"007.5"`},
		{"1.5", "9007199254740993", textType, `"9007199254740993"`},
		{"true", "1", textType, `"1"`},
		{"2024-01-31", "2024-01-31 13:45:00", "TIMESTAMP", `"2024-01-31 13:45:00"`},
		{"2024-01-31", "24-01-31", textType, `"24-01-31"`},
		{"2024-01-31 13:45:00", "2024-01-31 13:45:00+02", textType, `"2024-01-31 13:45:00+02"`},
	} {
		t.Run(c.late, func(t *testing.T) {
			files := folder{"t.csv": "a\n" + strings.Repeat(c.usual+"\n", 15_000) + c.late}.find(t)
			reading, err := inspect(t, files, Options{Protected: true})
			must(t, err)
			if _, err := read(t, files, reading); err == nil ||
				!strings.Contains(err.Error(), "has a value that does not fit") {
				t.Fatalf("reading as %s gave the error %v", schemaOf(reading), err)
			}
			reading, err = inspect(t, files, Options{Thorough: true})
			must(t, err)
			rows, err := read(t, files, reading)
			must(t, err)
			if reading.Columns[0].Type != c.dataType || len(rows) != 15_001 || rows[15_000] != "["+c.last+"]" {
				t.Errorf("got %s and %d rows, the last %s", schemaOf(reading), len(rows), rows[len(rows)-1])
			}
		})
	}
}

func TestLateJSONKeysAreKept(t *testing.T) {
	files := folder{"t.jsonl": strings.Repeat(`{"a":{"x":1}}`+"\n", 30_000) + `{"a":{"x":1.5,"y":2},"b":3}`}.find(t)
	wantTable(t, files, Options{}, "a STRUCT(x DOUBLE, y BIGINT), b BIGINT",
		strings.Repeat(`[{"x":1.0,"y":null},null] `, 30_000)+`[{"x":1.5,"y":2},3]`)
}
