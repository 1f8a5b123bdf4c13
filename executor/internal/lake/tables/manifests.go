package tables

import (
	"bytes"
	"context"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// maxManifests keeps a table that is appended to often quick to open.
const maxManifests = 32

// A snapshot's manifests say of each file whether the snapshot ADDED it, found it EXISTING or DELETED it, which is how
// other engines follow a table's changes. Sluice itself does not use DELETED entries. They have no bounds, do not keep
// a file from being removed, and lie in a manifest of their own, which the next snapshot does not inherit.

// writeManifests writes the snapshot's manifest list, oldest rows first, and sets its location.
// It reports whether the snapshot lacks files that its base has.
func (d *Draft) writeManifests(
	ctx context.Context, snapshot *table.Snapshot, schema *iceberg.Schema, files []DataFile,
) (manifests []iceberg.ManifestFile, removes bool, err error) {
	var live, earlier []iceberg.ManifestEntry
	switch {
	case d.base == nil:
	case d.options.Append:
		manifests, live, err = d.inherit(ctx)
	default:
		earlier, err = liveEntries(ctx, d.store, *d.base.CurrentSnapshot())
	}
	if err != nil {
		return nil, false, err
	}
	listed, deleted, err := d.compare(snapshot.SnapshotID, earlier, files)
	if err != nil {
		return nil, false, err
	}
	removes = len(deleted) > 0
	// A table that keeps one version must not reveal even the sizes of the one before.
	if d.options.Keep == 1 {
		deleted = nil
	}
	for _, entries := range [][]iceberg.ManifestEntry{append(live, listed...), deleted} {
		if len(entries) == 0 {
			continue
		}
		manifest, err := d.writeManifest(ctx, schema, snapshot.SnapshotID, entries)
		if err != nil {
			return nil, false, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, removes, d.writeManifestList(ctx, snapshot, manifests)
}

// compare returns the entries for a snapshot's files, and for the earlier ones that are not among them.
func (d *Draft) compare(
	snapshotID int64, earlier []iceberg.ManifestEntry, files []DataFile,
) (live, deleted []iceberg.ManifestEntry, err error) {
	unmatched := map[string]iceberg.ManifestEntry{}
	for _, entry := range earlier {
		unmatched[d.store.Locate(entry.DataFile().FilePath())] = entry
	}
	for _, file := range files {
		var entry iceberg.ManifestEntry
		if before, ok := unmatched[file.Location]; ok {
			delete(unmatched, file.Location)
			entry, err = d.existing(before, file)
		} else {
			entry, err = d.added(snapshotID, file)
		}
		if err != nil {
			return nil, nil, err
		}
		live = append(live, entry)
	}
	for _, before := range earlier {
		file := fromIceberg(d.store, before.DataFile())
		if unmatched[file.Location] == nil {
			continue
		}
		entry, err := deletion(snapshotID, before, file)
		if err != nil {
			return nil, nil, err
		}
		deleted = append(deleted, entry)
	}
	return live, deleted, nil
}

func (d *Draft) writeManifest(
	ctx context.Context,
	schema *iceberg.Schema,
	snapshotID int64,
	entries []iceberg.ManifestEntry,
) (iceberg.ManifestFile, error) {
	var content bytes.Buffer
	location := d.newLocation("metadata/%s-m0.avro")
	manifest, err := iceberg.WriteManifest(
		location,
		&content,
		formatVersion,
		*iceberg.UnpartitionedSpec,
		schema,
		snapshotID,
		entries,
	)
	if err != nil {
		return nil, err
	}
	return manifest, storage.WriteFile(ctx, d.store, location, content.Bytes())
}

func (d *Draft) writeManifestList(
	ctx context.Context,
	snapshot *table.Snapshot,
	manifests []iceberg.ManifestFile,
) error {
	var list bytes.Buffer
	err := iceberg.WriteManifestList(
		formatVersion, &list, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, 0, manifests)
	if err != nil {
		return err
	}
	snapshot.ManifestList = d.newLocation("metadata/snap-%s.avro")
	return storage.WriteFile(ctx, d.store, snapshot.ManifestList, list.Bytes())
}

func (d *Draft) added(snapshotID int64, file DataFile) (iceberg.ManifestEntry, error) {
	dataFile, err := file.toIceberg(d.hasStatistics())
	if err != nil {
		return nil, err
	}
	return iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshotID, nil, nil, dataFile), nil
}

// deletion is the entry for a file that a snapshot removes. It keeps the sequence numbers of an earlier entry.
func deletion(snapshotID int64, earlier iceberg.ManifestEntry, file DataFile) (iceberg.ManifestEntry, error) {
	dataFile, err := file.toIceberg(false)
	if err != nil {
		return nil, err
	}
	return iceberg.NewManifestEntry(
		iceberg.EntryStatusDELETED,
		&snapshotID,
		new(earlier.SequenceNum()),
		earlier.FileSequenceNum(),
		dataFile,
	), nil
}

// existing is the entry for a file that takes the place of an earlier entry's.
func (d *Draft) existing(earlier iceberg.ManifestEntry, file DataFile) (iceberg.ManifestEntry, error) {
	dataFile, err := file.toIceberg(d.hasStatistics())
	if err != nil {
		return nil, err
	}
	return iceberg.NewManifestEntry(
		iceberg.EntryStatusEXISTING,
		new(earlier.SnapshotID()),
		new(earlier.SequenceNum()),
		earlier.FileSequenceNum(),
		dataFile,
	), nil
}

// inherit returns what an append keeps: the base's manifests as they are, and the entries of others for a new manifest.
// They are rewritten when they have grown many, or when the lake has moved and other readers need the new locations.
func (d *Draft) inherit(ctx context.Context) ([]iceberg.ManifestFile, []iceberg.ManifestEntry, error) {
	manifests, err := liveManifests(ctx, d.store, *d.base.CurrentSnapshot())
	hasMoved := d.base.Location() != d.location()
	if err != nil || len(manifests) < maxManifests && !hasMoved {
		return manifests, nil, err
	}
	kept := 0
	if !hasMoved {
		kept = countLarge(manifests)
	}
	entries, err := readManifests(ctx, d.store, manifests[kept:]...)
	if err != nil {
		return nil, nil, err
	}
	for i, entry := range entries {
		if entries[i], err = d.existing(entry, fromIceberg(d.store, entry.DataFile())); err != nil {
			return nil, nil, err
		}
	}
	return manifests[:kept], entries, nil
}

// countLarge counts the first manifests that each have more files than all those after it. Leaving them as they are
// lists a file anew only a few times, however many versions follow.
func countLarge(manifests []iceberg.ManifestFile) int {
	var rest int32
	for _, m := range manifests {
		rest += m.AddedDataFiles() + m.ExistingDataFiles()
	}
	for i, m := range manifests {
		own := m.AddedDataFiles() + m.ExistingDataFiles()
		if rest -= own; own <= rest {
			return i
		}
	}
	return 0
}
