// Package provenance remembers what each version of a table was made from, back to the sources. Tags and purposes
// follow it.
//
// The catalog's lineage would not do for that, since it has only the latest overwrite of each table. If C was copied
// from B and B from A, overwriting B cuts C off from A there, though C still holds A's values.
package provenance

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/lineage"
)

// Graph maps each node to the nodes that it was directly made from, sorted. A column is made from columns. A table is
// made from tables, and from the statements that wrote it.
type Graph map[string][]string

// statementMark starts the node of a statement. No table's name starts with it.
const statementMark = "#"

// Node returns the node of a table's column or, for "", of the table.
func Node(table, column string) string {
	if column == "" {
		return table
	}
	return strings.ToLower(catalog.ColumnID(table, column))
}

// Statement returns the node of a statement, given its digest.
func Statement(digest string) string { return statementMark + digest }

// Split is the inverse of Node.
func Split(node string) (table, column string) {
	zone, rest, _ := strings.Cut(node, ".")
	name, column, _ := strings.Cut(rest, ".")
	return zone + "." + name, column
}

// Add notes that a node is made from others.
func (g Graph) Add(node string, from ...string) {
	if len(from) == 0 {
		return
	}
	all := slices.Concat(g[node], from)
	slices.Sort(all)
	g[node] = slices.Compact(all)
}

// Merge adds all that another graph has.
func (g Graph) Merge(other Graph) {
	for node, from := range other {
		g.Add(node, from...)
	}
}

// AddFlows notes what an analysed statement makes a table and its columns from. As with classes, a column is made from
// what flows into it and from what a join has compared it with, but not from what it only counts.
func (g Graph) AddFlows(table string, columns []string, a lineage.Analysis) {
	for _, input := range a.Inputs {
		g.Add(table, lineage.Unversioned(input))
	}
	for i, output := range a.Outputs {
		var from []string
		for _, ref := range slices.Concat(output.Direct, output.Shared) {
			if ref.Column != "" {
				from = append(from, Node(lineage.Unversioned(ref.Table), ref.Column))
			}
		}
		g.Add(Node(table, columns[i]), from...)
	}
}

// AddTwin notes that a table holds rows which were meant for another, such as its quarantine does. The twin's own
// flows must be in the graph: a dead letter's message holds the source's fields, which are columns of the other table.
func (g Graph) AddTwin(twin catalog.Relation, of string) {
	g.Add(twin.Name, of)
	for _, c := range twin.Columns {
		node := Node(twin.Name, c.Name)
		meantFor := []string{Node(of, c.Name)}
		for _, from := range g[node] {
			if table, field := Split(from); strings.HasPrefix(table, catalog.Source+".") {
				meantFor = append(meantFor, Node(of, field))
			}
		}
		g.Add(node, meantFor...)
	}
}

// Of returns the part of the graph that leads to a table or its columns.
func (g Graph) Of(table catalog.Relation) Graph {
	start := []string{table.Name}
	for _, c := range table.Columns {
		start = append(start, Node(table.Name, c.Name))
	}
	return g.leadingTo(start...)
}

func (g Graph) leadingTo(start ...string) Graph {
	part := Graph{}
	for _, node := range g.walk(start, nil) {
		part.Add(node, g[node]...)
	}
	return part
}

// Upstream returns a node and the tables or columns that it was made from, the nearest first. It does not go past a
// node for which stops is true. Stops may be nil.
func (g Graph) Upstream(node string, stops func(node string) bool) []string {
	return slices.DeleteFunc(g.walk([]string{node}, stops), isStatement)
}

func isStatement(node string) bool { return strings.HasPrefix(node, statementMark) }

// walk visits each node once, breadth first.
func (g Graph) walk(start []string, stops func(string) bool) []string {
	var visited []string
	seen := map[string]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if seen[node] {
			continue
		}
		seen[node] = true
		visited = append(visited, node)
		if stops == nil || !stops(node) {
			queue = append(queue, g[node]...)
		}
	}
	return visited
}

// Recipe is a digest of how a table was made: of its statements, and of those of all the tables before it.
func (g Graph) Recipe(table string) string {
	encoded, _ := json.Marshal(g.leadingTo(table)) // strings always encode
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
