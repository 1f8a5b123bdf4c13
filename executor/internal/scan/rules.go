package scan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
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

// unmatched has a note on each pattern that has matched nothing. A misspelt one would hide findings.
func (r *systemRules) unmatched() (notes []string) {
	check := func(p definition.Pattern, what, form string) {
		if !r.matched[p.Text] {
			notes = append(
				notes,
				fmt.Sprintf("%s: %s matches no %s of the system; write it as %s", p.At, p.Text, what, form),
			)
		}
	}
	for _, entry := range r.Zones {
		check(entry.Tables, "table", "SCHEMA.TABLE")
	}
	for _, p := range r.Open {
		check(p, "table", "SCHEMA.TABLE")
	}
	for _, declared := range r.Columns {
		check(declared.Columns, "column", "SCHEMA.TABLE.COLUMN")
	}
	return notes
}
