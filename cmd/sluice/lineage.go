package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) lineageCommand() *cobra.Command {
	var o lineage.Options
	cmd := &cobra.Command{
		Use:               "lineage TABLE[.COLUMN]",
		Short:             "Show where data comes from and where it goes",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inProject(cmd.Context(), false, func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				graph, err := p.Lineage(ctx, who, args[0], o)
				return show(a, graph, err, func(g lineage.Graph) { a.out.lineage(g, o.Direction) })
			})
		},
	}
	cmd.Flags().BoolVar(&o.Columns, "columns", false, "follow columns rather than tables")
	cmd.Flags().StringVar(&o.Direction, "direction", "both", "upstream, downstream or both")
	cmd.Flags().IntVar(&o.Depth, "depth", 0, "the most steps to follow (default: all)")
	completeFlag(cmd, "direction", "upstream", "downstream", "both")
	return cmd
}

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
		related := n.Name == start.Name && (start.Kind != catalog.KindColumn || n.Kind != catalog.KindColumn)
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
	text := n.ID
	if detail := string(n.Area) + classList(n.Classes); detail != "" {
		text += " [" + detail + "]"
	}
	if len(b.Uses) > 0 {
		text += " (indirect: " + strings.Join(b.Uses, ", ") + ")"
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
