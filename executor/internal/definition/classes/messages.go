package classes

import (
	"cmp"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// ReservedColumns are the columns that Sluice adds after the fields of every message.
var ReservedColumns = append(
	[]catalog.Column{{Name: stream.Extra, Type: "VARCHAR"}, {Name: stream.Metadata, Type: "VARCHAR"}},
	stream.Envelope...,
)

// IsReserved reports whether a name is that of one of the ReservedColumns.
func IsReserved(name string) bool {
	_, reserved := catalog.Relation{Columns: ReservedColumns}.Column(name)
	return reserved
}

// MessageFields returns the declared fields of a source of messages. If the source discovers fields, the ones among
// the columns of its earlier loads follow.
func MessageFields(s *definition.Source, earlier []catalog.Column) []catalog.Column {
	var fields catalog.Relation
	add := func(name, dataType string) {
		if _, taken := fields.Column(name); !taken && !IsReserved(name) {
			fields.Columns = append(fields.Columns, catalog.Column{Name: name, Type: dataType})
		}
	}
	for _, c := range s.Columns {
		before, _ := catalog.Relation{Columns: earlier}.Column(c.Name)
		add(c.Name, cmp.Or(c.Type, before.Type, "VARCHAR"))
	}
	if s.Stream.Discover {
		for _, c := range earlier {
			add(c.Name, c.Type)
		}
	}
	return fields.Columns
}
