package provenance

import (
	"maps"
	"slices"
	"strings"
)

// Renamed returns the graph with a table, and its columns, under another name.
func (g Graph) Renamed(former, name string) Graph {
	rename := func(node string) string {
		if column, isOfTable := strings.CutPrefix(node, former+"."); isOfTable {
			return Node(name, column)
		}
		if node == former {
			return name
		}
		return node
	}
	renamed := Graph{}
	for node, from := range g {
		sources := make([]string, len(from))
		for i, source := range from {
			sources[i] = rename(source)
		}
		renamed.Add(rename(node), sources...)
	}
	return renamed
}

// Renamed returns the history with a table under another name, and reports whether it has that table at all.
func (h History) Renamed(former, name string) (_ History, isAffected bool) {
	h.Spans = slices.Clone(h.Spans)
	for i, span := range h.Spans {
		h.Spans[i].Graph = span.Graph.Renamed(former, name)
		isAffected = isAffected || !maps.EqualFunc(span.Graph, h.Spans[i].Graph, slices.Equal)
	}
	return h, isAffected
}
