package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Rewrite writes a table's history again. It keeps only the versions at the given metadata locations, oldest first, and
// replaces the data files in replaced by others or by none. Snapshots keep their ids and times. Where a snapshot added
// or deleted a replaced file, it adds or deletes the replacements.
func (d *Draft) Rewrite(ctx context.Context, kept []string, replaced map[string][]DataFile) ([]Version, error) {
	r := rewriter{
		Draft:     d,
		replaced:  replaced,
		manifests: map[string]iceberg.ManifestFile{},
		done:      map[string]Version{},
	}
	versions := make([]Version, len(kept))
	for i, location := range kept {
		if _, done := r.done[location]; !done {
			version, err := r.version(ctx, location)
			if err != nil {
				return nil, fmt.Errorf("rewriting the history of %s: %w", d.options.Dir, err)
			}
			r.done[location] = version
		}
		versions[i] = r.done[location]
	}
	return versions, nil
}

type rewriter struct {
	*Draft
	replaced map[string][]DataFile
	// manifests maps the path of an old manifest to the rewritten one, or to nil if no file is left in it.
	manifests map[string]iceberg.ManifestFile
	done      map[string]Version
	// The history so far.
	uuid      uuid.UUID
	snapshots []table.Snapshot
	log       []table.MetadataLogEntry
}

func (r *rewriter) version(ctx context.Context, location string) (Version, error) {
	metadata, err := readMetadata(ctx, r.store, location)
	if err != nil {
		return Version{}, err
	}
	if metadata.TableUUID() != r.uuid {
		r.uuid = metadata.TableUUID()
		r.snapshots, r.log = nil, nil
	}
	snapshot := *metadata.CurrentSnapshot()
	manifests, err := r.snapshot(ctx, &snapshot, metadata.CurrentSchema())
	if err != nil {
		return Version{}, err
	}
	r.snapshots = append(r.snapshots, snapshot)
	content, err := r.encode(metadata)
	if err != nil {
		return Version{}, err
	}
	version := Version{
		SnapshotID:       snapshot.SnapshotID,
		Rows:             countRows(manifests),
		MetadataLocation: r.newMetadataLocation(snapshot),
	}
	r.log = append(
		r.log,
		table.MetadataLogEntry{MetadataFile: version.MetadataLocation, TimestampMs: metadata.LastUpdatedMillis()},
	)
	return version, storage.WriteFile(ctx, r.store, version.MetadataLocation, content)
}

func (r *rewriter) snapshot(
	ctx context.Context,
	snapshot *table.Snapshot,
	schema *iceberg.Schema,
) ([]iceberg.ManifestFile, error) {
	old, err := readManifestList(ctx, r.store, *snapshot)
	if err != nil {
		return nil, err
	}
	// The files that the oldest kept snapshot deleted belong to dropped versions, and must leave no trace.
	if len(r.snapshots) == 0 {
		old = slices.DeleteFunc(old, listsDeletions)
	}
	var manifests []iceberg.ManifestFile
	var sources []string
	for _, manifest := range old {
		next, done := r.manifests[manifest.FilePath()]
		if !done {
			if next, err = r.manifest(ctx, manifest, schema, snapshot.SnapshotID); err != nil {
				return nil, err
			}
		}
		r.manifests[manifest.FilePath()] = next
		if next != nil {
			manifests = append(manifests, next)
			sources = append(sources, manifest.FilePath())
		}
	}
	snapshot.Summary = summarize(snapshot.Summary.Operation, snapshot.SnapshotID, manifests)
	if err := r.writeManifestList(ctx, snapshot, manifests); err != nil {
		return nil, err
	}
	// A new manifest gets its sequence number only when the list is written. Read it back, since later lists must
	// repeat it.
	manifests, err = readManifestList(ctx, r.store, *snapshot)
	if err != nil {
		return nil, err
	}
	for i, source := range sources {
		r.manifests[source] = manifests[i]
	}
	return manifests, nil
}

func (r *rewriter) manifest(
	ctx context.Context,
	manifest iceberg.ManifestFile,
	schema *iceberg.Schema,
	snapshotID int64,
) (iceberg.ManifestFile, error) {
	old, err := readManifest(ctx, r.store, manifest)
	if err != nil {
		return nil, err
	}
	var entries []iceberg.ManifestEntry
	changed := r.store.Locate(manifest.FilePath()) != manifest.FilePath() // the lake has moved
	for _, entry := range old {
		file := fromIceberg(r.store, entry.DataFile())
		files, replaced := r.replaced[file.Location]
		if replaced {
			changed = true
		} else {
			files = []DataFile{file}
		}
		for _, f := range files {
			next, err := r.entryFor(f, entry, snapshotID)
			if err != nil {
				return nil, err
			}
			entries = append(entries, next)
		}
	}
	switch {
	case !changed:
		return manifest, nil
	case len(entries) == 0:
		return nil, nil
	}
	return r.writeManifest(ctx, schema, snapshotID, entries)
}

// entryFor returns the entry for a file in the place of an earlier entry's, in a manifest of the given snapshot.
func (r *rewriter) entryFor(
	file DataFile,
	earlier iceberg.ManifestEntry,
	snapshotID int64,
) (iceberg.ManifestEntry, error) {
	switch {
	case earlier.Status() == iceberg.EntryStatusDELETED:
		return deletion(snapshotID, earlier, file)
	case earlier.Status() == iceberg.EntryStatusADDED && earlier.SnapshotID() == snapshotID:
		return r.added(snapshotID, file)
	}
	return r.existing(earlier, file)
}

// encode edits the JSON, since the builder cannot replace a snapshot.
func (r *rewriter) encode(metadata table.Metadata) ([]byte, error) {
	var fields map[string]json.RawMessage
	content, err := json.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, &fields); err != nil {
		return nil, err
	}
	var log []table.SnapshotLogEntry
	for _, s := range r.snapshots {
		log = append(log, table.SnapshotLogEntry{SnapshotID: s.SnapshotID, TimestampMs: s.TimestampMs})
	}
	for key, value := range map[string]any{
		"snapshots":    r.snapshots,
		"snapshot-log": log,
		"metadata-log": append([]table.MetadataLogEntry{}, r.log...),
		"location":     r.location(),
	} {
		if fields[key], err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}
