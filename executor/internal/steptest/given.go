package steptest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/fault"
)

// newGiven gives a table's rows their types: those of the planned table or, failing that, those that the definition
// declares and that the values suggest.
func (t *trial) newGiven(table string, rows definition.Rows) (*fixture, error) {
	rows, err := t.project.ReadRows(rows)
	if err != nil {
		return nil, err
	}
	columns, whyUnknown := t.plannedColumns(table)
	if columns != nil {
		return newFixture(table, rows, columns)
	}
	columns = t.declaredColumns(table)
	var guessed []string
	for i, name := range rows.Columns {
		if _, isDeclared := (catalog.Relation{Columns: columns}).Column(name); !isDeclared {
			columns = append(columns, catalog.Column{Name: name, Type: guessType(rows.Rows, i)})
			guessed = append(guessed, name)
		}
	}
	if len(columns) == 0 {
		return nil, fault.Invalidf("%s: %s has no rows here, and its columns are not known (%s); "+
			"give a CSV file with only a header, or commit what `sluice snapshot` writes", rows.At, table, whyUnknown)
	}
	if len(guessed) > 0 {
		t.note(
			"the types of %s are guessed from the given rows, since its columns are not known: %s",
			table,
			whyUnknown,
		)
	}
	return newFixture(table, rows, columns)
}

// plannedColumns returns the columns of a table or of the tested step's source, or else why they are not known.
func (t *trial) plannedColumns(table string) (columns []catalog.Column, whyUnknown string) {
	if tested := t.test.Step; tested.From != "" {
		if plan := t.planned.Plans[tested]; plan != nil {
			return plan.Load.Relation.Columns, ""
		}
		return nil, t.planned.Errors[tested]
	}
	// The last of several writers has the columns of them all.
	for _, writer := range slices.Backward(t.writersOf(table)) {
		if plan := t.planned.Plans[writer]; plan != nil && len(plan.Output.Columns) > len(columns) {
			columns = plan.Output.Columns
		}
		whyUnknown = cmp.Or(t.planned.Errors[writer], whyUnknown)
	}
	return columns, cmp.Or(whyUnknown, "no step writes it")
}

// declaredColumns returns the columns that have a type in the definition: under `tables`, or in a source that is
// loaded into the table as it is.
func (t *trial) declaredColumns(table string) (columns []catalog.Column) {
	add := func(name, dataType string) {
		if _, isTaken := (catalog.Relation{Columns: columns}).Column(name); dataType != "" && !isTaken {
			columns = append(columns, catalog.Column{Name: name, Type: dataType})
		}
	}
	for _, c := range t.project.Tables[table].Schema.Columns {
		add(c.Name, c.Type)
	}
	for _, s := range t.project.Steps() {
		if s.From != "" && (s.To == table && s.Anonymize == nil || lake.SourceID(s.From) == table) {
			for _, c := range t.project.Sources[s.From].Columns {
				add(c.Name, c.Type)
			}
		}
	}
	return columns
}

const (
	datePattern = `\d{4}-\d\d-\d\d`
	timePattern = `[T ]\d\d:\d\d(:\d\d(\.\d+)?)?`
)

// guesses are tried in order. A number or a truth value in quotes is text, and so is a code with a leading zero.
var guesses = []struct {
	dataType string
	onlyBare bool
	pattern  *regexp.Regexp
}{
	{"BOOLEAN", true, regexp.MustCompile(`^(?i:true|false)$`)},
	{"BIGINT", true, regexp.MustCompile(`^-?(0|[1-9]\d{0,17})$`)},
	{"DOUBLE", true, regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)},
	{"DATE", false, regexp.MustCompile(`^` + datePattern + `$`)},
	{"TIMESTAMP", false, regexp.MustCompile(`^` + datePattern + `(` + timePattern + `)?$`)},
	{"TIMESTAMP WITH TIME ZONE", false, regexp.MustCompile(`^` + datePattern + timePattern + `(Z|[-+][\d:]+)$`)},
}

// guessType returns the first type that all values of a column look like.
func guessType(rows []definition.Row, column int) string {
	var values []definition.Value
	for _, row := range rows {
		if value := row.Values[column]; value.Form != definition.Null {
			values = append(values, value)
		}
	}
	for _, guess := range guesses {
		differs := func(v definition.Value) bool {
			return guess.onlyBare && v.Form != definition.Bare || !guess.pattern.MatchString(strings.TrimSpace(v.Text))
		}
		if len(values) > 0 && !slices.ContainsFunc(values, differs) {
			return guess.dataType
		}
	}
	return "VARCHAR"
}
