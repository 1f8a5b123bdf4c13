package definition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
)

// personColumn is the subject column that one_row_per_person adds.
const personColumn = "_person"

// RowPersonPrefix starts that column's kind of subject: for the source survey, it is "person in survey".
const RowPersonPrefix = "person in "

func (b *builder) addSource(f field) {
	n := f.value
	source := &Source{
		Name:            f.key,
		File:            n.get("file").text(),
		Format:          n.get("format").text(),
		OneRowPerPerson: valueOr(n.get("one_row_per_person"), false),
		Of:              n.get("of").text(),
		OnErase:         onErase(n),
		At:              f.at,
	}
	if table := n.get("iceberg"); table != nil {
		source.File = strings.TrimPrefix(table.text(), "file://")
		source.Format = "iceberg"
	}
	b.checkFile(f.at, source.File)
	source.Dialect = b.dialect(f)
	source.Stream = b.stream(n)
	b.project.Sources[f.key] = source
	if !sourceName.MatchString(f.key) || len(f.key) > maxNameBytes {
		b.add(
			f.at,
			"%q is not a valid source name; use up to %d bytes of letters, digits, _ and -",
			f.key,
			maxNameBytes,
		)
	}
	for _, declared := range b.checkUnique(n.get("columns").entries(), "column") {
		if declared.value.invalid {
			continue
		}
		switch column := b.sourceColumn(declared); {
		case column.Name == "*" && column.Subject+column.Type+column.Of+column.References != "":
			b.add(column.At, `"*" takes only a class; declare a subject, a type or a reference on a named column`)
		case column.Name == "*":
			source.Rest = column.Class
		case source.OneRowPerPerson && strings.EqualFold(column.Name, personColumn):
			b.add(column.At, "one_row_per_person adds the column %s itself; remove this declaration", personColumn)
		default:
			source.Columns = append(source.Columns, column)
		}
	}
}

func (b *builder) sourceColumn(f field) SourceColumn {
	n := f.value
	column := SourceColumn{
		Name:       f.key,
		Class:      catalog.Class(cmp.Or(n.text(), n.get("class").text())),
		Subject:    n.get("subject").text(),
		Of:         n.get("of").text(),
		References: n.get("references").text(),
		Unique:     valueOr(n.get("key"), false),
		At:         f.at,
	}
	if column.Subject != "" && column.Class != catalog.Identifier {
		b.add(f.at, "the subject column %q must be an identifier; give it `class: identifier`", f.key)
	}
	if declared := n.get("type"); declared != nil {
		var err error
		column.Type, err = EngineType(declared.text())
		b.check(declared.at, err)
	}
	return column
}

// setKind checks that a source is of one kind only, and reads its database or blobs if it has them.
func (b *builder) setKind(source *Source, n *node) {
	if n.invalid {
		return
	}
	kinds := slices.DeleteFunc(
		[]string{"file", "iceberg", "database", "blobs", "topic", "http"},
		func(key string) bool { return n.get(key) == nil },
	)
	switch {
	case len(kinds) > 1 && kinds[0] != "topic": // topic and http may be combined
		b.add(source.At, "the source has both %s and %s; declare a source for each", kinds[0], kinds[1])
	case n.get("name_pattern") != nil && n.get("blobs") == nil:
		b.add(source.At, "only blobs have a name_pattern; remove it")
	case n.get("format") != nil && cmp.Or(n.get("database"), n.get("blobs"), n.get("iceberg")) != nil:
		b.add(source.At, "only files have a format; remove it")
	case objects.Is(n.get("blobs").text()):
		b.add(source.At, "blobs are read from local folders only; copy or mount them here")
	case n.get("blobs") != nil:
		b.setBlobs(source, n)
	default:
		source.Database = b.database(n.get("database"))
	}
}
