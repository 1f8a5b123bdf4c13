package grid

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

const maxHeaderRows = 6

const unitPattern = `[kMGTcdmµμn]?(?:[gmlLsWVAJNBt]|Wh|Hz|Pa|bar|mol|cal|m[²³23])|` +
	`.{0,6}[%‰°\p{Sc}].{0,6}|\pL{1,4}/\pL{1,4}[²³23]?|` +
	`[kT]?(?:EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|INR)|[hdKCF]|ha|ft|in|lbs?|oz|mi|mph|rpm|bpm|ppm|dB|mmHg|psi|UTC|` +
	`(?i:pcs|min|sec|(?:second|minute|hour|day|week|month|year|unit|piece|euro|dollar)s?|` +
	`count|number|percent|anzahl|prozent|stück)`

var (
	unitLike  = regexp.MustCompile(`^[(\[]?(?:in )?(?:` + unitPattern + `)[)\]]?$`)
	bracketed = regexp.MustCompile(`^[(\[].+[)\]]$`)
)

// findHeader finds the header at the start of the rows, and sets the labels.
func (t *Table) findHeader(s start, rows []row, o Options) error {
	if o.HeaderRows != nil {
		return t.takeHeader(s, rows, o)
	}
	size := 1
	for size < min(len(rows)-1, maxHeaderRows) {
		more, err := t.continuesHeader(s, rows[:size], newCandidate(rows[size], rows[size+1:]), o)
		if err != nil {
			return err
		}
		if !more {
			break
		}
		size++
	}
	t.header = rows[:size]
	if err := t.guessLabels(s, o); err != nil {
		return err
	}
	if err := t.checkGuess(s, rows[size:], o); err != nil {
		return err
	}
	return t.checkLabels()
}

// takeHeader takes as many rows for the header as the user has declared.
func (t *Table) takeHeader(s start, rows []row, o Options) error {
	if *o.HeaderRows > len(rows) {
		return fault.Invalidf("%s has fewer rows than %s says; lower it", t.Name, dialect.Fix("header_rows"))
	}
	t.header = rows[:*o.HeaderRows]
	if len(t.header) == 0 {
		t.labels = make([]string, len(rows[0].cells))
		return t.checkLabels()
	}
	t.labels = chooseLabels(t.header, o)
	// If the known names of the columns are those of one header row, keep using that row.
	at := slices.IndexFunc(t.header, func(r row) bool { return s.namesAll(r.cells) && o.knowsAll(r.cells) })
	if at >= 0 && !o.knowsAll(t.labels) {
		t.labels = joinLabels(t.header[at : at+1])
	}
	return t.checkLabels()
}

// guessLabels takes the names from the one row of the header that names every column, or else from all its rows.
func (t *Table) guessLabels(s start, o Options) error {
	if len(t.header) == 1 {
		t.labels = joinLabels(t.header)
		return nil
	}
	taken := "joined"
	if at := slices.IndexFunc(t.header, func(r row) bool { return s.namesAll(r.cells) }); at >= 0 {
		t.labels = joinLabels(t.header[at : at+1])
		taken = fmt.Sprintf("those of line %d", t.header[at].line)
	} else {
		t.labels = chooseLabels(t.header, o)
		if hasCentredLabel(t.header) && !o.knowsAll(t.labels) {
			return t.errorAt(t.header[0].line, "it is unclear which columns the labels of this row span; "+
				"put each label above the first of its columns or, to leave the row out, set %s", dialect.Fix("skip"))
		}
	}
	t.note(
		"has a header of %d rows, and the names are %s (%s changes that)",
		len(t.header),
		taken,
		dialect.Fix("header_rows"),
	)
	return nil
}

// checkGuess fails if the guessed header may be data or a title, or may lack a row.
func (t *Table) checkGuess(s start, data []row, o Options) error {
	line := t.header[0].line
	headerRows := dialect.Fix("header_rows")
	if position := o.ValueAmong(t.labels); position != 0 {
		return t.errorAt(line, "the first row looks like data, as in column %d; set %s to 0 if there is no header, "+
			"or to 1 if these are names; or set %s or %s",
			position, headerRows, dialect.Fix("skip"), dialect.Fix("separator"))
	}
	if len(data) > 1 && s.mayBeAboveNames(t.labels, newCandidate(data[0], data[1:]), o) {
		return t.errorAt(
			line,
			"some columns have no name here, and the next row may name them; set %s if this is a title, "+
				"or else %s",
			dialect.Fix("skip"),
			headerRows,
		)
	}
	names := newCandidate(row{cells: t.labels}, data)
	switch {
	case names.isProven(o):
	case names.recurs():
		return t.errorAt(line, "the first row looks like data, since one of its cells recurs below it; "+
			"set %s to 0 if there is no header, or to 1 if these are names", headerRows)
	case o.NamesNeedProof:
		return t.errorAt(
			line,
			"nothing tells the first row from the data, and the names of a protected file's columns are "+
				"stored in clear; set %s to 1 if these are names, or to 0 if there is no header",
			headerRows,
		)
	}
	return nil
}

// mayBeAboveNames reports whether labels that leave columns unnamed may be a title or groups, with the names in the
// next row. The first column does not count, since programs leave that of their row labels unnamed.
func (s start) mayBeAboveNames(labels []string, next candidate, o Options) bool {
	header := row{cells: labels}
	unnamed := next.countCells(func(column int, _ string) bool { return column > 0 && header.cell(column) == "" })
	if unnamed == 0 || next.hasValue() || next.recurs() {
		return false
	}
	return next.isProven(o) || unnamed > 1 && 2*header.filled() <= s.width
}

func (t *Table) checkLabels() error {
	if len(t.labels) > MaxColumns {
		return fault.Invalidf("%s has more than %d columns; check its line endings, or split it", t.Name, MaxColumns)
	}
	if slices.ContainsFunc(t.labels, func(label string) bool { return strings.ContainsRune(label, 0) }) {
		return t.errorAt(t.header[0].line, "a name has a NUL character; remove it, or set %s", dialect.Fix("encoding"))
	}
	return nil
}

// rowWords counts the cells of a row that may continue a header.
type rowWords struct {
	typed int // columns of numbers or dates
	words int // cells above those columns that are neither empty nor a mark for a missing value
	units int // those of the words that are units of measure
	texts int // cells above columns of text, except remarks in brackets
}

func (s start) countWords(r row) (n rowWords) {
	for i := range s.width {
		cell := r.cell(i)
		switch {
		case !s.typed[i]:
			if cell != "" && !bracketed.MatchString(cell) {
				n.texts++
			}
			continue
		case cell == "" || absentLike.MatchString(cell):
		case unitLike.MatchString(cell) && !hasDigit(strings.TrimRight(cell, "23)]")): // 5 % and £5 are values
			n.words++
			n.units++
		default:
			n.words++
		}
		n.typed++
	}
	return n
}

// continuesHeader reports whether a row is a further row of names or units, rather than the first row of data. It goes
// by the row's words above columns of numbers, and fails if it cannot tell.
func (t *Table) continuesHeader(s start, above []row, r candidate, o Options) (bool, error) {
	isYear := func(column int, cell string) bool { return s.typed[column] && yearLike.MatchString(cell) }
	if s.width == 1 || len(r.cells) != s.width || r.hasValue() || r.hasCell(isYear) || r.recurs() {
		return false, nil
	}
	unclear := t.errorAt(
		r.line,
		"this may be a further row of the header or the first row of data; set %s to %d or to %d",
		dialect.Fix("header_rows"),
		len(above)+1,
		len(above),
	)
	n := s.countWords(r.row)
	labels := joinLabels(above)
	complete := s.namesAll(labels)
	switch {
	case n.words == 0:
		return false, nil
	case n.texts == 0 && 2*n.units >= n.words:
		return true, nil
	case n.texts == 0 && !complete && (n.words > 1 || r.cell(0) == ""):
		return true, nil
	case n.texts == 0 && (n.words > 1 && n.typed < s.width || r.countCells(isBracketed) == r.filled()):
		return false, unclear
	case complete || n.words < n.typed || !s.namesAll(r.cells):
		return false, nil
	case r.hasCell(s.isNameAboveText(o)):
		return true, nil
	case n.typed > 1 && !s.namesEach(labels, s.typed) && !r.mixesCases():
		return true, nil // the labels above span columns of numbers, as groups do
	}
	return false, unclear
}

func isBracketed(_ int, cell string) bool { return bracketed.MatchString(cell) }

func (s start) isNameAboveText(o Options) func(column int, cell string) bool {
	return func(column int, cell string) bool { return !s.typed[column] && (IsUsualName(cell) || o.knows(cell)) }
}

// namesAll reports whether the labels give each column that is in use a name of its own.
func (s start) namesAll(labels []string) bool { return s.namesEach(labels, s.used) }

func (s start) namesEach(labels []string, columns []bool) bool {
	seen := map[string]bool{"": true}
	for i, wanted := range columns {
		name := strings.ToLower(row{cells: labels}.cell(i))
		if wanted && seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}

// nameColumns sets the table's Names. It leaves out columns with neither a name nor a value.
func (t *Table) nameColumns(filled []bool) {
	taken := map[string]bool{}
	for _, label := range t.labels {
		taken[strings.ToLower(label)] = true
	}
	given := map[string]bool{}
	var unnamed, repeated int
	for i, label := range t.labels {
		if label == "" && !filled[i] {
			t.Direct = false
			continue
		}
		name := label
		if label == "" || given[strings.ToLower(label)] {
			if label == "" {
				label = fmt.Sprint("column", len(t.kept)+1)
				unnamed++
			} else {
				repeated++
			}
			name = label
			for n := 2; taken[strings.ToLower(name)]; n++ {
				name = fmt.Sprint(label, "_", n)
			}
		}
		taken[strings.ToLower(name)], given[strings.ToLower(name)] = true, true
		t.Names, t.kept = append(t.Names, name), append(t.kept, i)
	}
	if unnamed > 0 && len(t.header) > 0 {
		t.note("has %s without a name, called by position, as in column1", count(unnamed, "column"))
	}
	if repeated > 0 {
		t.note("has %s, told apart by _2, _3 and so on", count(repeated, "repeated name"))
	}
}
