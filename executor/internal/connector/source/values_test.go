package source

import (
	"strings"
	"testing"
)

// oneColumn is a file with the column a, and a row for each of the values between bars.
func oneColumn(t *testing.T, values string) []File {
	return folder{"t.tsv": "a\tb\n" + strings.ReplaceAll(values, "|", "\tx\n") + "\tx\n"}.find(t)
}

// rowsOf is what oneColumn's file gives, if its values become these.
func rowsOf(values string) string { return "[" + strings.ReplaceAll(values, "|", `,"x"] [`) + `,"x"]` }

const (
	asText    = "a VARCHAR, b VARCHAR"
	asDoubles = "a DOUBLE, b VARCHAR"
)

func TestCodesStayTextAndPricesNumbers(t *testing.T) {
	const stays, warns = `"a" stays text`, `"a" is read as numbers, so that`
	beyondSample := func(usual string) string { return strings.Repeat(usual+"|", 10_500) }
	for _, c := range []struct{ values, schema, want, note string }{
		{"4.1|4.10", asText, `"4.1"|"4.10"`, stays},
		{"3.8|3.9|3.10|3.11", asText, `"3.8"|"3.9"|"3.10"|"3.11"`, stays},
		{"250.0|250.00|7", asText, `"250.0"|"250.00"|"7"`, stays},
		{beyondSample("4.1") + "4.10", asText, `"4.10"`, stays},
		{beyondSample("4.20") + "4.2", asText, `"4.2"`, stays},
		{"4.10|9.50|12", asDoubles, "4.1|9.5|12.0", ""},
		{"4.10|9.5", asDoubles, "4.1|9.5", warns},
		{"2.5|2.50|1.05", asDoubles, "2.5|2.5|1.05", warns},
		{"2.5|2.50|-1", asDoubles, "2.5|2.5|-1.0", ""},
		{beyondSample("4.10") + "9.5", asDoubles, "9.5", warns},
	} {
		t.Run(c.want, func(t *testing.T) {
			reading := wantLoad(
				t,
				oneColumn(t, c.values),
				Options{},
				outcome{schema: c.schema, rows: rowsOf(c.want), note: c.note},
			)
			if c.note == "" && strings.Contains(strings.Join(reading.Notes, ""), `"a"`) {
				t.Errorf("plain numbers have the notes %q", reading.Notes)
			}
		})
	}
	wantLoad(t, oneColumn(t, "4.1|4.10"), declared("DOUBLE"), outcome{schema: asDoubles, rows: rowsOf("4.1|4.1")})

	first := wantLoad(t, oneColumn(t, "4.1"), Options{}, outcome{schema: asDoubles, rows: rowsOf("4.1")})
	wantLoad(
		t,
		oneColumn(t, "4.10"),
		after(first, Options{}),
		outcome{schema: asDoubles, rows: rowsOf("4.1"), note: warns},
	)
	wantLoad(
		t,
		oneColumn(t, "4.10"),
		after(first, Options{MergeKey: []string{"a"}}),
		outcome{refusal: `the key "a" is a double`},
	)
}

func TestAmountsLoseTheirSignOnlyIfDeclared(t *testing.T) {
	for values, want := range map[string]string{
		"£512|£23,705.50|-£9|7":             "512.0|23705.5|-9.0|7.0",
		"1.234,50\u00a0€|2,5 €":             "1234.5|2.5",
		"US$ 5|(US$2.50)":                   "5.0|-2.5",
		"CHF 1'234.50|CHF -3":               "1234.5|-3.0",
		strings.Repeat("1|", 10_500) + "$2": "2.0",
	} {
		t.Run(want, func(t *testing.T) {
			files := oneColumn(t, values)
			reading, err := inspect(t, files, Options{Thorough: true})
			must(t, err)
			if notes := strings.Join(reading.Notes, "\n"); schemaOf(reading) != asText ||
				!strings.Contains(notes, `"a" stays text, since it has amounts`) {
				t.Errorf("got %s with the notes %q", schemaOf(reading), notes)
			}
			wantLoad(
				t,
				files,
				declared("DOUBLE"),
				outcome{schema: asDoubles, rows: rowsOf(want), note: "without its currency sign"},
			)
		})
	}
	wantLoad(
		t,
		oneColumn(t, "5 %|12.5%"),
		Options{},
		outcome{schema: asText, rows: rowsOf(`"5 %"|"12.5%"`), note: "percent sign"},
	)
	wantLoad(t, oneColumn(t, "$5|$6|€7"), declared("DOUBLE"), outcome{refusal: "the same currency sign"})
	wantLoad(t, oneColumn(t, "€5|5€50"), declared("DOUBLE"), outcome{refusal: "does not fit"})

	first := wantLoad(t, oneColumn(t, "$5"), declared("DOUBLE"), outcome{schema: asDoubles, rows: rowsOf("5.0")})
	wantLoad(t, oneColumn(t, "$6"), after(first, Options{}), outcome{schema: asDoubles, rows: rowsOf("6.0")})
	wantLoad(t, oneColumn(t, "€6"), after(first, Options{}), outcome{refusal: "the same currency sign"})
}

func TestAColumnIsTypedByItsFirstValues(t *testing.T) {
	wantLoad(
		t,
		oneColumn(t, strings.Repeat("|", 10_500)+"9"),
		Options{},
		outcome{schema: "a BIGINT, b VARCHAR", rows: rowsOf("9")},
	)

	marks := wantLoad(t, oneColumn(t, "n/a"), Options{}, outcome{schema: asText, rows: rowsOf(`"n/a"`)})
	wantLoad(
		t,
		oneColumn(t, "9"),
		after(marks, Options{}),
		outcome{schema: asText, rows: rowsOf(`"9"`), note: `"a" is text in its table`},
	)
	wantLoad(t, oneColumn(t, "9"), after(marks, Options{OrderBy: "a"}), outcome{refusal: "9 comes after 10"})
	words := wantLoad(t, oneColumn(t, "soon"), after(marks, Options{}), outcome{schema: asText, rows: rowsOf(`"soon"`)})
	wantLoad(t, oneColumn(t, "9"), after(words, Options{OrderBy: "a"}), outcome{schema: asText, rows: rowsOf(`"9"`)})

	json := func(content string) []File { return folder{"t.json": content}.find(t) }
	first := wantLoad(t, json(`{"a":null,"l":[],"o":{"x":null,"y":null,"s":"text"}}`), Options{}, outcome{
		schema: "a VARCHAR, l VARCHAR[], o STRUCT(x VARCHAR, y VARCHAR, s VARCHAR)",
		rows:   `[null,[],{"x":null,"y":null,"s":"text"}]`,
	})
	second := wantLoad(
		t,
		json(`{"a":{"k":1},"l":[2],"o":{"z":true,"x":3,"s":{"k":4}}}`),
		after(first, Options{}),
		outcome{
			schema: "a STRUCT(k BIGINT), l BIGINT[], o STRUCT(x BIGINT, y VARCHAR, s VARCHAR, z BOOLEAN)",
			rows:   `[{"k":1},[2],{"x":3,"y":null,"s":"{\"k\":4}","z":true}]`,
		},
	)
	wantLoad(t, json(`{"o":{"y":1.5}}`), after(second, Options{}), outcome{
		schema: "o STRUCT(x BIGINT, y DOUBLE, s VARCHAR, z BOOLEAN)", rows: `[{"x":null,"y":1.5,"s":null,"z":null}]`,
	})
}

func TestALaterParquetFileAddsNestedFields(t *testing.T) {
	files := folder{
		"1.parquet": parquet(t, "SELECT {w: 1} a"),
		"2.parquet": parquet(t, "SELECT {d: 'x', w: 2} a"),
	}.find(t)
	wantLoad(
		t,
		files,
		Options{},
		outcome{schema: "a STRUCT(w INTEGER, d VARCHAR)", rows: `[{"w":1,"d":null}] [{"w":2,"d":"x"}]`},
	)
}
