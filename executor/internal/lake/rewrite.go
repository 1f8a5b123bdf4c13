package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/policy"
)

// Rewrite takes rows or old versions out of a table's history, where a step would add a version.
// Erasure and retention work this way.
type Rewrite struct {
	// Previous is the table as it is, and Next is what it becomes.
	Previous, Next *Table
	// Versions are all the versions that the table has, the oldest first.
	Versions []catalog.Dataset
	// Change is committed together with the rewrite.
	Change catalog.Change

	lake *Lake
	// replaced maps each data file that goes to the files that take its place, if any.
	replaced map[string][]tables.DataFile
	drafts   []*tables.Draft
}

// Rewrite has edit prepare a rewrite of a table, and commits it. It starts over if the table changes meanwhile.
// Edit returns what the gate is to judge, or nil if there is nothing to do.
func (l *Lake) Rewrite(ctx context.Context, gate *Gate, name string, edit func(*Rewrite) (*policy.Input, error)) error {
	ctx = tables.Memoize(ctx)
	return l.Retry(ctx, func() ([]*Table, error) {
		r, err := l.NewRewrite(ctx, name)
		if err != nil {
			return nil, err
		}
		read := []*Table{r.Previous}
		input, err := edit(r)
		if err != nil || input == nil {
			r.Discard(ctx)
			return read, err
		}
		if r.Next.Memory.Stamp != r.Previous.Memory.Stamp {
			r.Next.Memory.RowsChanged = NewID(time.Now().UTC())
		}
		if err := r.rewriteHistory(ctx); err != nil {
			r.Discard(ctx)
			return read, err
		}
		return read, r.commit(ctx, gate, Replace, *input)
	})
}

// NewRewrite starts a rewrite of a table's current state.
func (l *Lake) NewRewrite(ctx context.Context, name string) (*Rewrite, error) {
	current, err := l.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := l.CheckStorage(ctx); err != nil {
		return nil, err
	}
	versions, err := l.Versions(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Rewrite{
		Previous: current,
		Next:     new(*current),
		Versions: versions,
		lake:     l,
		replaced: map[string][]tables.DataFile{},
	}, nil
}

// Kept returns the versions that stay.
func (r *Rewrite) Kept() []catalog.Dataset {
	isDropped := func(v catalog.Dataset) bool { return v.Version < r.Next.Memory.Oldest }
	return slices.DeleteFunc(slices.Clone(r.Versions), isDropped)
}

// DropVersionsBefore drops the versions before the given one, and returns how many those are.
func (r *Rewrite) DropVersionsBefore(version int64) int {
	before := len(r.Kept())
	r.Next.Memory.Oldest = max(r.Next.Memory.Oldest, version)
	return before - len(r.Kept())
}

// DropFile takes a data file out of every version.
func (r *Rewrite) DropFile(f tables.DataFile) {
	r.replaced[f.Location] = nil
}

// ReplaceFiles puts the result of a SELECT in the place of a part's files, in every version.
func (r *Rewrite) ReplaceFiles(ctx context.Context, session *engine.Session, old Part, selectSQL string) error {
	draft, err := r.newDraft(ctx, old.Dataset)
	if err != nil {
		return err
	}
	return r.replace(ctx, session, draft, old.Files, selectSQL)
}

func (r *Rewrite) replace(
	ctx context.Context, session *engine.Session, draft *tables.Draft, old []tables.DataFile, selectSQL string,
) error {
	draft.InPlaceOf(old)
	written, err := session.Write(ctx, selectSQL, draft)
	if err != nil {
		return err
	}
	for _, f := range old {
		r.DropFile(f)
	}
	r.replaced[old[0].Location] = written
	return nil
}

// FilesRemoved returns how many data files have been dropped or replaced so far.
func (r *Rewrite) FilesRemoved() int {
	return len(r.replaced)
}

// Discard deletes the files that the rewrite has written.
func (r *Rewrite) Discard(ctx context.Context) {
	discard(ctx, r.drafts)
}

// CommitCompaction commits the replaced files as a new version with the same rows, and leaves the history as it is.
// Files are the data files of the table's current version.
func (r *Rewrite) CommitCompaction(
	ctx context.Context,
	gate *Gate,
	who policy.Principal,
	files []tables.DataFile,
) error {
	zone, _ := gate.definition.Zone(r.Previous.Zone)
	if err := r.writeCompactedVersion(ctx, files, zone.Historized); err != nil {
		r.Discard(ctx)
		return err
	}
	input := policy.Input{Action: "maintain", Principal: who, Measured: &policy.Measured{Rows: r.Previous.Rows}}
	return r.commit(ctx, gate, Extend, input)
}

func (r *Rewrite) writeCompactedVersion(ctx context.Context, files []tables.DataFile, historized bool) error {
	var compacted []tables.DataFile
	for _, f := range files {
		if replacements, isReplaced := r.replaced[f.Location]; isReplaced {
			compacted = append(compacted, replacements...)
		} else {
			compacted = append(compacted, f)
		}
	}
	r.Next.Version = r.Previous.Version + 1
	r.Next.Updated = time.Now().UTC()
	draft, err := r.lake.BeginVersion(ctx, VersionOptions{
		Previous:   r.Previous,
		Next:       r.Next,
		KeepsRows:  true,
		Historized: historized,
		Compaction: true,
	})
	if err != nil {
		return err
	}
	r.drafts = append(r.drafts, draft.Draft)
	if err := draft.Complete(ctx, compacted); err != nil {
		return err
	}
	if r.Next.Rows != r.Previous.Rows {
		return fmt.Errorf(
			"merging its files gave %d rows of %d, so it was left as it was",
			r.Next.Rows,
			r.Previous.Rows,
		)
	}
	return nil
}

func (r *Rewrite) commit(ctx context.Context, gate *Gate, kind MutationKind, input policy.Input) error {
	input.Object = r.Next.Name
	approval, err := gate.Approve(ctx, input)
	if err != nil {
		r.Discard(ctx)
		return err
	}
	mutation := Mutation{Kind: kind, Approval: approval, Previous: r.Previous, Next: r.Next, Drafts: r.drafts}
	return r.lake.Commit(ctx, gate, Transaction{Mutations: []Mutation{mutation}, Change: r.Change})
}

func (r *Rewrite) newDraft(ctx context.Context, v catalog.Dataset) (*tables.Draft, error) {
	store, err := r.lake.StoreFor(ctx, v.Sealed)
	if err != nil {
		return nil, err
	}
	draft, err := tables.Begin(ctx, store, tables.Options{
		Dir:         TableDir(v.Area, v.Name),
		Base:        v.MetadataLocation,
		Columns:     v.Columns,
		PartitionBy: v.PartitionBy,
		Append:      true,
		Statistics:  v.Area == catalog.Open,
	})
	if err != nil {
		return nil, err
	}
	r.drafts = append(r.drafts, draft)
	return draft, nil
}

// rewriteHistory writes new metadata for the versions that stay, and notes which files they no longer need.
func (r *Rewrite) rewriteHistory(ctx context.Context) error {
	kept := r.Kept()
	if err := r.rewriteMetadata(ctx, kept); err != nil {
		return err
	}

	obsolete, err := r.lake.FilesOf(ctx, r.Versions)
	if err != nil {
		return err
	}
	needed, err := r.lake.FilesOf(ctx, kept)
	if err != nil {
		return err
	}
	maps.DeleteFunc(obsolete, func(location string, _ bool) bool { return needed[location] })
	r.Next.Memory.Obsolete = slices.Sorted(maps.Keys(obsolete))

	if len(r.replaced) == 0 {
		return nil
	}
	sketches, err := r.lake.ProfileAgain(ctx, r.Next)
	if err != nil {
		return err
	}
	PutSketches(&r.Change, r.Next.Name, sketches)
	return nil
}

// rewriteMetadata writes the metadata of the versions that stay, and points the table at that of the last.
func (r *Rewrite) rewriteMetadata(ctx context.Context, kept []catalog.Dataset) error {
	for rest := kept; len(rest) > 0; {
		// Versions share their metadata for as long as the table stays in one area, under one encryption.
		end := 1
		for end < len(rest) && rest[end].Area == rest[0].Area && rest[end].Sealed == rest[0].Sealed {
			end++
		}
		if err := r.rewriteVersions(ctx, rest[:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	current := kept[len(kept)-1]
	r.Next.MetadataLocation = current.MetadataLocation
	r.Next.Rows = current.Rows
	return nil
}

// rewriteVersions writes the metadata of consecutive versions without the replaced files, and updates them in place.
func (r *Rewrite) rewriteVersions(ctx context.Context, versions []catalog.Dataset) error {
	draft, err := r.newDraft(ctx, versions[len(versions)-1])
	if err != nil {
		return err
	}
	var old []tables.Version
	for _, v := range versions {
		old = append(old, metadataOf(v))
	}
	rewritten, err := draft.Rewrite(ctx, old, r.replaced)
	if err != nil {
		return err
	}
	for i, written := range rewritten {
		v := &versions[i]
		if v.MetadataLocation == written.MetadataLocation {
			continue
		}
		v.MetadataLocation = written.MetadataLocation
		if v.Rows != written.Rows {
			v.Rows = written.Rows
			v.Counts = nil
		}
		// Commit writes the current version's node.
		if v.Version != r.Next.Version {
			r.Change.PutJSON(catalog.VersionKey(v.Name, v.Version), v)
		}
	}
	return nil
}
