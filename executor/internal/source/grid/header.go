package grid

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/source/dialect"
	"github.com/sluice-data/sluice/internal/fault"
)

const maxHeaderRows = 6

var unitLike = regexp.MustCompile(`^(?:[(\[].+[)\]]|[%€$£°].?|EUR|USD|GBP|CHF|[kmµ]?[gmlsW]|cm|m[²³23]|km/h|kWh|pcs|min|h)$`)

// findHeader takes the header from the first of the rows.
func (t *Table) findHeader(s start, rows []row, o Options) (err error) {
	if o.HeaderRows != nil {
		if *o.HeaderRows > len(rows) {
			return fault.Invalidf("%s has fewer rows than %s says; lower it", t.Name, dialect.Fix("header_rows"))
		}
		if t.header = rows[:*o.HeaderRows]; len(t.header) == 0 {
			t.labels = make([]string, len(rows[0].cells))
		} else {
			t.labels = joinLabels(t.header)
		}
		return t.checkLabels()
	}
	size := 1
	for more := true; more && size < min(len(rows)-1, maxHeaderRows); {
		if more, err = t.continuesHeader(s, rows[:size], rows[size]); err != nil {
			return err
		} else if more {
			size++
		}
	}
	t.header, t.labels = rows[:size], joinLabels(rows[:size])
	if size > 1 {
		taken := "joined"
		if at := slices.IndexFunc(t.header, func(r row) bool { return s.namesAll(r.cells) }); at >= 0 {
			t.labels, taken = joinLabels(t.header[at:at+1]), fmt.Sprintf("those of line %d", t.header[at].line)
		}
		t.note("has a header of %d rows, and the names are %s (%s changes that)", size, taken, dialect.Fix("header_rows"))
	}
	if position := o.ValueAmong(t.labels); position != 0 {
		return t.wrong(rows[0].line, "the first row looks like data, as in column %d; set %s to 0 if there is no header, or to 1 if these are names; "+
			"or set %s or %s", position, dialect.Fix("header_rows"), dialect.Fix("skip"), dialect.Fix("separator"))
	}
	if named := (row{cells: t.labels}).filled(); size == 1 && len(rows) > 2 && 2*named < s.usedColumns() && s.namesAll(rows[1].cells) && !rows[1].hasValue() {
		return t.wrong(rows[0].line, "most columns have no name here; set %s if this is a title, or else %s", dialect.Fix("skip"), dialect.Fix("header_rows"))
	}
	return t.checkLabels()
}

func (t *Table) checkLabels() error {
	if len(t.labels) > MaxColumns {
		return fault.Invalidf("%s has more than %d columns; check its line endings, or split it", t.Name, MaxColumns)
	}
	if slices.ContainsFunc(t.labels, func(label string) bool { return strings.ContainsRune(label, 0) }) {
		return t.wrong(t.header[0].line, "a name has a NUL character; remove it, or set %s", dialect.Fix("encoding"))
	}
	return nil
}

// continuesHeader tells a further row of names or units from a first row of data, by its words over columns of numbers.
func (t *Table) continuesHeader(s start, above []row, r row) (bool, error) {
	if s.width == 1 || len(r.cells) != s.width || r.hasValue() {
		return false, nil
	}
	var typed, words, units, texts int
	for i := range s.width {
		switch cell := r.cell(i); {
		case !s.typed[i]:
			if cell != "" && !unitLike.MatchString(cell) {
				texts++
			}
			continue
		case yearLike.MatchString(cell):
			return false, nil
		case unitLike.MatchString(cell):
			words, units = words+1, units+1
		case cell != "" && !nullLike.MatchString(cell):
			words++
		}
		typed++
	}
	complete := s.namesAll(joinLabels(above))
	switch {
	case words == 0:
		return false, nil
	case texts == 0 && (units == words || words > 1 && (!complete || slices.Contains(s.typed, false)) || !complete && r.cell(0) == ""):
		return true, nil
	case complete || words < typed || !s.namesAll(r.cells):
		return false, nil
	case typed == 1:
		return false, t.wrong(r.line, "this may be a second row of names or the first row of data; set %s", dialect.Fix("header_rows"))
	}
	return true, nil
}

// namesAll reports whether the labels give each column that is in use a name of its own.
func (s start) namesAll(labels []string) bool {
	seen := map[string]bool{"": true}
	for i, used := range s.used {
		name := strings.ToLower(row{cells: labels}.cell(i))
		if used && seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}

// joinLabels reads each column's name downwards. A name in the top row spans the names below it, up to the next.
func joinLabels(header []row) []string {
	var width int
	for _, r := range header {
		width = max(width, len(r.cells))
	}
	labels, group := make([]string, width), ""
	for i := range labels {
		var parts []string
		for _, r := range header {
			if cell := r.cell(i); cell != "" {
				parts = append(parts, cell)
			}
		}
		if top := header[0].cell(i); top != "" {
			group = top
		} else if len(parts) > 0 && group != "" {
			parts = slices.Insert(parts, 0, group)
		}
		labels[i] = strings.Join(slices.Compact(parts), " ")
	}
	return labels
}

// keep names the columns. One with neither a name nor a value is left out.
func (t *Table) keep(filled []bool) {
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
				label, unnamed = fmt.Sprint("column", len(t.kept)+1), unnamed+1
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

// ValueAmong returns the position, from 1, of a name that shows the names to be data, or else 0.
// Names reach the catalog in clear, so in a protected file one is enough.
func (o Options) ValueAmong(names []string) int {
	position, values := 0, 0
	for i, name := range names {
		if LooksLikeValue(name) && o.Known[strings.ToLower(name)] == "" {
			position, values = i+1, values+1
		}
	}
	if o.Protected || 3*values >= (row{cells: names}).filled() {
		return position
	}
	return 0
}
