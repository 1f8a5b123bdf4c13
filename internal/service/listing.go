package service

import (
	"cmp"
	"context"
	"strconv"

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
	if keys, page.NextCursor, err = s.selectDatasets(ctx, text, f, p); err != nil {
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
		page.Items = append(page.Items, s.description(d, abouts))
	}
	return page, nil
}

// selectDatasets returns the keys of one page of matching datasets, and the cursor of the next page.
func (s *Service) selectDatasets(
	ctx context.Context,
	text string,
	f search.Filter,
	p contract.Paging,
) (keys []catalog.Key, next *string, err error) {
	if text != "" {
		found, err := s.search(ctx, text, f, p)
		for _, hit := range found.Items {
			if hit.Kind != metadata.KindTerm {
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

// Found is one page of a search.
type Found struct {
	contract.Page[search.Hit]
	Total     int                       `json:"total"`
	Facets    map[string]map[string]int `json:"facets" doc:"How many hits have each value of each facet"`
	Truncated bool                      `json:"truncated" doc:"More matched than one search ranks and counts"`
}

// Search ranks datasets and glossary terms.
func (s *Service) Search(
	ctx context.Context,
	who policy.Principal,
	text string,
	f search.Filter,
	p contract.Paging,
) (Found, error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return Found{}, err
	}
	return s.search(ctx, text, f, p)
}

func (s *Service) search(ctx context.Context, text string, f search.Filter, p contract.Paging) (Found, error) {
	after, err := p.After()
	if err != nil {
		return Found{}, err
	}
	offset, err := strconv.ParseUint(cmp.Or(after, "0"), 10, 31)
	if err != nil {
		return Found{}, contract.ErrCursor
	}
	result, err := search.Find(ctx, s.Store, text, f)
	found := Found{Total: len(result.Hits), Facets: result.Facets, Truncated: result.Truncated}
	start := min(int(offset), found.Total)
	end := min(start+p.Limit, found.Total)
	found.Items = append([]search.Hit{}, result.Hits[start:end]...)
	if end < found.Total {
		found.NextCursor = contract.Cursor(strconv.Itoa(end))
	}
	return found, err
}
