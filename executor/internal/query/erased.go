package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
)

// HideErased keeps the rows of erased people from a session. An input may still have such rows for two reasons: an
// erasure has yet to reach it, or it is declared with `on_erase: retain`.
//
// For retained rows, onErase says what the reader does. A step passes its own table's action, so that the rows go no
// further unless that table retains them too. A user's query passes definition.Retain, and sees them.
func (r *Reader) HideErased(
	ctx context.Context, o *engine.Options, directives lake.Directives, inputs []*Input, onErase string,
) error {
	if directives.Erasures == 0 {
		return nil
	}
	all, err := r.Lake.CachedErasures(ctx, directives)
	if err != nil {
		return err
	}
	var pending []lake.Erasure
	for _, e := range all {
		if slices.Contains(directives.Pending, e.ID) {
			pending = append(pending, e)
		}
	}
	inputs = Flatten(inputs)
	for _, in := range inputs {
		// A view is a reader too, with an action of its own.
		if in.View != "" && onErase == definition.Retain {
			onErase = r.onErase(in)
		}
	}
	for i, located := range o.Inputs {
		at := slices.IndexFunc(inputs, func(in *Input) bool { return strings.EqualFold(in.Ref(), located.Table) })
		if at < 0 || inputs[at].Anonymized || located.View != "" {
			continue
		}
		action := r.onErase(inputs[at])
		hidden := pending
		if action == definition.Retain {
			action = onErase
			hidden = all
		}
		if action == definition.Retain {
			continue
		}
		for _, filter := range r.ErasureFilters(hidden, inputs[at].Relation) {
			screen := filter.Screen(filter.Relation, action == definition.Delete)
			o.Inputs[i].AddScreen(screen.Apply, located.ColumnNames())
			if err := r.Lake.Keys.AddErasureKey(ctx, o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) onErase(in *Input) string {
	return r.Definition.OnErase(in.Name, in.Memory.Source).Action
}

// ErasureFilter is some tombstones, together with the labels under which they find a relation's rows.
type ErasureFilter struct {
	erasure.Tombstones
	Relation catalog.Relation
	// ByFormerKey is set if those labels have another key than the relation has today.
	ByFormerKey bool
}

// ErasureFilters returns the filters that some erasures make for a relation, without any that can match no row.
//
// If no column that was the subject's key at the time of an erasure is still declared as that, the people have been
// numbered anew or are called something else. Such an erasure goes by the columns that it knew, since its numbers may
// be other people's by now.
func (r *Reader) ErasureFilters(erasures []lake.Erasure, relation catalog.Relation) []ErasureFilter {
	subjectOf := map[string]string{}
	for _, source := range r.Definition.Sources {
		for _, c := range source.Columns {
			subjectOf[strings.ToLower(catalog.ColumnID(lake.SourceID(source.Name), c.Name))] = c.Subject
		}
	}
	// Erasures that go by the same key share a filter. Today's key has the id "".
	byKey := map[string]ErasureFilter{}
	for _, e := range erasures {
		filter := ErasureFilter{Tombstones: erasure.Tombstones{}, Relation: relation}
		isStillKey := func(column string) bool { return subjectOf[column] == e.Subject }
		if !slices.ContainsFunc(e.KeyColumns, isStillKey) {
			filter.Relation, filter.ByFormerKey = erasure.WithFormerKeys(relation, e.Subject, e.KeyColumns)
		}
		id := ""
		if filter.ByFormerKey {
			id = fmt.Sprint(e.Subject, e.KeyColumns)
		}
		if _, known := byKey[id]; !known {
			byKey[id] = filter
		}
		byKey[id].AddAll(e.InForce())
	}
	var filters []ErasureFilter
	for _, id := range slices.Sorted(maps.Keys(byKey)) {
		if filter := byKey[id]; len(filter.Matches(filter.Relation)) > 0 {
			filters = append(filters, filter)
		}
	}
	return filters
}
