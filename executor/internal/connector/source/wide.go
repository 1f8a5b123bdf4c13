package source

import (
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// wideInputs is the number of inputs above which a part is converted list by list. DuckDB takes milliseconds and half
// a megabyte to plan and set up the checks of one column. It also compares all columns' CASE expressions with each
// other, in its search for common ones.
const wideInputs = 64

// subjectsMark stands for a list's subjects, until all its columns are known. No SQL has a NUL.
const subjectsMark = "\x00subjects\x00"

// columnList is some columns that are converted alike.
type columnList struct {
	alias string
	// normalize is SQL for the text of the input raw, and convert for the value of the struct cell, which has both.
	normalize, convert string
	// inputs has the SQL for each column's input, and subjects the start of its error.
	inputs, subjects []string
}

// selectWide is selectWith for a wide part. It puts the columns that are converted alike into one list, so that the
// statement has the SQL of each conversion only once. Of several bad values, it thus reports the first row's.
func (in *inspection) selectWide(p part, numbered bool) string {
	positions := p.positions()
	rowNumber, place := p.place(numbered)
	var lists []*columnList
	byConversion := map[[3]string]*columnList{}
	values := make([]string, len(in.columns))
	for at, c := range in.columns {
		i, present := positions[c.key()]
		if !present {
			values[at] = c.nullValue()
			continue
		}
		alone := conversion{from: p.inputs[i], to: c, raw: in.text(c, p.inputs[i], alias(i))}
		if alone.isCopy(alias(i)) {
			values[at] = alias(i)
			continue
		}
		v := conversion{from: p.inputs[i], to: c, raw: "cell.text"}
		v.fail = in.misfit(c, subjectsMark+"[position]", "cell.raw", place)
		normalize, convert := in.text(c, v.from, "raw"), v.sql()
		key := [3]string{v.from.dataType, normalize, convert}
		list := byConversion[key]
		if list == nil {
			list = &columnList{alias: fmt.Sprint("list", len(lists)), normalize: normalize, convert: convert}
			byConversion[key] = list
			lists = append(lists, list)
		}
		list.inputs = append(list.inputs, alias(i))
		list.subjects = append(list.subjects, misfitSubject(c))
		values[at] = fmt.Sprintf("%s[%d]", list.alias, len(list.inputs))
	}
	for at, c := range in.columns {
		values[at] += " AS " + sqltext.Name(c.name)
	}
	inner := []string{"*"}
	for _, list := range lists {
		inner = append(inner, list.sql()+" AS "+list.alias)
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM (SELECT *%s FROM %s))",
		strings.Join(values, ", "), strings.Join(inner, ", "), rowNumber, p.scan())
}

// sql returns SQL for the list of the columns' values.
func (l *columnList) sql() string {
	// A subject quotes its column's name, and so has no line break.
	subjects := "string_split(" + sqltext.String(strings.Join(l.subjects, "\n")) + ", chr(10))"
	convert := strings.ReplaceAll(l.convert, subjectsMark, subjects)
	return fmt.Sprintf(
		"list_transform(list_transform([%s], lambda raw: {'raw': raw, 'text': %s}), lambda cell, position: %s)",
		strings.Join(l.inputs, ", "), l.normalize, convert)
}
