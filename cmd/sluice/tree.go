package main

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/diagram"
	"github.com/sluice-data/sluice/lineage"
)

// branch is an edge, seen from one of its ends.
type branch struct {
	lineage.Edge
	far string // the id of the node at the other end
}

// tree prints one direction of a graph. A node's branches are printed only the first time that it appears.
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

// flows prints a graph downstream, starting at the nodes that no edge leads to, and then at any cycle that is left.
func (p *printer) flows(g lineage.Graph) {
	t := newTree(p, g, false)
	reached := map[string]bool{}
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
	t := tree{out: p, nodes: map[string]lineage.Node{}, branches: map[string][]branch{}, shown: map[string]bool{}}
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

// roots returns the nodes to print from. For a table, these are its columns and the table itself. For a column, they
// are the column and its table, whose rows other columns may shape.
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

// print prints a branch and all below it. first is the prefix of its own line, and rest that of the lines below.
func (t tree) print(b branch, first, rest string) {
	n := t.nodes[b.far]
	text := diagram.Label(n)
	if remark := diagram.Remark(b.Edge); remark != "" {
		text += " (" + remark + ")"
	}
	next := t.branches[n.ID]
	if t.shown[n.ID] && len(next) > 0 {
		text += ", as above"
		next = nil
	}
	t.shown[n.ID] = true
	t.out.line("%s%s%s", first, text, how(b.Edge))
	for i, child := range next {
		if i < len(next)-1 {
			t.print(child, rest+"├─ ", rest+"│  ")
		} else {
			t.print(child, rest+"└─ ", rest+"   ")
		}
	}
}

// how says which steps or jobs make a flow and, if the edge has them, with which expressions.
func how(e lineage.Edge) string {
	var makers []string
	for _, step := range e.Steps {
		maker := strings.TrimPrefix(step.Pipeline+"/"+step.Name, "/")
		if summary, _, _ := strings.Cut(step.Description, "\n"); summary != "" && e.Kind == catalog.EdgeFeeds {
			maker += " (" + summary + ")"
		}
		makers = append(makers, maker)
	}
	for _, job := range e.Jobs {
		makers = append(makers, job.Name)
	}
	if len(makers) == 0 {
		return ""
	}
	text := ", by " + strings.Join(makers, " and ")
	if len(e.Expressions) > 0 {
		text += ": " + strings.Join(e.Expressions, "; ")
	}
	return text
}
