package tables

import (
	"bytes"
	"context"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor/internal/storage"
)

// maxManifests keeps a table that is appended to often quick to open.
const maxManifests = 32

// writeManifests writes the snapshot's manifest list, oldest rows first, and sets its location.
func (d *Draft) writeManifests(ctx context.Context, snapshot *table.Snapshot, schema *iceberg.Schema, files []DataFile) ([]iceberg.ManifestFile, error) {
	manifests, entries, err := d.inherit(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		dataFile, err := file.toIceberg(d.hasStatistics())
		if err != nil {
			return nil, err
		}
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot.SnapshotID, nil, nil, dataFile))
	}
	if len(entries) > 0 {
		manifest, err := d.writeManifest(ctx, schema, snapshot.SnapshotID, entries)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, d.writeManifestList(ctx, snapshot, manifests)
}

func (d *Draft) writeManifest(ctx context.Context, schema *iceberg.Schema, snapshotID int64, entries []iceberg.ManifestEntry) (iceberg.ManifestFile, error) {
	var content bytes.Buffer
	location := d.newLocation("metadata/%s-m0.avro")
	manifest, err := iceberg.WriteManifest(location, &content, formatVersion, *iceberg.UnpartitionedSpec, schema, snapshotID, entries)
	if err != nil {
		return nil, err
	}
	return manifest, storage.WriteFile(ctx, d.store, location, content.Bytes())
}

func (d *Draft) writeManifestList(ctx context.Context, snapshot *table.Snapshot, manifests []iceberg.ManifestFile) error {
	var list bytes.Buffer
	if err := iceberg.WriteManifestList(formatVersion, &list, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, 0, manifests); err != nil {
		return err
	}
	snapshot.ManifestList = d.newLocation("metadata/snap-%s.avro")
	return storage.WriteFile(ctx, d.store, snapshot.ManifestList, list.Bytes())
}

// existing is the entry for a file that takes the place of an earlier entry's.
func (d *Draft) existing(earlier iceberg.ManifestEntry, file DataFile) (iceberg.ManifestEntry, error) {
	dataFile, err := file.toIceberg(d.hasStatistics())
	if err != nil {
		return nil, err
	}
	return iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, new(earlier.SnapshotID()), new(earlier.SequenceNum()), earlier.FileSequenceNum(), dataFile), nil
}

// inherit returns what an append keeps: the base's manifests as they are, or their entries for a new manifest.
// They are rewritten when they have grown many, or when the lake has moved and other readers need the new locations.
func (d *Draft) inherit(ctx context.Context) ([]iceberg.ManifestFile, []iceberg.ManifestEntry, error) {
	if d.base == nil || !d.options.Append {
		return nil, nil, nil
	}
	manifests, err := readManifestList(ctx, d.store, *d.base.CurrentSnapshot())
	if err != nil || len(manifests) < maxManifests && d.base.Location() == d.location() {
		return manifests, nil, err
	}
	entries, err := readManifests(ctx, d.store, manifests...)
	if err != nil {
		return nil, nil, err
	}
	for i, entry := range entries {
		if entries[i], err = d.existing(entry, fromIceberg(d.store, entry.DataFile())); err != nil {
			return nil, nil, err
		}
	}
	return nil, entries, nil
}
