package lake

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
)

// WithoutReassigned leaves out the tombstones of keys that belong to somebody else by now, as when a database gives a
// deleted invoice's number to a new invoice. It looks at the keys that a relation refers to, and reports whether it
// has left any out.
func (l *Lake) WithoutReassigned(
	ctx context.Context, erased erasure.Tombstones, r catalog.Relation,
) (erasure.Tombstones, bool, error) {
	return l.withoutReassigned(ctx, erased, r, nil)
}

// withoutReassigned skips the domains in visiting, which are being looked up already.
func (l *Lake) withoutReassigned(
	ctx context.Context, erased erasure.Tombstones, r catalog.Relation, visiting []string,
) (erasure.Tombstones, bool, error) {
	reassigned := false
	for _, handle := range erasure.Handles(r) {
		domain := handle.Domain
		isReference := handle.Key != "" && !handle.Referenced()
		if !isReference || len(erased[domain]) == 0 || slices.Contains(visiting, domain) {
			continue
		}
		referents, err := l.tablesLoadedWith(ctx, domain)
		if err != nil {
			return nil, false, err
		}
		for _, t := range referents {
			// Whose an invoice's line is depends on whose the invoice is.
			inForce, _, err := l.withoutReassigned(ctx, erased, t.Relation, append(visiting, domain))
			if err != nil {
				return nil, false, err
			}
			digests, err := l.keysOfOthers(ctx, inForce, t, domain)
			if err != nil {
				return nil, false, err
			}
			erased = erased.Without(domain, digests)
			reassigned = reassigned || len(digests) > 0
		}
	}
	return erased, reassigned, nil
}

// tablesLoadedWith returns the tables that keep the rows of the source that has a column.
func (l *Lake) tablesLoadedWith(ctx context.Context, columnID string) ([]*Table, error) {
	sourceID, _ := catalog.SplitColumnID(columnID)
	var loaded []*Table
	err := l.EachTable(ctx, func(t *Table) error {
		if SourceID(t.Memory.Source) == sourceID && t.Kind == catalog.Table && t.View == "" {
			loaded = append(loaded, t)
		}
		return nil
	})
	return loaded, err
}

// keysOfOthers returns the tombstones of a domain whose keys a table has in the rows of people who are not erased.
func (l *Lake) keysOfOthers(ctx context.Context, erased erasure.Tombstones, t *Table, domain string) ([]string, error) {
	handles := erasure.Handles(t.Relation)
	i := slices.IndexFunc(handles, func(h erasure.Handle) bool { return h.Domain == domain && h.Referenced() })
	if i < 0 {
		return nil, nil
	}
	key := handles[i]
	var options engine.Options
	if err := l.Keys.AddErasureKey(ctx, &options); err != nil {
		return nil, err
	}
	parts, err := l.Parts(ctx, t.Dataset)
	if err != nil {
		return nil, err
	}
	var digests []string
	for _, part := range parts {
		ownerIsErased := erased.Matches(t.Relation)[key.Person]
		query := fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s AND NOT (%s)",
			erasure.DigestOf(key), part.From(), erased.Has(key), ownerIsErased)
		found, err := l.Texts(ctx, part, options, query)
		if err != nil {
			return nil, err
		}
		digests = append(digests, found...)
	}
	return digests, nil
}
