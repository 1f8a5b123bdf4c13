package grid

import (
	"cmp"
	"context"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/sluice-data/sluice/internal/fault"
)

// sheet turns cells into the text that a clean CSV file would have.
type sheet struct {
	File
	book     *excelize.File
	name     string
	decimal  string
	from1904 bool
	styles   map[int]numberStyle
}

// numberStyle is what a cell's format says about its number.
type numberStyle struct {
	date, clock bool
	elapsed     bool // its hours go beyond 24
	digits      int  // to which it is padded with zeros
}

func newSheet(f File, book *excelize.File, name, decimal string) *sheet {
	properties, _ := book.GetWorkbookProps() // without them, the defaults hold
	return &sheet{
		File:     f,
		book:     book,
		name:     name,
		decimal:  cmp.Or(decimal, "."),
		from1904: properties.Date1904 != nil && *properties.Date1904,
		styles:   map[int]numberStyle{},
	}
}

// read returns rows of one width.
func (s *sheet) read(ctx context.Context) ([]row, error) {
	// Asking for the merged cells parses the whole sheet, and so finds the damage at which GetRows would just stop.
	merged, err := s.book.GetMergeCells(s.name, true)
	if err != nil {
		return nil, s.badWorkbook()
	}
	raw, err := s.rawRows()
	if err != nil {
		return nil, s.badWorkbook()
	}
	var width int
	for _, cells := range raw {
		width = max(width, len(cells))
	}
	if width*len(raw) > maxSheetCells {
		return nil, fault.Invalidf(
			"%s has a sheet of more than %d cells; clear any stray cells far from the table, or save it as CSV",
			s.Name,
			maxSheetCells,
		)
	}
	rows := make([]row, len(raw))
	for y, cells := range raw {
		rows[y] = row{cells: make([]string, width), line: y + 1}
		for x, value := range cells {
			text, kind, err := s.text(x, y, value)
			if err != nil {
				return nil, err
			}
			rows[y].set(x, text, kind)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	err = s.applyMerges(rows, merged)
	return rows, err
}

// applyMerges repeats a cell that spans rows in each. One that spans columns, like a title, stays one cell,
// and its rows note how far it reaches.
func (s *sheet) applyMerges(rows []row, merged []excelize.MergeCell) error {
	for _, m := range merged {
		left, top, errStart := excelize.CellNameToCoordinates(m.GetStartAxis())
		right, bottom, errEnd := excelize.CellNameToCoordinates(m.GetEndAxis())
		if errStart != nil || errEnd != nil {
			return s.badWorkbook()
		}
		if top > len(rows) || left > len(rows[0].cells) {
			continue
		}
		first, x := &rows[top-1], left-1
		if left < right {
			if first.spans == nil {
				first.spans = map[int]int{}
			}
			first.spans[x] = right - 1
			continue
		}
		for y := top; y < min(bottom, len(rows)); y++ {
			rows[y].set(x, first.cells[x], first.kinds[x])
		}
	}
	return nil
}

func (s *sheet) rawRows() (all [][]string, err error) {
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return nil, err
	}
	for err == nil && rows.Next() {
		var cells []string
		cells, err = rows.Columns(excelize.Options{RawCellValue: true})
		all = append(all, cells)
	}
	return all, errors.Join(err, rows.Error(), rows.Close())
}

func (s *sheet) text(x, y int, value string) (string, CellKinds, error) {
	number, notNumber := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if notNumber != nil && value != "" {
		return strings.ToValidUTF8(value, "\ufffd"), 0, nil
	}
	cell, errName := excelize.CoordinatesToCellName(x+1, y+1)
	kind, errKind := s.book.GetCellType(s.name, cell)
	switch {
	case errName != nil || errKind != nil:
		return "", 0, s.badWorkbook()
	case value == "":
		return "", 0, s.checkComputed(cell, kind)
	case kind == excelize.CellTypeBool:
		return strconv.FormatBool(number != 0), 0, nil
	case kind == excelize.CellTypeNumber || kind == excelize.CellTypeUnset:
	case s.decimal == "." && paddedFraction.MatchString(value):
		return value, PaddedText, nil
	default:
		return value, 0, nil
	}
	style, err := s.style(cell)
	if err != nil {
		return "", 0, s.badWorkbook()
	}
	text, kinds := s.number(value, number, style)
	return text, kinds, nil
}

func (s *sheet) number(raw string, number float64, style numberStyle) (string, CellKinds) {
	// A number in a time format that is more than longestDuration days is a date, and not a duration.
	const longestDuration, lastDay = 10_000, 2958466
	isTime := style.clock && !style.date
	var kinds CellKinds
	switch {
	case isTime && number >= 0 && number < 1:
		return time.UnixMilli(int64(math.Round(number * 864e5))).UTC().Format("15:04:05.999"), 0
	case style.elapsed && math.Abs(number) < lastDay, isTime && math.Abs(number) < longestDuration:
		kinds = Duration
	case (style.date || isTime) && number >= 0 && number < lastDay:
		return s.moment(number, style.clock), 0
	case strings.Trim(raw, "0123456789") == "":
		return strings.Repeat("0", max(style.digits-len(raw), 0)) + raw, 0
	}
	notation := byte('f')
	if size := math.Abs(number); size >= 1e15 || size < 1e-7 && size > 0 {
		notation = 'e'
	}
	text := strconv.FormatFloat(number, notation, -1, 64)
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) == 3 {
		kinds |= DottedNumber
	}
	return strings.Replace(text, ".", s.decimal, 1), kinds
}

// checkComputed refuses a formula that was never calculated. One that gives empty text has a type.
func (s *sheet) checkComputed(cell string, kind excelize.CellType) error {
	if formula, _ := s.book.GetCellFormula(s.name, cell); formula != "" && kind != excelize.CellTypeFormula {
		if value, _ := s.book.GetCellValue(s.name, cell); value == "" {
			return fault.Invalidf(
				"%s: the formula in %s has no saved result; open the file in a spreadsheet program and save it",
				s.Name,
				cell,
			)
		}
	}
	return nil
}

func (s *sheet) moment(days float64, clock bool) string {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if s.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 {
		days++ // spreadsheets count a 29 February 1900
	}
	at := time.UnixMilli(epoch.UnixMilli() + int64(math.Round(days*864e5))).UTC()
	if clock || days != math.Trunc(days) {
		return at.Format("2006-01-02 15:04:05.999")
	}
	return at.Format(time.DateOnly)
}

func (s *sheet) style(cell string) (numberStyle, error) {
	id, err := s.book.GetCellStyle(s.name, cell)
	if style, known := s.styles[id]; known || err != nil || id == 0 {
		return style, err
	}
	found, err := s.book.GetStyle(id)
	if err != nil {
		return numberStyle{}, err
	}
	if found.CustomNumFmt != nil {
		s.styles[id] = styleOf(*found.CustomNumFmt)
	} else {
		n := found.NumFmt // one of the built-in formats of ECMA-376
		clock := n >= 18 && n <= 22 || n == 32 || n == 33 || n == 45 || n == 47
		date := n >= 14 && n <= 17 || n == 22 || n >= 27 && n <= 31 || n >= 34 && n <= 36 || n >= 50 && n <= 58
		s.styles[id] = numberStyle{date: date, clock: clock, elapsed: n == 46}
	}
	return s.styles[id], nil
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsed        = regexp.MustCompile(`\[(?:h+|m+|s+)\]`)
	paddedFraction = regexp.MustCompile(`^ *-?\d+\.\d*0 *$`)
)

func styleOf(format string) numberStyle {
	format = strings.ToLower(format)
	if elapsed.MatchString(format) {
		return numberStyle{elapsed: true}
	}
	code, _, _ := strings.Cut(formatLiterals.ReplaceAllString(format, ""), ";")
	if strings.Trim(code, "0-() ") == "" {
		return numberStyle{digits: strings.Count(code, "0")}
	}
	clock := strings.ContainsAny(code, "hs")
	return numberStyle{date: strings.ContainsAny(code, "yd") || !clock && strings.Contains(code, "m"), clock: clock}
}
