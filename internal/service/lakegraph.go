package service

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/symlink"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// LakeLineage returns every dataset, and the flows between them.
func (s *Service) LakeLineage(ctx context.Context, who policy.Principal, asOf time.Time) (lineage.Graph, error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return lineage.Graph{}, err
	}
	all, err := search.List(ctx, s.Store, search.Filter{}, "", 0)
	if err != nil {
		return lineage.Graph{}, err
	}
	datasets := make([]catalog.Key, len(all))
	for i, d := range all {
		datasets[i] = catalog.DatasetKey(d.ID)
	}
	return s.explained(ctx, who, asOf, func(view *symlink.View) (lineage.Graph, error) {
		shown, err := view.Shown(ctx, datasets...)
		if err != nil {
			return lineage.Graph{}, err
		}
		return lineage.Among(ctx, view, shown, asOf)
	})
}
