package tables

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// History reads many versions of one table, which it must be given newest first.
//
// A version's metadata file lists the snapshots of the versions before it, and most of its manifests are theirs too.
// So History reads only the newest metadata file, and each manifest once.
type History struct {
	snapshots map[int64]pastSnapshot
	// listed has the manifests and the data files that Unseen has been through.
	listed map[string]bool
}

// pastSnapshot is a snapshot with the newest metadata that has it.
type pastSnapshot struct {
	table.Snapshot
	metadata table.Metadata
	schemaID int
}

// NewHistory returns a History that has read nothing yet.
func NewHistory() *History {
	return &History{snapshots: map[int64]pastSnapshot{}, listed: map[string]bool{}}
}

// Unseen returns the data files of a version that no version given so far has, in the order in which they were added.
// It also returns a text that is the same for versions whose files are written with the same schema.
func (h *History) Unseen(ctx context.Context, store storage.Store, v Version) ([]DataFile, string, error) {
	snapshot, err := h.snapshotOf(ctx, store, v)
	if err != nil {
		return nil, "", err
	}
	manifests, err := liveManifests(ctx, store, snapshot.Snapshot)
	if err != nil {
		return nil, "", err
	}
	var files []DataFile
	for _, manifest := range manifests {
		if h.listed[manifest.FilePath()] {
			continue
		}
		h.listed[manifest.FilePath()] = true
		entries, err := readManifests(ctx, store, manifest)
		if err != nil {
			return nil, "", err
		}
		for _, entry := range entries {
			if location := store.Locate(entry.DataFile().FilePath()); !h.listed[location] {
				h.listed[location] = true
				files = append(files, fromIceberg(store, entry.DataFile()))
			}
		}
	}
	return files, fmt.Sprint(snapshot.metadata.TableUUID(), " ", snapshot.schemaID), nil
}

// snapshotOf reads a version's metadata file only if that of no newer version has its snapshot.
func (h *History) snapshotOf(ctx context.Context, store storage.Store, v Version) (pastSnapshot, error) {
	if known, isKnown := h.snapshots[v.SnapshotID]; isKnown {
		return known, nil
	}
	metadata, err := readMetadata(ctx, store, v.MetadataLocation)
	if err != nil {
		return pastSnapshot{}, err
	}
	for _, s := range metadata.Snapshots() {
		if _, isKnown := h.snapshots[s.SnapshotID]; !isKnown && s.SchemaID != nil {
			h.snapshots[s.SnapshotID] = pastSnapshot{Snapshot: s, metadata: metadata, schemaID: *s.SchemaID}
		}
	}
	current := *metadata.CurrentSnapshot()
	return pastSnapshot{Snapshot: current, metadata: metadata, schemaID: metadata.CurrentSchema().ID}, nil
}
