package service

import (
	"cmp"
	"context"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// startNode finds the lineage node to explore from. A column that was dropped is still found, since it has past
// lineage.
func (s *Service) startNode(ctx context.Context, who policy.Principal, r contract.Ref) (catalog.Key, error) {
	d, name, err := s.resolveReadable(ctx, who, r)
	if err != nil || name == "" {
		return catalog.DatasetKey(d.Name), err
	}
	c, missing := findColumn(d, name)
	n, err := s.node(ctx, catalog.ColumnKey(d.Name, cmp.Or(c.Name, name)))
	if err == nil && n.Revision == 0 {
		err = missing
	}
	return n.Key, err
}

// Lineage explores the graph around a dataset or a column.
func (s *Service) Lineage(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	o lineage.Options,
) (lineage.Graph, error) {
	start, err := s.startNode(ctx, who, r)
	if err != nil {
		return lineage.Graph{}, err
	}
	return lineage.Explore(ctx, s.Store, start, o)
}

// Path returns the ways from one dataset or column to another.
func (s *Service) Path(
	ctx context.Context,
	who policy.Principal,
	from, to contract.Ref,
	o lineage.Options,
) (lineage.Graph, error) {
	first, err := s.startNode(ctx, who, from)
	if err != nil {
		return lineage.Graph{}, err
	}
	last, err := s.startNode(ctx, who, to)
	if err != nil {
		return lineage.Graph{}, err
	}
	return lineage.Between(ctx, s.Store, first, last, o)
}

// Personal returns where a dataset's personal data flows. If the reference has no name, it starts from every source.
func (s *Service) Personal(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
	asOf time.Time,
) (g lineage.Graph, err error) {
	if r.Name != "" {
		d, _, err := s.resolveReadable(ctx, who, r)
		if err != nil {
			return g, err
		}
		return lineage.Personal(ctx, s.Store, []catalog.Key{catalog.DatasetKey(d.Name)}, asOf)
	}
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return g, err
	}
	sources, err := search.List(ctx, s.Store, search.Filter{"kind": catalog.Source}, "", 0)
	if err != nil {
		return g, err
	}
	var datasets []catalog.Key
	for _, source := range sources {
		datasets = append(datasets, catalog.DatasetKey(source.ID))
	}
	return lineage.Personal(ctx, s.Store, datasets, asOf)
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
	return s.applyWithRetry(ctx, input, func(change *catalog.Change) (err error) {
		if invalid != nil {
			return invalid
		}
		*change, err = openlineage.Receive(ctx, s.Store, s.Namespace, e)
		return err
	})
}
