package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const textType = coltype.Text

// layout is how one file is scanned.
type layout struct {
	function, options string
	// filter is a WHERE clause on the scan, and unpack makes the inputs from what a feed yields.
	filter, unpack string
	inputs         []input
	// folderInputs counts the last inputs, which come from the names of folders.
	folderInputs int
}

// input is a column as the scan yields it.
type input struct {
	name, dataType string
	// ownType is the type that the file gives it, which may be read as text to be checked.
	ownType string
	// guess is the forms that text may be promoted from.
	guess forms
	// emptyIsNull is set where the format has no other way to say NULL.
	emptyIsNull bool
	cells       grid.CellKinds
}

// part is a run of files that one scan reads.
type part struct {
	layout
	files []File
}

// column is a column of the result.
type column struct {
	name, dataType   string
	guess            forms // the forms that the column may be promoted from; none once its type is settled
	fixed            bool  // the type was declared, or is that of the table
	lenient          bool  // the type was declared, and so accepts more spellings
	seen             forms
	candidates       []notation
	notation         notation
	notationDeclared bool // the user declared the notation
	remark           string

	// These come from the column's inputs.
	ownType     string
	blankIsNull bool
	null        bool // the files are known to have no value in the column
	cells       grid.CellKinds

	trait      Trait    // starts as that of the earlier loads
	emptyPaths []string // the paths within a nested column that have had no value
	// unexpected is the kind of text that contradicts what the sample has shown. The reading fails at such a value.
	unexpected surprise
}

// surprise is a kind of text that a column's sample has not had.
type surprise int

const (
	noSurprise surprise = iota
	anyValue
	paddedValue // 4.10
	shortValue  // 4.1
)

// condition returns the SQL condition that a text is of this kind.
func (s surprise) condition(text string) string {
	switch s {
	case anyValue:
		return "NOT " + blank(text)
	case paddedValue:
		return isPadded(text)
	case shortValue:
		return isShort(text)
	default:
		return "false"
	}
}

// takes reports whether a column may hold numbers, for integerForm, or dates, for dateForm.
func (c column) takes(form forms) bool {
	switch {
	case !c.fixed:
		return c.guess&form != 0
	case form == dateForm:
		return c.dataType == "DATE" || strings.HasPrefix(c.dataType, "TIMESTAMP")
	}
	return coltype.IsNumber(c.dataType)
}

func (c column) key() string { return strings.ToLower(c.name) }

func (c column) nullValue() string { return "CAST(NULL AS " + c.dataType + ")" }

// addPart adds a file to the last part if it can share that part's scan, and otherwise starts a new part.
func (in *inspection) addPart(f File, l layout) {
	in.addPartitions(&f, &l)
	if n := len(in.parts); n > 0 {
		last := &in.parts[n-1]
		sameScan := last.options == l.options && last.filter == l.filter && last.folderInputs == l.folderInputs
		if sameScan && slices.Equal(last.inputs, l.inputs) {
			last.files = append(last.files, f)
			return
		}
	}
	in.parts = append(in.parts, part{l, []File{f}})
}

// mergeColumns takes each column's name and type from the first file that has it. Later files may add nested fields.
func (in *inspection) mergeColumns() {
	positions := map[string]int{}
	for _, p := range in.parts {
		for _, from := range p.inputs {
			key := strings.ToLower(from.name)
			if _, seen := positions[key]; !seen {
				positions[key] = len(in.columns)
				in.columns = append(in.columns, in.newColumn(from))
			}
			in.columns[positions[key]].add(from)
		}
	}
	for i := range in.columns {
		if c := &in.columns[i]; in.shapes[c.key()] != nil {
			in.addShape(c, in.shapes[c.key()])
		}
	}
}

// discontinued returns the names of the columns that the last file lacks.
func (in *inspection) discontinued() (names []string) {
	inLastFile := in.parts[len(in.parts)-1].positions()
	for _, c := range in.columns {
		if _, found := inLastFile[c.key()]; !found {
			names = append(names, c.name)
		}
	}
	return names
}

func (in *inspection) newColumn(from input) column {
	c := column{
		name:        from.name,
		dataType:    from.dataType,
		ownType:     from.ownType,
		guess:       from.guess,
		blankIsNull: from.emptyIsNull,
	}
	if fixed := in.Types[c.key()]; fixed != "" {
		c.dataType = fixed
		c.fixed = true
		c.lenient = in.Declared[c.key()]
		c.trait = in.Traits[c.key()]
	}
	if c.fixed && from.dataType == textType && (in.format != parquetFormat || from.emptyIsNull) {
		c.guess = allForms // only its notation is open
	}
	if !c.takes(integerForm) {
		c.trait.Currency = ""
	}
	if c.fixed && !c.takes(integerForm) && !c.takes(dateForm) {
		c.guess = 0
	}
	if format := in.DateFormats[c.key()]; format != "" && from.dataType == textType {
		c.declareDateFormat(format)
	}
	return c
}

// add updates the column with one more file's input.
func (c *column) add(from input) {
	c.cells |= from.cells
	if c.cells&grid.Duration != 0 && !c.fixed && !c.notationDeclared {
		c.guess = 0 // or short durations would pass for times of day
	}
	if from.dataType == c.dataType || !coltype.Nested(c.dataType) {
		return
	}
	have, errHave := coltype.Parse(c.dataType)
	more, errMore := coltype.Parse(from.dataType)
	if errHave != nil || errMore != nil {
		return // its values must fit the type as it is
	}
	if extended := have.Extend(more, c.trait.Empty); extended.String() != have.String() {
		c.dataType = extended.String()
	}
}

// declareDateFormat gives the column the user's date format. Any value that is not a date is then an error.
func (c *column) declareDateFormat(format string) {
	if c.fixed && !c.takes(dateForm) {
		return
	}
	c.notation = notation{date: format}
	c.notationDeclared = true
	if c.fixed {
		c.guess = 0
	} else {
		c.guess = temporalForms
	}
}

// scan returns the FROM item for a part. It names the inputs c0, c1 and so on, so that no name in a file can collide
// with them.
func (p part) scan() string {
	if p.folderInputs > 0 {
		return p.scanWithFolders()
	}
	return p.scanFiles()
}

func (p part) scanFiles() string {
	aliases := make([]string, len(p.inputs)-p.folderInputs)
	for i := range aliases {
		aliases[i] = alias(i)
	}
	names := " scan(" + strings.Join(aliases, ", ") + ")"
	fed := fmt.Sprintf("%s(%d, %d)", feedFunction, p.files[0].feed, len(p.files))
	switch {
	case p.unpack != "":
		return fmt.Sprintf(
			"(SELECT %s, %s FROM %s) scan(%s, %[2]s)",
			p.unpack,
			fileIndex,
			fed,
			strings.Join(aliases, ", "),
		)
	case p.function == feedFunction:
		return fed
	}
	return fmt.Sprintf(
		"%s(%s, hive_partitioning = false%s)%s%s",
		p.function,
		pathList(p.files...),
		p.options,
		names,
		p.filter,
	)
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

// union returns the UNION ALL of a query over each part. It nests by halves, since DuckDB limits the depth of a query.
func union(parts []part, query func(part) string) string {
	if len(parts) == 1 {
		return query(parts[0])
	}
	half := len(parts) / 2
	return "(" + union(parts[:half], query) + ") UNION ALL (" + union(parts[half:], query) + ")"
}
