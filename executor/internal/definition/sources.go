package definition

import (
	"cmp"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// personColumn is the subject column that one_row_per_person adds.
const personColumn = "_person"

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
