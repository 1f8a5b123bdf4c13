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
		dataFile, err := file.toIceberg(d.options.Statistics)
		if err != nil {
			return nil, err
		}
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot.SnapshotID, nil, nil, dataFile))
	}
	if len(entries) > 0 {
		var content bytes.Buffer
		location := d.newLocation("metadata/%s-m0.avro")
		manifest, err := iceberg.WriteManifest(location, &content, formatVersion, *iceberg.UnpartitionedSpec, schema, snapshot.SnapshotID, entries)
		if err != nil {
			return nil, err
		}
		if err := storage.WriteFile(ctx, d.store, location, content.Bytes()); err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	var list bytes.Buffer
	if err := iceberg.WriteManifestList(formatVersion, &list, snapshot.SnapshotID, snapshot.ParentSnapshotID, &snapshot.SequenceNumber, 0, manifests); err != nil {
		return nil, err
	}
	snapshot.ManifestList = d.newLocation("metadata/snap-%s.avro")
	return manifests, storage.WriteFile(ctx, d.store, snapshot.ManifestList, list.Bytes())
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
		dataFile, err := fromIceberg(d.store, entry.DataFile()).toIceberg(d.options.Statistics)
		if err != nil {
			return nil, nil, err
		}
		entries[i] = iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, new(entry.SnapshotID()), new(entry.SequenceNum()), entry.FileSequenceNum(), dataFile)
	}
	return nil, entries, nil
}
