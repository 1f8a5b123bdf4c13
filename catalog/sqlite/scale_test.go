package sqlite

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

const direct = "direct"

func columnKey(table, column int) catalog.Key {
	return catalog.Key{Kind: "column", ID: fmt.Sprintf("raw.t%06d.c%d", table, column)}
}

// addTable writes ten columns, each derived from the table before, in chains of ten tables.
func addTable(c *catalog.Change, table int) {
	set := catalog.EdgeSet{Owner: fmt.Sprint(table), Replace: true}
	for column := range 10 {
		c.Put = append(c.Put, catalog.Node{Key: columnKey(table, column), Body: []byte(`{"type":"BIGINT"}`)})
		if table%10 > 0 {
			set.Edges = append(set.Edges, catalog.Edge{Kind: direct, From: columnKey(table-1, column), To: columnKey(table, column)})
		}
	}
	c.Link = append(c.Link, set)
}

// BenchmarkScale shows that no operation slows as the catalog grows to a million columns.
func BenchmarkScale(b *testing.B) {
	for _, tables := range []int{1000, 100_000} {
		s := open(b, filepath.Join(b.TempDir(), "catalog.db"))
		for first := 0; first < tables; first += 1000 {
			var change catalog.Change
			for i := range 1000 {
				addTable(&change, first+i)
			}
			must(b, s.Commit(b.Context(), change))
		}
		measure := func(name string, operation func(table int) error) {
			b.Run(fmt.Sprintf("%s/%d tables", name, tables), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					must(b, operation(i*7919%tables))
				}
			})
		}
		measure("get", func(table int) error {
			_, err := s.Get(b.Context(), columnKey(table, 0))
			return err
		})
		measure("list", func(table int) error {
			_, err := s.List(b.Context(), catalog.Range{Kind: "column", Prefix: "raw.", After: columnKey(table, 0).ID, Limit: 50})
			return err
		})
		measure("walk", func(table int) error {
			_, err := s.Walk(b.Context(), catalog.Walk{Start: []catalog.Key{columnKey(table, 0)}, Kinds: []string{direct}})
			return err
		})
		measure("rewrite", func(table int) error {
			change := catalog.Change{Delete: []catalog.Key{columnKey(table, 0)}}
			addTable(&change, table)
			return s.Commit(b.Context(), change)
		})
	}
}
