package tables

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go/table"
)

// expire drops the versions beyond Keep from the metadata, and returns the files that only they used.
// Each kept version keeps its own metadata file.
func (d *Draft) expire(ctx context.Context, builder *table.MetadataBuilder, newest table.Snapshot) ([]string, error) {
	if d.base == nil {
		return nil, nil
	}
	baseEntry := table.MetadataLogEntry{
		MetadataFile: d.store.Locate(d.options.Base),
		TimestampMs:  d.base.LastUpdatedMillis(),
	}
	builder.AppendMetadataLog(baseEntry)
	history := append(slices.Clone(d.base.Snapshots()), newest)
	keep := d.options.Keep
	if keep <= 0 || len(history) <= keep {
		return nil, nil
	}
	expired, kept := history[:len(history)-keep], history[len(history)-keep:]

	builder.TrimMetadataLogs(keep - 1)
	if err := d.removeSnapshots(builder, expired, kept); err != nil {
		return nil, err
	}

	// History is linear, so a file that the oldest kept snapshot lacks is not in any later one either.
	obsolete, used := fileSet{}, fileSet{}
	shared, err := readManifestList(ctx, d.store, kept[0])
	if err != nil {
		return nil, err
	}
	for _, manifest := range shared {
		obsolete[d.store.Locate(manifest.FilePath())] = true // for the moment, so that addSnapshots does not read it
	}
	if err := obsolete.addSnapshots(ctx, d.store, expired); err != nil {
		return nil, err
	}
	for _, manifest := range shared {
		delete(obsolete, d.store.Locate(manifest.FilePath()))
	}
	// After an append only the expired manifest lists are obsolete, and the kept snapshot's files need not be read.
	if len(obsolete) > len(expired) {
		if err := used.addSnapshots(ctx, d.store, kept[:1]); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(obsolete, func(location string, _ bool) bool { return used[location] })
	log := append(slices.Collect(d.base.PreviousFiles()), baseEntry)
	for _, entry := range log[:max(0, len(log)-(keep-1))] {
		obsolete[d.store.Locate(entry.MetadataFile)] = true
	}
	return slices.Sorted(maps.Keys(obsolete)), nil
}

// removeSnapshots removes the expired snapshots, and the schemas that no kept one has.
func (d *Draft) removeSnapshots(builder *table.MetadataBuilder, expired, kept []table.Snapshot) error {
	var snapshotIDs []int64
	for _, snapshot := range expired {
		snapshotIDs = append(snapshotIDs, snapshot.SnapshotID)
	}
	if err := builder.RemoveSnapshots(snapshotIDs, false); err != nil {
		return err
	}
	var schemaIDs []int
	for _, schema := range d.base.Schemas() {
		usesSchema := func(s table.Snapshot) bool { return s.SchemaID != nil && *s.SchemaID == schema.ID }
		if !slices.ContainsFunc(kept, usesSchema) {
			schemaIDs = append(schemaIDs, schema.ID)
		}
	}
	return builder.RemoveSchemas(schemaIDs)
}
