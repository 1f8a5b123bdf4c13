package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/policy"
)

// Found is one page of a search.
type Found struct {
	contract.Page[search.Hit]
	LakeItems []search.Match            `json:"lake_items,omitempty" doc:"The items on the lake and on its zones that match. They are no hits, and only the first page has them"`
	Total     int                       `json:"total"`
	Facets    map[string]map[string]int `json:"facets" doc:"How many hits have each value of each facet"`
	Truncated bool                      `json:"truncated" doc:"More matched than one search ranks and counts"`
}

// Search ranks datasets and glossary terms, and finds the items on the lake and its zones.
func (s *Service) Search(ctx context.Context, who policy.Principal, q search.Query, p contract.Paging) (Found, error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return Found{}, err
	}
	return s.search(ctx, who, q, p)
}

func (s *Service) search(ctx context.Context, who policy.Principal, q search.Query, p contract.Paging) (Found, error) {
	after, err := p.After()
	if err != nil {
		return Found{}, err
	}
	offset, err := strconv.ParseUint(cmp.Or(after, "0"), 10, 31)
	if err != nil {
		return Found{}, contract.ErrCursor
	}
	if s.namesFollowingTag(q) {
		if q.Inherited, err = s.inheritedTags(ctx); err != nil {
			return Found{}, err
		}
	}
	rows := s.newRowReader(who)
	q.MaySee = rows.maySee
	result, err := search.Find(ctx, s.Store, q)
	if err != nil {
		return Found{}, err
	}
	found := Found{Total: len(result.Hits), Facets: result.Facets, Truncated: result.Truncated}
	start := min(int(offset), found.Total)
	end := min(start+p.Limit, found.Total)
	found.Items = append([]search.Hit{}, result.Hits[start:end]...)
	if start == 0 {
		found.LakeItems = result.LakeItems
	}
	if end < found.Total {
		found.NextCursor = contract.Cursor(strconv.Itoa(end))
	}
	return found, rows.record(ctx)
}

// namesFollowingTag reports whether a search asks for a tag that follows lineage. Only such a search looks for the
// tables that inherit tags, since that takes reading all of them.
func (s *Service) namesFollowingTag(q search.Query) bool {
	text := " " + strings.ToLower(q.Text) + " "
	return slices.ContainsFunc(s.Guard.FollowingTags, func(tag string) bool {
		return strings.EqualFold(tag, q.Filter["tag"]) || strings.Contains(text, " "+strings.ToLower(tag)+" ")
	})
}

// ItemsAcross lists the metadata of the whole lake, or of a zone and all that is in it, by dataset. It leaves out the
// items on rows that the principal may not query.
func (s *Service) ItemsAcross(
	ctx context.Context, who policy.Principal, f search.ItemFilter, p contract.Paging,
) (page contract.Page[metadata.Item], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	if _, err := s.zone(f.Zone); f.Zone != "" && err != nil {
		return page, err
	}
	after, err := p.After()
	if err != nil {
		return page, err
	}
	rows := s.newRowReader(who)
	f.MaySee = rows.maySee
	if page.Items, err = search.Items(ctx, s.Store, f, after, p.Limit+1); err != nil {
		return contract.Page[metadata.Item]{}, err
	}
	if len(page.Items) > p.Limit {
		page.Items = page.Items[:p.Limit]
		page.NextCursor = contract.Cursor(page.Items[p.Limit-1].ID)
	}
	return page, rows.record(ctx)
}

// rowReader decides which items on rows one principal sees during one request. It asks the gate once for each table.
type rowReader struct {
	service   *Service
	who       policy.Principal
	decisions map[string]catalog.AuditEntry
}

func (s *Service) newRowReader(who policy.Principal) *rowReader {
	return &rowReader{service: s, who: who, decisions: map[string]catalog.AuditEntry{}}
}

func (r *rowReader) maySee(ctx context.Context, item metadata.Item) (bool, error) {
	if item.Target.Granularity != metadata.Row {
		return true, nil
	}
	table := item.Target.Dataset
	if decision, isJudged := r.decisions[table]; isJudged {
		return decision.Allowed, nil
	}
	d, revision, err := catalog.Read[catalog.Dataset](ctx, r.service.Store, catalog.DatasetKey(table))
	if err != nil || revision == 0 {
		return false, err
	}
	r.decisions[table], err = r.service.Guard.Judge(ctx, r.service.queryInput(ctx, r.who, d))
	return r.decisions[table].Allowed, err
}

// record adds the approvals to the audit trail. It leaves out denials, since the principal did not ask for those rows.
func (r *rowReader) record(ctx context.Context) error {
	var approvals []catalog.AuditEntry
	for _, table := range slices.Sorted(maps.Keys(r.decisions)) {
		if entry := r.decisions[table]; entry.Allowed {
			entry.Outcome = audit.Listed
			approvals = append(approvals, entry)
		}
	}
	if len(approvals) == 0 {
		return nil
	}
	return r.service.Guard.Trail.Commit(ctx, catalog.Change{}, approvals...)
}
