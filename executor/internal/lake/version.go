package lake

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// KeptStreamVersions bounds the history of a table that a stream writes, in any zone, so that commits stay cheap.
const KeptStreamVersions = 10

// VersionOptions describe the next version of a table.
type VersionOptions struct {
	Previous, Next *Table
	// KeepsRows is set if the previous version's rows stay in the table.
	KeepsRows bool
	// KeepsFiles is set if its files stay too, so that the new files are only added to them.
	KeepsFiles bool
	// Historized is set if the table's zone keeps every version.
	Historized bool
	// Compaction is set if the version has the same rows as the previous one, in other files.
	Compaction bool
}

// VersionDraft collects the files of a table's next version.
type VersionDraft struct {
	*tables.Draft
	lake    *Lake
	options VersionOptions
	// syncs has the version's files, which are durable only after Complete.
	syncs *storage.SyncGroup
}

// BeginVersion starts to write a table's next version. Nothing points at its files until it is committed.
func (l *Lake) BeginVersion(ctx context.Context, o VersionOptions) (*VersionDraft, error) {
	next := o.Next
	store, err := l.StoreFor(ctx, next.Sealed)
	if err != nil {
		return nil, err
	}
	options := tables.Options{
		Dir:         TableDir(next.Area, next.Name),
		Columns:     next.Columns,
		PartitionBy: next.PartitionBy,
		Append:      o.KeepsFiles,
		Keep:        o.VersionsKept(),
		Statistics:  next.Area == catalog.Open,
		First:       next.Version,
		Last:        next.Version,
		Compaction:  o.Compaction,
	}
	if !o.startsAfresh() {
		options.Base = o.Previous.MetadataLocation
	}
	syncs := storage.NewSyncGroup()
	draft, err := tables.Begin(ctx, syncs.Over(store), options)
	if err != nil {
		return nil, err
	}
	return &VersionDraft{Draft: draft, lake: l, options: o, syncs: syncs}, nil
}

// Complete writes the version's metadata, makes all its files durable, and points the next version of the table at it.
func (d *VersionDraft) Complete(ctx context.Context, files []tables.DataFile) error {
	written, err := d.Finish(ctx, files)
	if err != nil {
		return err
	}
	if err := d.syncs.Wait(); err != nil {
		return fmt.Errorf("syncing the files of %s: %w", d.options.Next.Name, err)
	}
	next := d.options.Next
	next.Rows = written.Rows
	next.MetadataLocation = written.MetadataLocation
	next.SnapshotID = written.SnapshotID
	next.Memory.Obsolete = written.Obsolete
	kept := int64(d.options.VersionsKept())
	if kept > 0 {
		next.Memory.Oldest = max(next.Memory.Oldest, next.Version-kept+1)
	}
	// When a table moves, its sealed history may stay behind. History in clear goes: it should not have been readable.
	keepsHistory := d.options.Previous.Sealed && kept == 0
	if !d.options.startsAfresh() || keepsHistory {
		return nil
	}
	next.Memory.Oldest = next.Version
	next.Memory.Obsolete, err = d.filesLeftBehind(ctx)
	return err
}

// filesLeftBehind lists the table's old folder, so that it also finds what a killed run has staged there.
func (d *VersionDraft) filesLeftBehind(ctx context.Context) ([]string, error) {
	folder := d.lake.Files.Root() + "/" + TableDir(d.options.Previous.Area, d.options.Next.Name)
	entries, err := d.lake.Files.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if !d.Wrote(entry.Location) {
			files = append(files, entry.Location)
		}
	}
	return files, nil
}

// startsAfresh reports whether the new files cannot stand beside the old ones: because the table moves to another
// area or encryption, or because it was closed and is now written anew.
func (o VersionOptions) startsAfresh() bool {
	if !o.Previous.Exists() {
		return false
	}
	moves := o.Previous.Area != o.Next.Area || o.Previous.Sealed != o.Next.Sealed
	return moves || len(o.Previous.Closed) > 0 && !o.KeepsRows
}

// VersionsKept returns how many versions the table keeps, or 0 for all of them.
func (o VersionOptions) VersionsKept() int {
	switch {
	case o.Next.Anonymized || o.Previous.Anonymized:
		return 1 // comparing two versions of a release would show who was added
	case o.Next.Memory.StreamOf != "":
		return KeptStreamVersions
	case o.Historized:
		return 0
	default:
		return 2 // the previous one is for readers that are still at it
	}
}

// TableDir returns a table's folder, relative to the lake's root.
func TableDir(area catalog.Area, table string) string {
	return path.Join(string(area), strings.Replace(table, ".", "/", 1))
}
