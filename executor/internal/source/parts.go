package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

const textType = "VARCHAR"

// layout is how one file is scanned.
type layout struct {
	function, options string
	// filter is a WHERE clause on the scan, and unpack makes the inputs from what a feed yields.
	filter, unpack string
	inputs         []input
}

// input is a column as the scan yields it.
type input struct {
	name, dataType string
	// guess is the forms that text may be promoted from.
	guess forms
	// emptyIsNull is set where the format has no other way to say NULL.
	emptyIsNull bool
}

// part is a run of files that one scan reads.
type part struct {
	layout
	files []File
}

// column is a column of the result.
type column struct {
	name, dataType string
	guess          forms // none once the type is settled
	// A fixed type is declared or remembered, and a lenient one declared.
	fixed, lenient bool
	seen           forms
	candidates     []notation
	notation       notation
	told           bool // the notation is the user's
	remark         string
}

// takes reports whether a column may hold numbers, for integerForm, or dates, for dateForm.
func (c column) takes(form forms) bool {
	switch {
	case !c.fixed:
		return c.guess&form != 0
	case form == dateForm:
		return c.dataType == "DATE" || strings.HasPrefix(c.dataType, "TIMESTAMP")
	}
	return c.dataType == "DOUBLE" || strings.HasSuffix(c.dataType, "INT") || c.dataType == "INTEGER" || strings.HasPrefix(c.dataType, "DECIMAL")
}

func (c column) key() string { return strings.ToLower(c.name) }

func (c column) null() string { return "CAST(NULL AS " + c.dataType + ")" }

func (in *inspection) addPart(f File, l layout) {
	if n := len(in.parts); n > 0 {
		if last := &in.parts[n-1]; last.options == l.options && last.filter == l.filter && slices.Equal(last.inputs, l.inputs) {
			last.files = append(last.files, f)
			return
		}
	}
	in.parts = append(in.parts, part{l, []File{f}})
}

// mergeColumns takes each column's name and type from the first file that has it.
func (in *inspection) mergeColumns() {
	seen := map[string]bool{}
	for _, p := range in.parts {
		for _, from := range p.inputs {
			c := column{name: from.name, dataType: from.dataType, guess: from.guess}
			if seen[c.key()] {
				continue
			}
			seen[c.key()] = true
			if fixed := in.Types[c.key()]; fixed != "" {
				c.dataType, c.fixed, c.lenient = fixed, true, in.Declared[c.key()]
			}
			if c.fixed && from.dataType == textType && in.format != parquetFormat {
				c.guess = allForms // only its notation is open
			}
			if c.fixed && !c.takes(integerForm) && !c.takes(dateForm) {
				c.guess = 0
			}
			if format := in.DateFormats[c.key()]; format != "" && from.dataType == textType {
				c.tellDateFormat(format)
			}
			in.columns = append(in.columns, c)
		}
	}
}

// tellDateFormat makes it an error for a value to be anything but a date.
func (c *column) tellDateFormat(format string) {
	if c.fixed && !c.takes(dateForm) {
		return
	}
	c.notation, c.told = notation{date: format}, true
	if c.fixed {
		c.guess = 0
	} else {
		c.guess = temporalForms
	}
}

// scan calls the inputs c0, c1 and so on, which no name in a file can collide with.
func (p part) scan() string {
	aliases := make([]string, len(p.inputs))
	for i := range aliases {
		aliases[i] = alias(i)
	}
	names := " scan(" + strings.Join(aliases, ", ") + ")"
	fed := fmt.Sprintf("%s(%d, %d)", feedFunction, p.files[0].feed, len(p.files))
	switch {
	case p.unpack != "":
		return "(SELECT " + p.unpack + " FROM " + fed + ")" + names
	case p.function == feedFunction:
		return fed
	}
	return fmt.Sprintf("%s(%s, hive_partitioning = false%s)%s%s", p.function, pathList(p.files...), p.options, names, p.filter)
}

func alias(position int) string { return fmt.Sprintf("c%d", position) }

// positions gives the place of each input by its lower-case name.
func (p part) positions() map[string]int {
	positions := make(map[string]int, len(p.inputs))
	for i, from := range p.inputs {
		positions[strings.ToLower(from.name)] = i
	}
	return positions
}

// pathList uses the struct form, in which DuckDB does not take a path for a glob.
func pathList(files ...File) string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = "{filename: " + sqltext.String(f.Path) + "}"
	}
	return "[" + strings.Join(paths, ", ") + "]"
}

// union nests by halves, since DuckDB limits the depth of a query.
func union(parts []part, query func(part) string) string {
	if len(parts) == 1 {
		return query(parts[0])
	}
	half := len(parts) / 2
	return "(" + union(parts[:half], query) + ") UNION ALL (" + union(parts[half:], query) + ")"
}
