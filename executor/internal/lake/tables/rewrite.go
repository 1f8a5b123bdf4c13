package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Rewrite writes a table's history again. It keeps only the given versions, oldest first, and replaces the data files
// in replaced by others or by none. Snapshots keep their ids and times. Where a snapshot added or deleted a replaced
// file, it adds or deletes the replacements.
//
// The newest version's metadata file lists all snapshots. That of an older one lists only its own, since the files
// would otherwise grow with the square of the history.
func (d *Draft) Rewrite(ctx context.Context, kept []Version, replaced map[string][]DataFile) ([]Version, error) {
	versions, err := d.rewrite(ctx, kept, replaced)
	if err != nil {
		return nil, fmt.Errorf("rewriting the history of %s: %w", d.options.Dir, err)
	}
	return versions, nil
}

func (d *Draft) rewrite(ctx context.Context, kept []Version, replaced map[string][]DataFile) (_ []Version, err error) {
	history := NewHistory()
	snapshots := make([]pastSnapshot, len(kept))
	for i, v := range slices.Backward(kept) {
		if snapshots[i], err = history.snapshotOf(ctx, d.store, v); err != nil {
			return nil, err
		}
	}
	// A table that has left an area and come back is another one to Iceberg.
	newest := map[uuid.UUID]pastSnapshot{}
	for _, s := range snapshots {
		newest[s.metadata.TableUUID()] = s
	}
	rewriters := map[uuid.UUID]*rewriter{}
	done := map[int64]Version{}
	versions := make([]Version, len(kept))
	for i, s := range snapshots {
		id := s.metadata.TableUUID()
		if rewriters[id] == nil {
			if rewriters[id], err = d.newRewriter(newest[id], replaced); err != nil {
				return nil, err
			}
		}
		if _, isDone := done[s.SnapshotID]; !isDone {
			if done[s.SnapshotID], err = rewriters[id].version(ctx, s, kept[i].MetadataLocation); err != nil {
				return nil, err
			}
		}
		versions[i] = done[s.SnapshotID]
	}
	return versions, nil
}

// rewriter writes the snapshots of one Iceberg table again, oldest first.
type rewriter struct {
	*Draft
	replaced map[string][]DataFile
	// manifests maps the path of an old manifest to the rewritten one, or to nil if no file is left in it.
	manifests map[string]iceberg.ManifestFile
	newest    pastSnapshot
	// fields is the JSON of the newest metadata. It is edited as such, since the builder cannot replace a snapshot.
	fields map[string]json.RawMessage
	// The history so far, and whether it differs from the old one.
	snapshots []table.Snapshot
	log       []table.MetadataLogEntry
	differs   bool
}

func (d *Draft) newRewriter(newest pastSnapshot, replaced map[string][]DataFile) (*rewriter, error) {
	r := &rewriter{Draft: d, replaced: replaced, manifests: map[string]iceberg.ManifestFile{}, newest: newest}
	content, err := json.Marshal(newest.metadata)
	if err != nil {
		return nil, err
	}
	return r, json.Unmarshal(content, &r.fields)
}

// version rewrites the next snapshot. It keeps its metadata file if neither it nor any before it has changed.
func (r *rewriter) version(ctx context.Context, old pastSnapshot, location string) (Version, error) {
	schemas := old.metadata.Schemas()
	i := slices.IndexFunc(schemas, func(s *iceberg.Schema) bool { return s.ID == old.schemaID })
	if i < 0 {
		return Version{}, fmt.Errorf("the snapshot of %s has lost its schema; restore it from a backup", location)
	}
	snapshot := old.Snapshot
	manifests, err := r.snapshot(ctx, &snapshot, schemas[i])
	if err != nil {
		return Version{}, err
	}
	followsDropped := len(r.snapshots) == 0 && snapshot.ParentSnapshotID != nil
	r.differs = r.differs || followsDropped || snapshot.ManifestList != old.ManifestList || r.hasMoved(location)
	r.snapshots = append(r.snapshots, snapshot)
	if r.differs {
		location = r.newMetadataLocation(snapshot)
		if err := r.writeMetadata(ctx, location, snapshot, old.schemaID); err != nil {
			return Version{}, err
		}
	}
	r.log = append(r.log, table.MetadataLogEntry{MetadataFile: location, TimestampMs: snapshot.TimestampMs})
	return Version{SnapshotID: snapshot.SnapshotID, Rows: countRows(manifests), MetadataLocation: location}, nil
}

// hasMoved reports whether a location was recorded before the lake was moved or the table renamed. Other
// readers need the new one.
func (r *rewriter) hasMoved(location string) bool {
	return !strings.HasPrefix(location, r.location()+"/")
}

// snapshot gives a snapshot a new manifest list, unless all its manifests stay as they are. It returns the manifests.
func (r *rewriter) snapshot(
	ctx context.Context,
	snapshot *table.Snapshot,
	schema *iceberg.Schema,
) ([]iceberg.ManifestFile, error) {
	old, err := readManifestList(ctx, r.store, *snapshot)
	if err != nil {
		return nil, err
	}
	var manifests []iceberg.ManifestFile
	var sources []string
	for _, manifest := range old {
		// The files that the oldest kept snapshot deleted belong to dropped versions, and must leave no trace.
		if len(r.snapshots) == 0 && listsDeletions(manifest) {
			continue
		}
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
	isSame := func(a, b iceberg.ManifestFile) bool { return a.FilePath() == b.FilePath() }
	if slices.EqualFunc(manifests, old, isSame) && !r.hasMoved(snapshot.ManifestList) {
		return manifests, nil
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
	changed := r.hasMoved(manifest.FilePath())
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

// writeMetadata writes the metadata file of the snapshot that was rewritten last.
func (r *rewriter) writeMetadata(ctx context.Context, location string, current table.Snapshot, schemaID int) error {
	snapshots := []table.Snapshot{current}
	metadataLog := []table.MetadataLogEntry{}
	updated := current.TimestampMs
	if current.SnapshotID == r.newest.SnapshotID {
		snapshots = r.snapshots
		metadataLog = append(metadataLog, r.log...)
		updated = r.newest.metadata.LastUpdatedMillis()
	}
	var snapshotLog []table.SnapshotLogEntry
	for _, s := range snapshots {
		snapshotLog = append(snapshotLog, table.SnapshotLogEntry{SnapshotID: s.SnapshotID, TimestampMs: s.TimestampMs})
	}
	main := table.SnapshotRef{SnapshotID: current.SnapshotID, SnapshotRefType: table.BranchRef}
	fields := map[string]any{
		"snapshots":            snapshots,
		"snapshot-log":         snapshotLog,
		"metadata-log":         metadataLog,
		"location":             r.location(),
		"current-snapshot-id":  current.SnapshotID,
		"current-schema-id":    schemaID,
		"refs":                 map[string]table.SnapshotRef{table.MainBranch: main},
		"last-sequence-number": current.SequenceNumber,
		"last-updated-ms":      updated,
	}
	for key, value := range r.fields {
		if _, isSet := fields[key]; !isSet {
			fields[key] = value
		}
	}
	content, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, r.store, location, content)
}
