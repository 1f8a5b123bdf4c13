package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// start finds a node to explore from. A column that is gone still has its past.
func (s *Service) start(ctx context.Context, who policy.Principal, r Ref) (catalog.Key, error) {
	d, name, err := s.open(ctx, who, r)
	if err != nil || name == "" {
		return catalog.DatasetKey(d.Name), err
	}
	c, missing := column(d, name)
	n, err := s.node(ctx, catalog.ColumnKey(d.Name, cmp.Or(c.Name, name)))
	if err == nil && n.Revision == 0 {
		err = missing
	}
	return n.Key, err
}

// Lineage explores the graph around a dataset or a column.
func (s *Service) Lineage(ctx context.Context, who policy.Principal, r Ref, o lineage.Options) (lineage.Graph, error) {
	start, err := s.start(ctx, who, r)
	if err != nil {
		return lineage.Graph{}, err
	}
	return lineage.Explore(ctx, s.Store, start, o)
}

// Path returns the ways from one dataset or column to another.
func (s *Service) Path(ctx context.Context, who policy.Principal, from, to Ref, o lineage.Options) (lineage.Graph, error) {
	first, err := s.start(ctx, who, from)
	if err != nil {
		return lineage.Graph{}, err
	}
	last, err := s.start(ctx, who, to)
	if err != nil {
		return lineage.Graph{}, err
	}
	return lineage.Between(ctx, s.Store, first, last, o)
}

// Personal returns where one dataset's personal data goes or, with no name, that of every source.
func (s *Service) Personal(ctx context.Context, who policy.Principal, r Ref, asOf time.Time) (g lineage.Graph, err error) {
	var datasets []catalog.Key
	if r.Name != "" {
		var d catalog.Dataset
		d, _, err = s.open(ctx, who, r)
		datasets = append(datasets, catalog.DatasetKey(d.Name))
	} else if err = s.Guard.Permit(ctx, who, readMetadata, ""); err == nil {
		var sources []search.Summary
		sources, err = search.List(ctx, s.Store, search.Filter{"kind": catalog.Source}, "", 0)
		for _, source := range sources {
			datasets = append(datasets, catalog.DatasetKey(source.ID))
		}
	}
	if err != nil {
		return g, err
	}
	return lineage.Personal(ctx, s.Store, datasets, asOf)
}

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
func (s *Service) Impact(ctx context.Context, who policy.Principal, r Ref, o lineage.Options) (page Page[Affected], err error) {
	o.Direction, o.Columns = "downstream", false
	g, err := s.Lineage(ctx, who, r, o)
	if err != nil {
		return page, err
	}
	page.Items = affected(g)
	for i := range page.Items {
		a := &page.Items[i]
		d, _, err := s.resolve(ctx, Ref{Name: a.ID})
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
				found = append(found, Affected{ID: to.Dataset, Namespace: to.Namespace, Name: to.Name, Distance: found[i].Distance + 1})
			}
			a := &found[place[to.Dataset]]
			if a.Rows = a.Rows || to.Column == ""; to.Column != "" && !slices.Contains(a.Columns, to.Column) {
				a.Columns = append(a.Columns, to.Column)
			}
		}
	}
	return found[1:]
}

// Report records an OpenLineage event.
func (s *Service) Report(ctx context.Context, who policy.Principal, event []byte) error {
	input := policy.Input{Action: "report_lineage", Principal: who}
	e, invalid := openlineage.Parse(event)
	if invalid == nil {
		input.Object = e.About()
	}
	s.reporting.Lock()
	defer s.reporting.Unlock()
	for {
		err := s.Apply(ctx, input, func(change *catalog.Change) (err error) {
			if invalid == nil {
				*change, err = openlineage.Receive(ctx, s.Store, s.Namespace, e)
			}
			return cmp.Or(invalid, err)
		})
		if !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}
