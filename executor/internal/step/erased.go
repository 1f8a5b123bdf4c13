package step

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/query"
)

// onErase returns what the step's table does with the rows of erased people: delete, redact or retain.
func (p *Plan) onErase() string {
	return p.Run.Definition.OnErase(p.To, p.Memory.Source).Action
}

// erasureFilters returns the filters that keep erased people out of a load, and gives the session the key for them.
// Other steps need none, since their inputs have been erased or are read without those people.
func (p *Plan) erasureFilters(ctx context.Context, o *engine.Options) ([]query.ErasureFilter, error) {
	if p.Load == nil || p.Directives.Erasures == 0 || p.onErase() == definition.Retain {
		return nil, nil
	}
	erasures, err := p.Run.Lake.CachedErasures(ctx, p.Directives)
	if err != nil {
		return nil, err
	}
	filters := p.Run.Reader.ErasureFilters(erasures, p.unvettedResult())
	if len(filters) == 0 {
		return nil, nil
	}
	return filters, p.Run.Lake.Keys.AddErasureKey(ctx, o)
}

// withoutErasedPeople deletes or redacts the rows that the filters find, and notes how many those are.
func (s *Staged) withoutErasedPeople(
	ctx context.Context, querier engine.Querier, selectSQL string, filters []query.ErasureFilter,
) (string, error) {
	var deleted, redacted int64
	for _, filter := range filters {
		found, err := s.Plan.findErased(ctx, querier, selectSQL, filter)
		if err != nil {
			return "", err
		}
		if found == nil {
			continue
		}
		selectSQL = found.screen.Apply(selectSQL)
		deleted += found.deleted
		redacted += found.redacted
		if filter.ByFormerKey {
			s.notes = append(s.notes, "the subject has changed since an erasure, "+
				"which goes on finding its person by the column that was the key then")
		}
	}
	if deleted > 0 {
		s.notes = append(s.notes, fmt.Sprintf("rows of erased people that are left out: %d", deleted))
	}
	if redacted > 0 {
		s.notes = append(s.notes, fmt.Sprintf("rows in which the values of erased people are redacted: %d", redacted))
	}
	return selectSQL, nil
}

// erasedRows is a screen for a load's rows, with how many of them it deletes and redacts.
type erasedRows struct {
	screen            *erasure.Screen
	deleted, redacted int64
}

// findErased returns nil if a filter finds none of the rows.
func (p *Plan) findErased(
	ctx context.Context, querier engine.Querier, selectSQL string, filter query.ErasureFilter,
) (*erasedRows, error) {
	filter.Tombstones = filter.Barring()
	found, err := p.countErased(ctx, querier, selectSQL, filter)
	if found == nil {
		return nil, err
	}
	// Looking for reassigned keys reads other tables, so it is done only when there is a match.
	inForce, reassigned, err := p.Run.Lake.WithoutReassigned(ctx, filter.Tombstones, filter.Relation)
	if err != nil || !reassigned {
		return found, err
	}
	filter.Tombstones = inForce
	return p.countErased(ctx, querier, selectSQL, filter)
}

func (p *Plan) countErased(
	ctx context.Context, querier engine.Querier, selectSQL string, filter query.ErasureFilter,
) (*erasedRows, error) {
	screen := filter.Screen(filter.Relation, p.onErase() == definition.Delete)
	if screen == nil {
		return nil, nil
	}
	// A merge cannot match a row whose key is redacted, and the table has the redacted row already.
	screen = screen.Needing(p.Merge.Key)
	counts, err := querier.Ints(ctx, screen.Count(selectSQL))
	if err != nil {
		return nil, err
	}
	found := &erasedRows{screen: screen, deleted: counts[0], redacted: counts[1]}
	if found.deleted+found.redacted == 0 {
		return nil, nil
	}
	return found, nil
}

// findRetainedRows prepares withoutRetainedRows, and gives the session the key for it.
func (s *Staged) findRetainedRows(ctx context.Context, o *engine.Options) error {
	p := s.Plan
	mayLoseRows := p.Merge.Deletes() && p.KeepsExistingRows() && !p.KeepsHistory()
	if !mayLoseRows || p.Directives.Erasures == 0 || p.onErase() != definition.Retain {
		return nil
	}
	erasures, err := p.Run.Lake.CachedErasures(ctx, p.Directives)
	if err != nil {
		return err
	}
	s.retained = p.Run.Reader.ErasureFilters(erasures, p.Output)
	return p.Run.Lake.Keys.AddErasureKey(ctx, o)
}

// withoutRetainedRows narrows a FROM item to the rows that are not retained for erased people. Those leave the source
// with the erasure, and must stay all the same.
func (s *Staged) withoutRetainedRows(rows string) string {
	for _, filter := range s.retained {
		if screen := filter.Screen(filter.Relation, true); screen != nil {
			rows = "(" + screen.Apply("FROM "+rows) + ")"
		}
	}
	return rows
}
