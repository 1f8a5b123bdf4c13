package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/sluice-data/sluice/executor/internal/storage"
)

const totalRowsKey = "total-records"

// Version is a finished draft, which nothing points at yet.
type Version struct {
	MetadataLocation string
	SnapshotID       int64
	Rows             int64 // in the whole table
	// Obsolete lists the files to remove once the catalog points at this version.
	Obsolete []string
}

// Finish writes the manifests and the metadata of a version with the given new files, durably.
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
	manifests, err := d.writeManifests(ctx, &snapshot, schema, files)
	if err != nil {
		return Version{}, err
	}
	snapshot.Summary = d.summarize(manifests, files)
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
	return version, storage.WriteFile(ctx, d.store, version.MetadataLocation, content)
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

func (d *Draft) summarize(manifests []iceberg.ManifestFile, added []DataFile) *table.Summary {
	var addedRows, totalFiles int64
	for _, file := range added {
		addedRows += file.Rows
	}
	for _, manifest := range manifests {
		totalFiles += int64(manifest.AddedDataFiles() + manifest.ExistingDataFiles())
	}
	operation := table.OpAppend
	if d.base != nil && !d.options.Append {
		operation = table.OpOverwrite
	}
	return &table.Summary{Operation: operation, Properties: iceberg.Properties{
		"added-data-files":   fmt.Sprint(len(added)),
		"added-records":      fmt.Sprint(addedRows),
		"total-data-files":   fmt.Sprint(totalFiles),
		"total-delete-files": "0",
		totalRowsKey:         fmt.Sprint(countRows(manifests)),
	}}
}

func countRows(manifests []iceberg.ManifestFile) (rows int64) {
	for _, manifest := range manifests {
		rows += manifest.AddedRows() + manifest.ExistingRows()
	}
	return rows
}
