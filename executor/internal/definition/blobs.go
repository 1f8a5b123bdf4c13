package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/blob"
)

// Blobs are unstructured files, each of which becomes a row.
type Blobs struct {
	Glob    string
	Pattern *regexp.Regexp
	Columns []catalog.Column
	// NoTime and NoPosition are set if the content is declared public but its capture time or position is not. A file
	// that contains them is then refused.
	NoTime, NoPosition bool
}

// setBlobs reads a source of blobs. It gives the standard blob columns their default classes, and adds a column for
// each named group of name_pattern.
func (b *builder) setBlobs(source *Source, n *node) {
	blobs := &Blobs{Glob: n.get("blobs").text()}
	source.Blobs = blobs
	columnIndex := func(name string) int {
		return slices.IndexFunc(source.Columns, func(c SourceColumn) bool { return strings.EqualFold(c.Name, name) })
	}
	public := func(name string) bool {
		return columnIndex(name) >= 0 && source.Columns[columnIndex(name)].Class == catalog.Public
	}
	if public(blob.Content) {
		blobs.NoTime = !public(blob.CapturedAt)
		blobs.NoPosition = !public(blob.Latitude) || !public(blob.Longitude)
	}
	for _, c := range blob.Columns {
		i := columnIndex(c.Name)
		switch {
		case i < 0 && public(blob.Content) && c.Has(catalog.Quasi):
			continue // it would always be NULL, and keep the table protected
		case i >= 0 && source.Columns[i].Type != "":
			b.add(source.Columns[i].At, "a blob's %s is always %s; remove its type", c.Name, c.Type)
		case len(c.Classes) == 0:
		case i < 0:
			source.Columns = append(source.Columns, SourceColumn{Name: c.Name, Class: c.Classes[0], At: source.At})
		default:
			source.Columns[i].Class = cmp.Or(source.Columns[i].Class, c.Classes[0])
		}
		blobs.Columns = append(blobs.Columns, catalog.Column{Name: c.Name, Type: c.Type})
	}
	pattern := n.get("name_pattern")
	if pattern == nil {
		return
	}
	var err error
	if blobs.Pattern, err = regexp.Compile(pattern.text()); !b.check(pattern.at, err) {
		return
	}
	for _, name := range blobs.Pattern.SubexpNames() {
		if _, taken := (catalog.Relation{Columns: slices.Concat(blob.Columns, blobs.Columns)}).Column(name); taken {
			b.add(pattern.at, "a blob already has a column %s; give the group another name", name)
		} else if i := columnIndex(name); name != "" && i >= 0 {
			duckType := cmp.Or(source.Columns[i].Type, "VARCHAR")
			blobs.Columns = append(blobs.Columns, catalog.Column{Name: name, Type: duckType})
		} else if name != "" {
			blobs.Columns = append(blobs.Columns, catalog.Column{Name: name, Type: "VARCHAR"})
		}
	}
}
