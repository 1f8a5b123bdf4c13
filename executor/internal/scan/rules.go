package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/suggest"
)

// systemRules applies what the definition declares for a system, and remembers which of its patterns have matched.
// A table or a column is given by its name without its database, and by its full name.
type systemRules struct {
	*definition.System
	// literal has the declarations of single columns, by their names in lower case. wildcards has the others.
	literal   map[string]definition.ColumnClass
	wildcards []definition.ColumnClass
	matched   map[string]bool
}

func newSystemRules(system *definition.System) *systemRules {
	r := &systemRules{System: system, literal: map[string]definition.ColumnClass{}, matched: map[string]bool{}}
	for _, declared := range system.Columns {
		if declared.Columns.IsLiteral() {
			r.literal[strings.ToLower(declared.Columns.Text)] = declared
		} else {
			r.wildcards = append(r.wildcards, declared)
		}
	}
	return r
}

func matchesAny(patterns []definition.Pattern, name, fullName string) bool {
	return slices.ContainsFunc(patterns, func(p definition.Pattern) bool { return p.Matches(name, fullName) })
}

func (r *systemRules) matches(p definition.Pattern, name, fullName string) bool {
	if !p.Matches(name, fullName) {
		return false
	}
	r.matched[p.Text] = true
	return true
}

// zoneOf returns a table's zone, or "".
func (r *systemRules) zoneOf(name, fullName string) (zone string) {
	for _, entry := range slices.Backward(r.Zones) {
		if r.matches(entry.Tables, name, fullName) {
			zone = entry.Zone
		}
	}
	return zone
}

func (r *systemRules) isOpen(name, fullName string) (isOpen bool) {
	for _, p := range r.Open {
		isOpen = r.matches(p, name, fullName) || isOpen
	}
	return isOpen
}

// classesOf returns the class that is declared for a column by its name, or else those of all patterns that match it.
func (r *systemRules) classesOf(name, fullName string) (classes []catalog.Class) {
	for _, declared := range r.wildcards {
		if r.matches(declared.Columns, name, fullName) {
			classes = append(classes, declared.Class)
		}
	}
	for _, spelling := range []string{name, fullName} {
		if declared, exists := r.literal[strings.ToLower(spelling)]; exists {
			r.matched[declared.Columns.Text] = true
			classes = []catalog.Class{declared.Class}
		}
	}
	return classes
}

// declaredColumns returns the columns of a table that are declared by their names.
func (r *systemRules) declaredColumns(table string) (names []string) {
	for _, declared := range r.Columns {
		text := declared.Columns.Text
		if dot := strings.LastIndex(text, "."); declared.Columns.IsLiteral() && strings.EqualFold(text[:dot], table) {
			names = append(names, text[dot+1:])
		}
	}
	return names
}

// waives reports whether a waiver names a table or a column.
func (r *systemRules) waives(w catalog.Waiver, name, fullName string) bool {
	for _, written := range w.Columns {
		if strings.EqualFold(written, name) || strings.EqualFold(written, fullName) {
			r.matched[written] = true
			return true
		}
	}
	return false
}

// unmatched says which patterns have matched nothing, given the names of the system's tables and columns.
func (r *systemRules) unmatched(tables, columns []string) (gaps []string) {
	isUnmatched := func(p definition.Pattern) bool { return !r.matched[p.Text] && len(gaps) <= maxNotes }
	var tablePatterns []definition.Pattern
	for _, entry := range r.Zones {
		tablePatterns = append(tablePatterns, entry.Tables)
	}
	for _, p := range append(tablePatterns, r.Open...) {
		if isUnmatched(p) {
			gaps = append(gaps, fmt.Sprintf("%s: %s matches no table of the system%s", p.At, p.Text, hint(p, tables)))
		}
	}
	for _, declared := range r.Columns {
		if p := declared.Columns; isUnmatched(p) {
			why := columnHint(p, tables, columns)
			gaps = append(gaps, fmt.Sprintf("%s: %s matches no column of the system%s", p.At, p.Text, why))
		}
	}
	return gaps
}

// columnHint is like hint, but says so if it is the column's table that is missing.
func columnHint(p definition.Pattern, tables, columns []string) string {
	if parts := strings.Split(p.Text, "."); p.IsLiteral() && len(parts) == 3 {
		if table := dotted(parts[0], parts[1]); !hasName(tables, table) {
			return ", which has no table " + table + suggest.Hint(table, tables)
		}
	}
	return hint(p, columns)
}

// hint says what a pattern that matches none of some names may have been meant to be.
func hint(p definition.Pattern, names []string) string {
	if len(names) == 0 {
		return ""
	}
	candidates := names
	if !p.IsLiteral() {
		candidates = nil
		for _, name := range names {
			schema, _, _ := strings.Cut(name, ".")
			candidates = append(candidates, schema+".*")
		}
	}
	return cmp.Or(suggest.Hint(p.Text, sortedSet(candidates)), "; they have names such as "+names[0])
}

// idleWaivers says which names in the waivers are those of no table or column.
func (r *systemRules) idleWaivers() (notes []string) {
	for _, w := range r.Waivers {
		for _, name := range w.Columns {
			if !r.matched[name] {
				notes = append(notes, fmt.Sprintf("the waiver of %s names %s, which no scan has found", w.Rule, name))
			}
		}
	}
	return notes
}
