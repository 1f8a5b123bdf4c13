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
	// Symlinks are the ids of its other names.
	Symlinks dated[[]string] `json:"symlinks,omitzero"`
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
	s.Symlinks = s.Symlinks.later(other.Symlinks)
	s.Mentioned = slices.Compact(slices.Sorted(slices.Values(append(s.Mentioned, other.Mentioned...))))
}

// dataset returns the catalog's entry for the shape. An event gives no classes, so each column keeps those that it has
// in the stored entry.
func (s *shape) dataset(id string, stored catalog.Dataset) catalog.Dataset {
	labelled := map[string]catalog.Column{}
	for _, c := range stored.Columns {
		labelled[c.Name] = c
	}
	d := catalog.Dataset{Kind: catalog.External, Updated: time.Now().UTC(), Documentation: s.Documentation.Value}
	d.Name = id
	d.Columns = []catalog.Column{}
	seen := map[string]bool{}
	add := func(name, columnType string) {
		if !seen[name] {
			seen[name] = true
			c := labelled[name]
			c.Name, c.Type = name, columnType
			c.Classes = append([]catalog.Class{}, c.Classes...)
			d.Columns = append(d.Columns, c)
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
