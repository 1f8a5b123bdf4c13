package lineage

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// Edges returns an analysis as edges of the catalog's graph, into a table with the named columns.
func Edges(a Analysis, table string, columns []string) []catalog.Edge {
	target := catalog.DatasetKey(table)
	edges := map[catalog.Edge]bool{}
	for _, input := range a.Inputs {
		edges[catalog.Edge{Kind: catalog.EdgeFeeds, From: catalog.DatasetKey(Unversioned(input)), To: target}] = true
	}
	for i, out := range a.Outputs {
		for _, ref := range slices.Concat(out.Direct, out.Counted) {
			from := catalog.ColumnKey(Unversioned(ref.Table), ref.Column)
			edges[catalog.Edge{Kind: catalog.EdgeDirect, From: from, To: catalog.ColumnKey(table, columns[i])}] = true
		}
	}
	for _, use := range a.Uses {
		if use.Aspect == "" {
			from := catalog.ColumnKey(Unversioned(use.Table), use.Column)
			edges[catalog.Edge{Kind: catalog.EdgeIndirect, From: from, To: target, Note: use.Kind}] = true
		}
	}
	return slices.Collect(maps.Keys(edges))
}

// Unversioned returns an input's table name. An input that is an old version is named "zone.table@VERSION".
func Unversioned(input string) string {
	table, _, _ := strings.Cut(input, "@")
	return table
}
