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

type dated[T any] struct {
	Time  time.Time `json:"time"`
	Value T         `json:"value"`
}

func (d dated[T]) later(other dated[T]) dated[T] {
	if other.Time.After(d.Time) || other.Time.Equal(d.Time) && fmt.Sprint(other.Value) > fmt.Sprint(d.Value) {
		return other
	}
	return d
}

func (s *shape) merge(other shape) {
	s.Schema, s.Documentation = s.Schema.later(other.Schema), s.Documentation.later(other.Documentation)
	s.Mentioned = slices.Compact(slices.Sorted(slices.Values(append(s.Mentioned, other.Mentioned...))))
}

// dataset has no classes: nobody has declared any, and a report is no declaration.
func (s *shape) dataset(id string) catalog.Dataset {
	d := catalog.Dataset{Kind: catalog.External, Updated: time.Now().UTC(), Documentation: s.Documentation.Value}
	d.Name, d.Columns = id, []catalog.Column{}
	seen := map[string]bool{}
	add := func(name, columnType string) {
		if !seen[name] {
			seen[name], d.Columns = true, append(
				d.Columns,
				catalog.Column{Name: name, Type: columnType, Classes: []catalog.Class{}},
			)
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
