package definition

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// Test says which rows a step must make of some given ones.
type Test struct {
	Name string
	Step *Step
	// Given has the rows of each table that the step reads, or of its source as source.NAME. The names are lower-case.
	Given  map[string]Rows
	Expect Rows
	At     Position
}

// Rows are a test's rows, as they were written. If File is set, Project.ReadRows gives the rest.
type Rows struct {
	File    string
	Columns []string
	Rows    []Row
	At      Position
}

// Row has a value for each column of its Rows.
type Row struct {
	Values []Value
	At     Position
}

// Value is the text of a value, which takes the type of its column. The zero Value is NULL.
type Value struct {
	Text string
	Form ValueForm
}

// ValueForm says how a value was written.
type ValueForm int

// The forms of a value.
const (
	Null   ValueForm = iota
	Bare             // a number, a truth value, or a field of a CSV file
	String           // text in YAML, which a date is too
	Nested           // a list or a mapping, whose Text is JSON
)

func (b *builder) addTests(documents []document) {
	names := declarations{}
	for _, d := range documents {
		for _, n := range d.root.get("tests").list() {
			if !n.invalid {
				b.addTest(n, names)
			}
		}
	}
}

func (b *builder) addTest(n *node, names declarations) {
	test := &Test{
		Name:   n.get("name").text(),
		Step:   b.testedStep(n.get("step")),
		Given:  map[string]Rows{},
		Expect: b.rows(n.get("expect")),
		At:     n.at,
	}
	b.check(n.at, checkLabel("test", test.Name))
	if test.Step == nil {
		return
	}
	names.add(&b.problems, "test", test.Step.Name+": "+test.Name, n.at)
	for _, f := range b.checkUnique(n.get("given").entries(), "table") {
		name := strings.ToLower(f.key)
		if strings.EqualFold(name, test.Step.From) {
			name = "source." + name
		}
		test.Given[name] = b.rows(f.value)
	}
	b.project.Tests = append(b.project.Tests, test)
}

// testedStep returns the one step that a test names, or nil.
func (b *builder) testedStep(n *node) *Step {
	var known []string
	var found []*Step
	for _, s := range b.project.Steps() {
		known = append(known, s.Name, s.To)
		if s.IsCalled(n.text()) {
			found = append(found, s)
		}
	}
	switch len(found) {
	case 0:
		b.add(n.at, "there is no step or table %q to test%s", n.text(), suggest.Hint(n.text(), known))
		return nil
	case 1:
		return found[0]
	default:
		b.add(n.at, "%q stands for %d steps; name one, such as %q",
			n.text(), len(found), found[0].Pipeline+"/"+found[0].Name)
		return nil
	}
}

// rows reads a list of objects. A column that only some of them have is NULL in the others.
func (b *builder) rows(n *node) Rows {
	rows := Rows{File: n.text(), At: n.at}
	indexOf := func(column string) int {
		return slices.IndexFunc(rows.Columns, func(other string) bool { return strings.EqualFold(other, column) })
	}
	for _, item := range n.list() {
		for _, f := range b.checkUnique(item.entries(), "column") {
			if indexOf(f.key) < 0 {
				rows.Columns = append(rows.Columns, f.key)
			}
		}
	}
	for _, item := range n.list() {
		row := Row{Values: make([]Value, len(rows.Columns)), At: item.at}
		for _, f := range item.entries() {
			row.Values[indexOf(f.key)] = valueOf(f.value)
		}
		rows.Rows = append(rows.Rows, row)
	}
	return rows
}

// valueOf keeps a number as it was written, since a float would lose digits and leading zeros.
func valueOf(n *node) Value {
	switch n.value.(type) {
	case nil:
		return Value{}
	case string:
		return Value{n.text(), String}
	case float64, bool:
		return Value{n.written, Bare}
	default:
		return Value{asJSON(n), Nested}
	}
}

func asJSON(n *node) string {
	var parts []string
	switch n.value.(type) {
	case []any:
		for _, item := range n.items {
			parts = append(parts, asJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, f := range n.fields {
			parts = append(parts, asJSON(&node{value: f.key})+":"+asJSON(f.value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case float64:
		if json.Valid([]byte(n.written)) {
			return n.written
		}
	}
	encoded, _ := json.Marshal(n.value) // the parser has refused the numbers that JSON lacks
	return string(encoded)
}

// ReadRows returns rows with the content of their CSV file, if they have one. Such a file is not read with the
// definition, so that it need not be deployed.
func (p *Project) ReadRows(rows Rows) (Rows, error) {
	if rows.File == "" {
		return rows, nil
	}
	text, err := readTextFile(p.Dir, rows.File, ".csv")
	if err != nil {
		return rows, fault.Invalidf("%s: %v", rows.At, err)
	}
	rows.At = Position{rows.File, 1}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separatorOf(text)
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return rows, fault.Invalidf("%s: %v; give each row the header's columns, and double a quote within quotes",
				Position{rows.File, malformed.Line}, malformed.Err)
		}
		line, _ := reader.FieldPos(0)
		if err := rows.addFields(fields, Position{rows.File, line}); err != nil {
			return rows, err
		}
	}
}

// addFields adds a line of a CSV file. The first is the header, and an empty field is NULL.
func (r *Rows) addFields(fields []string, at Position) error {
	if r.Columns == nil {
		var found problems
		names := declarations{}
		for _, name := range fields {
			name = strings.TrimSpace(name)
			if name == "" {
				return fault.Invalidf("%s: a column has no name; begin the file with a header that names each one", at)
			}
			r.Columns = append(r.Columns, name)
			names.add(&found, "column", name, at)
		}
		return found.err()
	}
	row := Row{Values: make([]Value, len(fields)), At: at}
	for i, text := range fields {
		if text != "" {
			row.Values[i] = Value{text, Bare}
		}
	}
	r.Rows = append(r.Rows, row)
	return nil
}

// separatorOf returns the first comma, semicolon or tab of the header.
func separatorOf(text string) rune {
	header, _, _ := strings.Cut(text, "\n")
	if i := strings.IndexAny(header, ",;\t"); i >= 0 {
		return rune(header[i])
	}
	return ','
}
