package source

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/sluice-data/sluice/executor/internal/source/dialect"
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
		book.SetCellValue(s, "B1", "Stock report"), book.MergeCell(s, "B1", "G1"),
		book.SetSheetRow(s, "B3", &[]any{"item", "zip", "price", "day", "at", "ok"}),
		book.SetSheetRow(s, "B4", &[]any{"Tür", 420, 1234.567, 45322, time.Date(2024, 1, 31, 13, 45, 7, 0, time.UTC), true}),
		book.SetSheetRow(s, "B5", &[]any{nil, "10115", 2, 45323, nil, false}), book.MergeCell(s, "B4", "B5"),
		book.SetCellStyle(s, "C4", "C4", padded), book.SetCellStyle(s, "D4", "D5", money), book.SetCellStyle(s, "E4", "E5", day),
		change(book)))
	content, err := book.WriteToBuffer()
	must(t, err)
	return folder{"t.xlsx": content.String()}.find(t)
}

func TestWorkbooks(t *testing.T) {
	const schema = "item VARCHAR, zip VARCHAR, price DOUBLE, day DATE, at TIMESTAMP, ok BOOLEAN"
	const rows = `["Tür","00420",1234.567,"2024-01-31","2024-01-31 13:45:07",true] ["Tür","10115",2.0,"2024-02-01",null,false]`
	first := wantTable(t, workbook(t, func(*excelize.File) error { return nil }), Options{}, schema, rows)

	two := workbook(t, func(book *excelize.File) error {
		_, err := book.NewSheet("Kim")
		return errors.Join(err, book.SetSheetCol("Kim", "A1", &[]any{"a", 1}))
	})
	if _, err := inspect(t, two, Options{Protected: true}); err == nil || !strings.Contains(err.Error(), "`sheet`") || strings.Contains(err.Error(), "Kim") {
		t.Errorf("two sheets gave %v", err)
	}
	wantTable(t, two, told(dialect.Dialect{Sheet: "kim"}), "a BIGINT", "[1]")
	wantTable(t, two, told(dialect.Dialect{Sheet: "2"}), "a BIGINT", "[1]")
	wantTable(t, two, Options{Earlier: first.Learnt}, schema, rows)
}

func TestFormulasGiveTheirSavedResults(t *testing.T) {
	sheet := func(cell string) []File {
		return workbook(t, func(book *excelize.File) error {
			const path = "xl/worksheets/sheet1.xml"
			book.Sheet.Delete(path)
			book.Pkg.Store(path, []byte(`<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>`+
				`<row r="1"><c r="A1" t="str"><f>"a"</f><v>a</v></c></row><row r="2">`+cell+`</row></sheetData></worksheet>`))
			return nil
		})
	}
	wantTable(t, sheet(`<c r="A2"><f>6*7</f><v>42</v></c>`), Options{}, "a BIGINT", "[42]")
	if _, err := inspect(t, sheet(`<c r="A2"><f>6*7</f><v></v></c>`), Options{}); err == nil || !strings.Contains(err.Error(), "formula in A2 has no saved result") {
		t.Errorf("got %v", err)
	}
}
