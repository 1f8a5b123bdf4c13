package service

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/symlink"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Affected is a dataset that a change would reach.
type Affected struct {
	ID        string `json:"id"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Distance  int    `json:"distance" doc:"The fewest steps from the start"`
	// Columns and Rows are set only where column lineage is known.
	Columns  []string `json:"columns,omitempty" doc:"Those whose values would change"`
	Rows     bool     `json:"rows" doc:"Which rows it has would change"`
	Pipeline string   `json:"pipeline,omitempty"`
	Step     string   `json:"step,omitempty"`
	Owners   []string `json:"owners,omitempty"`
}

// Impact lists what a change to a dataset or a column would reach, the nearest first.
func (s *Service) Impact(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	o lineage.Options,
) (page contract.Page[Affected], err error) {
	start, err := s.startNode(ctx, who, r)
	if err != nil {
		return page, err
	}
	g, err := s.inView(ctx, o.AsOf, func(view *symlink.View) (lineage.Graph, error) {
		origin, err := view.Origin(ctx, start)
		if err != nil {
			return lineage.Graph{}, err
		}
		return lineage.Reach(ctx, view, origin, o)
	})
	if err != nil {
		return page, err
	}
	isDropped := map[string]bool{}
	for _, n := range g.Nodes {
		isDropped[n.ID] = n.Kind == catalog.Dropped
	}
	isLeftOut := func(a Affected) bool { return isDropped[a.ID] || o.Depth > 0 && a.Distance > o.Depth }
	page.Items = slices.DeleteFunc(affected(g), isLeftOut)
	for i := range page.Items {
		a := &page.Items[i]
		d, _, err := s.resolve(ctx, contract.Ref{Name: a.ID})
		if err != nil {
			return page, err
		}
		abouts, err := metadata.ReadAbouts(ctx, s.Store, a.ID)
		if err != nil {
			return page, err
		}
		a.Pipeline = d.Pipeline
		a.Step = d.Step
		a.Owners = abouts.Of(a.ID, "").Owners
		if len(a.Owners) == 0 && d.Scanned != nil {
			a.Owners = d.Scanned.Owners
		}
	}
	return page, nil
}

// affected lists the datasets that the graph reaches from its start, in breadth-first order.
func affected(g lineage.Graph) []Affected {
	nodes := map[string]lineage.Node{}
	onward := map[string][]lineage.Edge{} // by the dataset that they leave
	for _, n := range g.Nodes {
		nodes[n.ID] = n
	}
	for _, e := range g.Edges {
		onward[nodes[e.From].Dataset] = append(onward[nodes[e.From].Dataset], e)
	}
	start := nodes[g.Start].Dataset
	found := []Affected{{ID: start}}
	place := map[string]int{start: 0} // each dataset's index in found
	for i := 0; i < len(found); i++ {
		for _, e := range onward[found[i].ID] {
			to := nodes[e.To]
			if _, seen := place[to.Dataset]; !seen {
				place[to.Dataset] = len(found)
				next := Affected{
					ID:        to.Dataset,
					Namespace: to.Namespace,
					Name:      to.Name,
					Distance:  found[i].Distance + 1,
				}
				found = append(found, next)
			}
			a := &found[place[to.Dataset]]
			if to.Column == "" {
				a.Rows = true
			} else if !slices.Contains(a.Columns, to.Column) {
				a.Columns = append(a.Columns, to.Column)
			}
		}
	}
	return found[1:]
}
