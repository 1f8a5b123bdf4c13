package foreign

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Files that came from Hive's folders lack the columns that they are partitioned by. Iceberg has readers take such a
// column's value from the file's partition. The library does not, but it fills a missing column with its default, so
// the files of each partition are read under a schema whose defaults are that partition's values.

// fileGroup is files that are read under one schema.
type fileGroup struct {
	schema *iceberg.Schema
	tasks  []table.FileScanTask
}

// groupFiles returns at least one group.
func groupFiles(metadata table.Metadata, tasks []table.FileScanTask) []*fileGroup {
	groups := []*fileGroup{{schema: metadata.CurrentSchema()}}
	byValues := map[string]*fileGroup{}
	for _, task := range tasks {
		values := partitionValues(metadata, task.File)
		group := groups[0]
		if len(values) > 0 {
			key := fmt.Sprintf("%#v", values)
			if byValues[key] == nil {
				schema := metadata.CurrentSchema()
				byValues[key] = &fileGroup{
					schema: iceberg.NewSchema(schema.ID, withDefaults(schema.Fields(), values)...),
				}
				groups = append(groups, byValues[key])
			}
			group = byValues[key]
		}
		group.tasks = append(group.tasks, task)
	}
	return groups
}

// partitionValues returns, by column id, the values of the identity partitions whose columns a file may lack. A file is
// known to have a column if its manifest has counts for it.
func partitionValues(metadata table.Metadata, file iceberg.DataFile) map[int]any {
	values := map[int]any{}
	spec := metadata.PartitionSpecByID(int(file.SpecID()))
	if spec == nil {
		return nil
	}
	partition, counts := file.Partition(), file.ValueCounts()
	for _, field := range spec.Fields() {
		_, isIdentity := field.Transform.(iceberg.IdentityTransform)
		_, inFile := counts[field.SourceID()]
		if isIdentity && !inFile && partition[field.FieldID] != nil {
			values[field.SourceID()] = partition[field.FieldID]
		}
	}
	return values
}

func withDefaults(fields []iceberg.NestedField, values map[int]any) []iceberg.NestedField {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if nested, ok := field.Type.(*iceberg.StructType); ok {
			fields[i].Type = &iceberg.StructType{FieldList: withDefaults(nested.FieldList, values)}
		}
		switch value := values[field.ID].(type) {
		case nil:
		case iceberg.DecimalLiteral:
			fields[i].InitialDefault = iceberg.Decimal(value)
		default:
			fields[i].InitialDefault = value
		}
	}
	return fields
}

// scanMetadata is a table's metadata, with the schema and the properties that a scan needs.
type scanMetadata struct {
	table.Metadata
	schema *iceberg.Schema
}

func (m scanMetadata) CurrentSchema() *iceberg.Schema { return m.schema }

// Properties turns off the splitting of files into byte ranges, which would not match a converted file.
func (m scanMetadata) Properties() iceberg.Properties {
	properties := iceberg.Properties{}
	maps.Copy(properties, m.Metadata.Properties())
	properties[table.ReadSplitTargetSizeKey] = fmt.Sprint(int64(math.MaxInt64))
	return properties
}
