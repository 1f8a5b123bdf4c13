package openlineage

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// shape is what has been reported about an external dataset. Like claims, it merges in any order.
type shape struct {
	Schema        dated[[]schemaField] `json:"schema,omitzero"`
	Documentation dated[string]        `json:"documentation,omitzero"`
	// Mentioned are the columns that lineage has named, whether or not a schema has them.
	Mentioned []string `json:"mentioned,omitempty"`
}

// dated is a value with the time of the event that reported it.
type dated[T any] struct {
	Time  time.Time `json:"time"`
	Value T         `json:"value"`
}

// later returns the newer of two values. A tie is broken by the values, so that the order of events does not matter.
func (d dated[T]) later(other dated[T]) dated[T] {
	if other.Time.After(d.Time) || other.Time.Equal(d.Time) && fmt.Sprint(other.Value) > fmt.Sprint(d.Value) {
		return other
	}
	return d
}

func (s *shape) merge(other shape) {
	s.Schema = s.Schema.later(other.Schema)
	s.Documentation = s.Documentation.later(other.Documentation)
	s.Mentioned = slices.Compact(slices.Sorted(slices.Values(append(s.Mentioned, other.Mentioned...))))
}

// dataset returns the catalog's entry for the shape. Its columns have no classes, since only a project's definition can
// declare those.
func (s *shape) dataset(id string) catalog.Dataset {
	d := catalog.Dataset{Kind: catalog.External, Updated: time.Now().UTC(), Documentation: s.Documentation.Value}
	d.Name = id
	d.Columns = []catalog.Column{}
	seen := map[string]bool{}
	add := func(name, columnType string) {
		if !seen[name] {
			seen[name] = true
			d.Columns = append(d.Columns, catalog.Column{Name: name, Type: columnType, Classes: []catalog.Class{}})
		}
	}
	for _, f := range s.Schema.Value {
		add(f.Name, f.Type)
	}
	for _, name := range s.Mentioned {
		add(name, "")
	}
	return d
}
