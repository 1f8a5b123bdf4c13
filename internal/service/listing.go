package service

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/policy"
)

// Datasets lists the datasets that match a filter. They are ordered by name or, if there is a search text, by rank.
func (s *Service) Datasets(
	ctx context.Context,
	who policy.Principal,
	text string,
	f search.Filter,
	p contract.Paging,
) (page contract.Page[contract.Description], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	var keys []catalog.Key
	if keys, page.NextCursor, err = s.selectDatasets(ctx, who, text, f, p); err != nil {
		return page, err
	}
	nodes, err := s.Store.Get(ctx, keys...)
	if err != nil {
		return page, err
	}
	page.Items = []contract.Description{}
	for _, n := range nodes {
		d, err := catalog.Decode[catalog.Dataset](n)
		if err != nil {
			return page, err
		}
		if d.Name == "" {
			continue
		}
		abouts, err := metadata.ReadAbouts(ctx, s.Store, d.Name)
		if err != nil {
			return page, err
		}
		described := s.description(d, abouts)
		if described.Orphaned, err = s.Lifecycle.IsOrphaned(ctx, d); err != nil {
			return page, err
		}
		if err := s.addFreshness(ctx, &described); err != nil {
			return page, err
		}
		page.Items = append(page.Items, described)
	}
	return page, nil
}

// selectDatasets returns the keys of one page of matching datasets, and the cursor of the next page.
func (s *Service) selectDatasets(
	ctx context.Context,
	who policy.Principal,
	text string,
	f search.Filter,
	p contract.Paging,
) (keys []catalog.Key, next *string, err error) {
	q := search.Query{Text: text, Filter: f}
	if text != "" || s.namesFollowingTag(q) {
		found, err := s.search(ctx, who, q, p)
		for _, hit := range found.Items {
			if hit.IsDataset() {
				keys = append(keys, catalog.DatasetKey(hit.ID))
			}
		}
		return keys, found.NextCursor, err
	}
	after, err := p.After()
	if err != nil {
		return nil, nil, err
	}
	found, err := search.List(ctx, s.Store, f, after, p.Limit+1)
	if len(found) > p.Limit {
		found = found[:p.Limit]
		next = contract.Cursor(found[p.Limit-1].ID)
	}
	for _, summary := range found {
		keys = append(keys, catalog.DatasetKey(summary.ID))
	}
	return keys, next, err
}
