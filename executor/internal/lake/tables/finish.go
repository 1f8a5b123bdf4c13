package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

const totalRowsKey = "total-records"

// bytesPerBounds is about what a manifest takes for one column of one file.
const bytesPerBounds = 64

// Version is a finished draft, which nothing points at yet.
type Version struct {
	MetadataLocation string
	SnapshotID       int64
	Rows             int64 // in the whole table
	// Obsolete lists the files to remove once the catalog points at this version.
	Obsolete []string
}

// Finish writes the manifests and the metadata of a version, as durably as the draft's store does. For an append, pass
// only the new files; otherwise pass all files of the version.
func (d *Draft) Finish(ctx context.Context, files []DataFile) (Version, error) {
	version, err := d.finish(ctx, files)
	if err != nil {
		return Version{}, fmt.Errorf("writing the metadata of %s: %w", d.options.Dir, err)
	}
	return version, nil
}

func (d *Draft) finish(ctx context.Context, files []DataFile) (Version, error) {
	builder, err := d.newBuilder()
	if err != nil {
		return Version{}, err
	}
	schema := builder.CurrentSchema()
	snapshot := d.newSnapshot(schema.ID)
	manifests, removes, err := d.writeManifests(ctx, &snapshot, schema, files)
	if err != nil {
		return Version{}, err
	}
	snapshot.Summary = summarize(d.operation(removes, len(files) > 0), snapshot.SnapshotID, manifests)
	if err := builder.AddSnapshot(&snapshot); err != nil {
		return Version{}, err
	}
	if err := builder.SetSnapshotRef(table.MainBranch, snapshot.SnapshotID, table.BranchRef); err != nil {
		return Version{}, err
	}
	version := Version{SnapshotID: snapshot.SnapshotID, Rows: countRows(manifests)}
	if version.Obsolete, err = d.expire(ctx, builder, snapshot); err != nil {
		return Version{}, err
	}
	metadata, err := builder.Build()
	if err != nil {
		return Version{}, err
	}
	content, err := json.Marshal(metadata)
	if err != nil {
		return Version{}, err
	}
	version.MetadataLocation = d.newMetadataLocation(snapshot)
	if err := storage.WriteFile(ctx, d.store, version.MetadataLocation, content); err != nil {
		return Version{}, err
	}
	if !d.options.Append {
		d.rememberListing(ctx, listing{metadataLocation: version.MetadataLocation, schema: schema, files: files})
	}
	return version, nil
}

// rememberListing spares the next step from decoding the metadata that has just been written.
func (d *Draft) rememberListing(ctx context.Context, written listing) {
	written.files = slices.Clone(written.files)
	if !d.hasStatistics() {
		for i, f := range written.files {
			written.files[i] = DataFile{Location: f.Location, Rows: f.Rows, Size: f.Size}
		}
	}
	bytes := len(written.files) * written.schema.NumFields() * bytesPerBounds
	memoOf(ctx).put(listingKey(written.metadataLocation), written, bytes)
}

func (d *Draft) newMetadataLocation(snapshot table.Snapshot) string {
	return d.newLocation(fmt.Sprintf("metadata/%05d-%%s.metadata.json", snapshot.SequenceNumber))
}

// newBuilder starts from the base, with the draft's schema and location made current.
func (d *Draft) newBuilder() (builder *table.MetadataBuilder, err error) {
	if d.base != nil {
		builder, err = table.MetadataBuilderFromBase(d.base, "")
	} else {
		builder, err = table.NewMetadataBuilder(formatVersion)
	}
	if err != nil {
		return nil, err
	}
	steps := []func() error{
		func() error { return builder.AddSchema(iceberg.NewSchema(0, d.schema.Fields()...)) },
		func() error { return builder.SetCurrentSchemaID(lastAdded) },
		func() error { return builder.SetLoc(d.location()) },
	}
	if d.base == nil {
		// table.NewMetadata would do this, but it renumbers the fields that the data files already carry.
		unsorted := table.UnsortedSortOrder
		steps = append(steps,
			func() error { return builder.SetUUID(uuid.New()) },
			func() error { return builder.AddSortOrder(&unsorted) },
			func() error { return builder.SetDefaultSortOrderID(lastAdded) },
			func() error { return builder.AddPartitionSpec(iceberg.UnpartitionedSpec, true) },
			func() error { return builder.SetDefaultSpecID(lastAdded) },
		)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return builder, nil
}

// lastAdded is Iceberg's id for the schema, order or spec that was just added.
const lastAdded = -1

func (d *Draft) newSnapshot(schemaID int) table.Snapshot {
	snapshot := table.Snapshot{
		SnapshotID:     1 + rand.Int64N(math.MaxInt64),
		SequenceNumber: 1,
		TimestampMs:    time.Now().UnixMilli(),
		SchemaID:       &schemaID,
	}
	if d.base != nil {
		snapshot.ParentSnapshotID = &d.base.CurrentSnapshot().SnapshotID
		snapshot.SequenceNumber = d.base.LastSequenceNumber() + 1
		// Iceberg refuses history that runs backwards, as it would after a clock is set back.
		snapshot.TimestampMs = max(snapshot.TimestampMs, d.base.LastUpdatedMillis()+1)
	}
	return snapshot
}

// operation names what a snapshot does, from which readers learn whether they may skip it or follow it as an append.
func (d *Draft) operation(removesFiles, hasFiles bool) table.Operation {
	switch {
	case d.options.Compaction:
		return table.OpReplace
	case !removesFiles:
		return table.OpAppend
	case !hasFiles:
		return table.OpDelete
	}
	return table.OpOverwrite
}

func summarize(operation table.Operation, snapshotID int64, manifests []iceberg.ManifestFile) *table.Summary {
	var addedFiles, deletedFiles, totalFiles int32
	var addedRows, deletedRows int64
	for _, manifest := range manifests {
		totalFiles += manifest.AddedDataFiles() + manifest.ExistingDataFiles()
		if manifest.SnapshotID() == snapshotID {
			addedFiles += manifest.AddedDataFiles()
			addedRows += manifest.AddedRows()
			deletedFiles += manifest.DeletedDataFiles()
			deletedRows += manifest.DeletedRows()
		}
	}
	properties := iceberg.Properties{
		"added-data-files":   fmt.Sprint(addedFiles),
		"added-records":      fmt.Sprint(addedRows),
		"total-data-files":   fmt.Sprint(totalFiles),
		"total-delete-files": "0",
		totalRowsKey:         fmt.Sprint(countRows(manifests)),
	}
	if deletedFiles > 0 {
		properties["deleted-data-files"] = fmt.Sprint(deletedFiles)
		properties["deleted-records"] = fmt.Sprint(deletedRows)
	}
	return &table.Summary{Operation: operation, Properties: properties}
}

func countRows(manifests []iceberg.ManifestFile) (rows int64) {
	for _, manifest := range manifests {
		rows += manifest.AddedRows() + manifest.ExistingRows()
	}
	return rows
}
