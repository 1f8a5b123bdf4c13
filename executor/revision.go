package executor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// revision changes the versions that a table has, where a step would add one. It only ever takes away.
type revision struct {
	*Project
	previous, next *table
	// all holds the table's versions, the oldest first. Those before next.memory.Oldest go.
	all      []catalog.Dataset
	replaced map[string][]tables.DataFile
	drafts   []*tables.Draft
	// change is committed with the revision.
	change catalog.Change
}

// revise has edit prepare a revision, and commits it if the gate allows what edit returns. It starts
// over if the table moves on meanwhile. Edit returns nil if there is nothing to do.
func (p *Project) revise(ctx context.Context, name string, edit func(*revision) (*policy.Input, error)) error {
	for attempt := 1; ; attempt++ {
		r, err := p.newRevision(ctx, name)
		if err != nil {
			return err
		}
		input, err := edit(r)
		if err == nil && input != nil {
			err = r.rewrite(ctx)
		}
		if err == nil && input != nil {
			err = r.commit(ctx, *input)
		} else {
			r.discard(ctx)
		}
		if err == nil || ctx.Err() != nil || attempt == maxAttempts || !p.moved(ctx, []*table{r.previous}) {
			return err
		}
	}
}

// commit has the gate judge the revision. After an unknown failure its files stay, since they may be in use.
func (r *revision) commit(ctx context.Context, input policy.Input) error {
	input.Object = r.next.Name
	err := r.guard.Commit(context.WithoutCancel(ctx), input, r.change)
	if err == nil {
		r.removeObsolete(ctx, r.next)
	} else if errors.Is(err, catalog.ErrConflict) || fault.KindOf(err) == fault.Denied {
		r.discard(ctx)
	}
	return err
}

func (r *revision) discard(ctx context.Context) {
	for _, draft := range r.drafts {
		_ = draft.Discard(ctx) // what is left is swept up later
	}
}

func (p *Project) newRevision(ctx context.Context, name string) (*revision, error) {
	current, err := p.readTables(ctx, name)
	if err = cmp.Or(err, p.checkLake(ctx)); err != nil {
		return nil, err
	}
	r := &revision{Project: p, previous: current[0], next: new(*current[0]), replaced: map[string][]tables.DataFile{}}
	r.all, err = p.versions(ctx, name)
	return r, err
}

func (p *Project) versions(ctx context.Context, name string) ([]catalog.Dataset, error) {
	return catalog.ReadAll[catalog.Dataset](ctx, p.store, catalog.Range{Kind: catalog.KindVersion, Prefix: name + "@"})
}

func (r *revision) kept() []catalog.Dataset {
	return slices.DeleteFunc(
		slices.Clone(r.all),
		func(v catalog.Dataset) bool { return v.Version < r.next.memory.Oldest },
	)
}

// dropHistory lets go of the versions before one, and returns how many those are.
func (r *revision) dropHistory(before int64) int {
	kept := len(r.kept())
	r.next.memory.Oldest = max(r.next.memory.Oldest, before)
	return kept - len(r.kept())
}

func (r *revision) draft(ctx context.Context, v catalog.Dataset) (*tables.Draft, error) {
	store, err := r.storageFor(ctx, v.Sealed)
	if err != nil {
		return nil, err
	}
	draft, err := tables.Begin(ctx, store, tables.Options{
		Dir: tableDir(
			v.Area,
			v.Name,
		),
		Base:        v.MetadataLocation,
		Columns:     v.Columns,
		Append:      true,
		Statistics:  v.Area == catalog.Open,
		PartitionBy: v.PartitionBy,
	})
	if err == nil {
		r.drafts = append(r.drafts, draft)
	}
	return draft, err
}

// replace puts the result of a SELECT in the place of a part's files.
func (r *revision) replace(ctx context.Context, s *engine.Session, old part, selectSQL string) error {
	draft, err := r.draft(ctx, old.Dataset)
	if err != nil {
		return err
	}
	draft.InPlaceOf(old.files)
	for _, f := range old.files {
		r.replaced[f.Location] = nil
	}
	r.replaced[old.files[0].Location], err = s.Write(ctx, selectSQL, draft)
	return err
}

// rewrite writes the metadata of the kept versions, and completes the change.
func (r *revision) rewrite(ctx context.Context) error {
	kept := r.kept()
	for start, end := 0, 0; start < len(kept); start = end {
		var locations []string
		for ; end < len(kept) && kept[end].Area == kept[start].Area && kept[end].Sealed == kept[start].Sealed; end++ {
			locations = append(locations, kept[end].MetadataLocation)
		}
		draft, err := r.draft(ctx, kept[start])
		if err != nil {
			return err
		}
		written, err := draft.Rewrite(ctx, locations, r.replaced)
		if err != nil {
			return err
		}
		for i, version := range written {
			v := &kept[start+i]
			if v.MetadataLocation = version.MetadataLocation; v.Rows != version.Rows {
				v.Rows, v.Counts = version.Rows, nil
			}
			if v.Version != r.next.Version {
				r.change.PutJSON(catalog.VersionKey(v.Name, v.Version), v)
			}
		}
	}
	r.next.MetadataLocation, r.next.Rows = kept[len(kept)-1].MetadataLocation, kept[len(kept)-1].Rows
	before, err := r.filesOf(ctx, r.all)
	if err != nil {
		return err
	}
	after, err := r.filesOf(ctx, kept)
	if err == nil && len(r.replaced) > 0 {
		var sketches []byte
		sketches, err = r.profileAgain(ctx, r.next)
		r.change.PutJSON(sketchesKey(r.next.Name), storedSketches{sketches})
	}
	maps.DeleteFunc(before, func(location string, _ bool) bool { return after[location] })
	r.next.memory.Obsolete = slices.Sorted(maps.Keys(before))
	r.next.replace(&r.change, r.previous)
	return err
}

// filesOf returns every file that some versions need.
func (p *Project) filesOf(ctx context.Context, versions []catalog.Dataset) (map[string]bool, error) {
	locations, found := map[bool][]string{}, map[string]bool{}
	for _, v := range slices.Backward(versions) {
		if v.View == "" && v.MetadataLocation != "" {
			locations[v.Sealed] = append(locations[v.Sealed], v.MetadataLocation)
		}
	}
	for sealed, newestFirst := range locations {
		store, err := p.storageFor(ctx, sealed)
		if err != nil {
			return nil, err
		}
		files, err := tables.AllFiles(ctx, store, newestFirst...)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found[file] = true
		}
	}
	return found, nil
}
