package main

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/diagram"
	"github.com/sluice-data/sluice/lineage"
)

// branch is an edge, seen from one of its ends.
type branch struct {
	lineage.Edge
	far string
}

// tree prints one direction of a graph, with each node's branches once.
type tree struct {
	out      *printer
	nodes    map[string]lineage.Node
	branches map[string][]branch
	shown    map[string]bool
}

func (p *printer) lineage(g lineage.Graph, only string) {
	for _, direction := range []string{"upstream", "downstream"} {
		if only != "both" && only != direction {
			continue
		}
		t := newTree(p, g, direction == "upstream")
		p.line("%s:", direction)
		for _, root := range t.roots(g) {
			t.print(branch{far: root}, "  ", "  ")
		}
	}
}

// flows prints a graph from wherever nothing leads to.
func (p *printer) flows(g lineage.Graph) {
	t, reached := newTree(p, g, false), map[string]bool{}
	for _, e := range g.Edges {
		reached[e.To] = true
	}
	for _, inCycle := range []bool{false, true} {
		for _, n := range g.Nodes {
			if reached[n.ID] == inCycle && !t.shown[n.ID] && len(t.branches[n.ID]) > 0 {
				t.print(branch{far: n.ID}, "", "")
			}
		}
	}
	if len(g.Edges) == 0 {
		p.line("There is no such flow.")
	}
}

func newTree(p *printer, g lineage.Graph, upstream bool) tree {
	t := tree{p, map[string]lineage.Node{}, map[string][]branch{}, map[string]bool{}}
	for _, n := range g.Nodes {
		t.nodes[n.ID] = n
	}
	for _, e := range g.Edges {
		if upstream {
			t.branches[e.To] = append(t.branches[e.To], branch{e, e.From})
		} else {
			t.branches[e.From] = append(t.branches[e.From], branch{e, e.To})
		}
	}
	return t
}

// roots is the start with its columns or, upstream of a column, with what shapes its table.
func (t tree) roots(g lineage.Graph) []string {
	start := t.nodes[g.Start]
	var roots []string
	for _, n := range g.Nodes {
		related := n.Dataset == start.Dataset && (start.Kind != catalog.KindColumn || n.Kind != catalog.KindColumn)
		if n.ID != start.ID && related && len(t.branches[n.ID]) > 0 {
			roots = append(roots, n.ID)
		}
	}
	if start.Kind == catalog.KindColumn {
		return slices.Insert(roots, 0, start.ID)
	}
	if len(roots) == 0 || len(t.branches[start.ID]) > 0 {
		roots = append(roots, start.ID)
	}
	return roots
}

func (t tree) print(b branch, first, rest string) {
	n := t.nodes[b.far]
	text := diagram.Label(n)
	if remark := diagram.Remark(b.Edge); remark != "" {
		text += " (" + remark + ")"
	}
	next := t.branches[n.ID]
	if t.shown[n.ID] && len(next) > 0 {
		text, next = text+", as above", nil
	}
	t.shown[n.ID] = true
	t.out.line("%s%s", first, text)
	for i, child := range next {
		if i < len(next)-1 {
			t.print(child, rest+"├─ ", rest+"│  ")
		} else {
			t.print(child, rest+"└─ ", rest+"   ")
		}
	}
}
