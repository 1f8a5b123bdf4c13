package source

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
)

func workbook(t *testing.T, change func(*excelize.File) error) []File {
	book := excelize.NewFile()
	padded, err := book.NewStyle(&excelize.Style{CustomNumFmt: new("00000")})
	must(t, err)
	day, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(`dd\.mm\.yy`)})
	must(t, err)
	money, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(`#,##0.0 "days"`)})
	must(t, err)
	const s = "Sheet1"
	must(t, errors.Join(
		book.SetCellValue(s, "B1", "Stock report"),
		book.MergeCell(s, "B1", "G1"),
		book.SetSheetRow(s, "B3", &[]any{"item", "zip", "price", "day", "at", "ok"}),
		book.SetSheetRow(
			s,
			"B4",
			&[]any{"Tür", 420, 1234.567, 45322, time.Date(2024, 1, 31, 13, 45, 7, 0, time.UTC), true},
		),
		book.SetSheetRow(s, "B5", &[]any{nil, "10115", 2, 45323, nil, false}),
		book.MergeCell(s, "B4", "B5"),
		book.SetCellStyle(s, "C4", "C4", padded),
		book.SetCellStyle(s, "D4", "D5", money),
		book.SetCellStyle(s, "E4", "E5", day),
		change(book),
	))
	content, err := book.WriteToBuffer()
	must(t, err)
	return folder{"t.xlsx": content.String()}.find(t)
}

func TestWorkbooks(t *testing.T) {
	const schema = "item VARCHAR, zip VARCHAR, price DOUBLE, day DATE, at TIMESTAMP, ok BOOLEAN"
	const rows = `["Tür","00420",1234.567,"2024-01-31","2024-01-31 13:45:07",true] ` +
		`["Tür","10115",2.0,"2024-02-01",null,false]`
	first := wantTable(t, workbook(t, func(*excelize.File) error { return nil }), Options{}, schema, rows)

	two := workbook(t, func(book *excelize.File) error {
		_, err := book.NewSheet("Kim")
		return errors.Join(err, book.SetSheetCol("Kim", "A1", &[]any{"a", 1}))
	})
	if _, err := inspect(t, two, Options{Protected: true}); err == nil || !strings.Contains(err.Error(), "`sheet`") ||
		strings.Contains(err.Error(), "Kim") {
		t.Errorf("two sheets gave %v", err)
	}
	wantTable(t, two, withDialect(dialect.Dialect{Sheet: "kim"}), "a BIGINT", "[1]")
	wantTable(t, two, withDialect(dialect.Dialect{Sheet: "2"}), "a BIGINT", "[1]")
	wantTable(t, two, Options{Earlier: first.Learnt}, schema, rows)
}

func TestFormulasGiveTheirSavedResults(t *testing.T) {
	sheet := func(cell string) []File {
		return workbook(t, func(book *excelize.File) error {
			const path = "xl/worksheets/sheet1.xml"
			book.Sheet.Delete(path)
			book.Pkg.Store(
				path,
				[]byte(`<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>`+
					`<row r="1"><c r="A1" t="str"><f>"a"</f><v>a</v></c></row>`+
					`<row r="2">`+cell+`</row></sheetData></worksheet>`),
			)
			return nil
		})
	}
	wantTable(t, sheet(`<c r="A2"><f>6*7</f><v>42</v></c>`), Options{}, "a BIGINT", "[42]")
	if _, err := inspect(t, sheet(`<c r="A2"><f>6*7</f><v></v></c>`), Options{}); err == nil ||
		!strings.Contains(err.Error(), "formula in A2 has no saved result") {
		t.Errorf("got %v", err)
	}
}

// sheetOf has rows from A1, a number format for all of column B, and merged cells such as "A1:B1".
func sheetOf(t *testing.T, format excelize.Style, merged string, rows ...[]any) []File {
	const s = "Sheet1"
	book := excelize.NewFile()
	style, err := book.NewStyle(&format)
	must(t, err)
	for i, cells := range rows {
		must(t, book.SetSheetRow(s, fmt.Sprint("A", i+1), &cells))
	}
	must(t, book.SetCellStyle(s, "B1", fmt.Sprint("B", len(rows)), style))
	for cells := range strings.FieldsSeq(merged) {
		first, last, _ := strings.Cut(cells, ":")
		must(t, book.MergeCell(s, first, last))
	}
	content, err := book.WriteToBuffer()
	must(t, err)
	return folder{"t.xlsx": content.String()}.find(t)
}

func TestCellsKeepWhatTheSheetShows(t *testing.T) {
	custom := func(format string) excelize.Style { return excelize.Style{CustomNumFmt: &format} }
	const text, number = "n BIGINT, a VARCHAR", "n BIGINT, a DOUBLE"
	for name, c := range map[string]struct {
		format  excelize.Style
		cells   [2]any
		options Options
		want    outcome
	}{
		"hours": {
			custom("[h]:mm"),
			[2]any{1.5208333333333333, 0.25},
			Options{},
			outcome{text, `[1,"36:30:00"] [2,"06:00:00"]`, "durations", ""},
		},
		"short durations": {
			excelize.Style{NumFmt: 46},
			[2]any{0.5, 0.25},
			Options{},
			outcome{text, `[1,"12:00:00"] [2,"06:00:00"]`, "durations", ""},
		},
		"negative": {
			custom("[mm]:ss.0"),
			[2]any{-0.5 / 86400, 2},
			Options{},
			outcome{text, `[1,"-00:00:00.5"] [2,"48:00:00"]`, "durations", ""},
		},
		"a clock wraps": {
			custom("h:mm"),
			[2]any{0.5, 1.25},
			Options{},
			outcome{text, `[1,"12:00:00"] [2,"30:00:00"]`, "durations", ""},
		},
		"times of day": {
			custom("h:mm"),
			[2]any{0.5, 0.25},
			Options{},
			outcome{"n BIGINT, a TIME", `[1,"12:00:00"] [2,"06:00:00"]`, noNote, ""},
		},
		"a table in days": {
			custom("[h]:mm"),
			[2]any{1.5, 0.25},
			remembered("DOUBLE"),
			outcome{number, "[1,1.5] [2,0.25]", "numbers of days", ""},
		},
		"codes as text": {cells: [2]any{"4.10", "4.20"}, want: outcome{text, `[1,"4.10"] [2,"4.20"]`, "`type`", ""}},
		"among numbers": {cells: [2]any{4.25, "1.0"}, want: outcome{text, `[1,"4.25"] [2,"1.0"]`, "`type`", ""}},
		"zeros as text": {cells: [2]any{"00420", 7}, want: outcome{text, `[1,"00420"] [2,"7"]`, "", ""}},
		"declared": {
			cells:   [2]any{"4.10", 7},
			options: declared("DOUBLE"),
			want:    outcome{number, "[1,4.1] [2,7.0]", noNote, ""},
		},
		"nothing is lost": {cells: [2]any{"4.25", 7}, want: outcome{number, "[1,4.25] [2,7.0]", noNote, ""}},
		"prices": {
			custom("0.00"), [2]any{4.1, 9.5}, Options{}, outcome{number, "[1,4.1] [2,9.5]", noNote, ""},
		},
		"grouped code": {
			custom("000-00-0000"),
			[2]any{12345678, 123456789},
			Options{},
			outcome{text, `[1,"012345678"] [2,"123456789"]`, "", ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantLoad(
				t,
				sheetOf(t, c.format, "", []any{"n", "a"}, []any{1, c.cells[0]}, []any{2, c.cells[1]}),
				c.options,
				c.want,
			)
		})
	}
}

func TestSheetsAsPeopleLayThemOut(t *testing.T) {
	hours := excelize.Style{NumFmt: 46}
	wantLoad(
		t,
		sheetOf(t, hours, "", []any{"task", "a"}, []any{"x", 0.75}, []any{"y", 0.5}, []any{"Total", 1.25}),
		Options{},
		outcome{schema: "task VARCHAR, a VARCHAR", rows: `["x","18:00:00"] ["y","12:00:00"]`, note: "footer"},
	)
	wantLoad(
		t,
		sheetOf(t, excelize.Style{}, "", []any{"a", "b", "c"}, []any{"2,5", "1.200", 1.234}, []any{"3,5", "7", 2}),
		Options{},
		outcome{refusal: "`decimal`"},
	)
	wantLoad(t, sheetOf(t, excelize.Style{}, "", []any{"a", "b"}, []any{"2,5", "1.200"}, []any{"3,5", "7"}), Options{},
		outcome{schema: "a DOUBLE, b BIGINT", rows: "[2.5,1200] [3.5,7]"})
	groups := sheetOf(
		t,
		excelize.Style{},
		"A1:A2 B1:C1 E1:F1",
		[]any{
			"id",
			"sales",
			nil,
			nil,
			"costs",
		},
		[]any{nil, "low", "high", "staff", "low", "high"},
		[]any{1, 2, 3, 4, 5, 6},
		[]any{1, 2, 3, 4, 5, 6},
	)
	wantLoad(t, groups, Options{}, outcome{
		schema: "id BIGINT, sales low BIGINT, sales high BIGINT, staff BIGINT, costs low BIGINT, costs high BIGINT",
		rows:   "[1,2,3,4,5,6] [1,2,3,4,5,6]",
	})
	wantLoad(
		t,
		sheetOf(t, excelize.Style{}, "", []any{"Zqx " + canary, "flu"}, []any{"Ann Ames", "gout"}),
		protected,
		outcome{refusal: "`header_rows`"},
	)
}
