package service

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Affected is a dataset that a change would reach.
type Affected struct {
	ID        string `json:"id"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Distance  int    `json:"distance" doc:"The fewest steps from the start"`
	// Columns and Rows are known where the lineage of columns is.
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
	start, err := s.start(ctx, who, r)
	if err != nil {
		return page, err
	}
	g, err := lineage.Reach(ctx, s.Store, start, o)
	if err != nil {
		return page, err
	}
	page.Items = slices.DeleteFunc(affected(g), func(a Affected) bool { return o.Depth > 0 && a.Distance > o.Depth })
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
		a.Pipeline, a.Step, a.Owners = d.Pipeline, d.Step, abouts.Of(a.ID, "").Owners
	}
	return page, nil
}

func affected(g lineage.Graph) []Affected {
	nodes, onward := map[string]lineage.Node{}, map[string][]lineage.Edge{}
	for _, n := range g.Nodes {
		nodes[n.ID] = n
	}
	for _, e := range g.Edges {
		onward[nodes[e.From].Dataset] = append(onward[nodes[e.From].Dataset], e)
	}
	start := nodes[g.Start].Dataset
	found, place := []Affected{{ID: start}}, map[string]int{start: 0}
	for i := 0; i < len(found); i++ {
		for _, e := range onward[found[i].ID] {
			to := nodes[e.To]
			if _, seen := place[to.Dataset]; !seen {
				place[to.Dataset] = len(found)
				found = append(
					found,
					Affected{ID: to.Dataset, Namespace: to.Namespace, Name: to.Name, Distance: found[i].Distance + 1},
				)
			}
			a := &found[place[to.Dataset]]
			if a.Rows = a.Rows || to.Column == ""; to.Column != "" && !slices.Contains(a.Columns, to.Column) {
				a.Columns = append(a.Columns, to.Column)
			}
		}
	}
	return found[1:]
}
