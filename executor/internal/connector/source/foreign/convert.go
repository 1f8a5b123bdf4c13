package foreign

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/iceberg-go"
)

// A table may have adopted Parquet files that were not written for it. The Iceberg library refuses files whose
// timestamps have another form than the table's, such as Spark's and Hive's INT96, and files with a column that the
// table's name mapping lacks. Such a file is converted in memory, and the library reads the copy, which has the same
// rows in the same order.

// conversion says how one file is converted.
type conversion struct {
	// timestamps holds the table's type for each leaf column that has another.
	timestamps map[int]schema.LogicalType
	// unknown holds the names of the top-level columns that are left out.
	unknown []string
}

func (c conversion) needed() bool { return len(c.timestamps)+len(c.unknown) > 0 }

var errNoFieldIDs = errors.New("its columns have no field ids, and the table has no name mapping")

func planConversion(from *file.Reader, columns *iceberg.Schema, mapping iceberg.NameMapping) (conversion, error) {
	c := conversion{timestamps: map[int]schema.LogicalType{}}
	leaves := from.MetaData().Schema
	manifest, err := pqarrow.NewSchemaManifest(leaves, nil, &pqarrow.ArrowReadProperties{})
	if err != nil {
		return c, err
	}
	ids := map[int]int{}
	for _, field := range manifest.Fields {
		if findIDs(field, field.Field.Name, mapping, ids) {
			continue
		}
		if mapping == nil {
			return c, errNoFieldIDs
		}
		c.unknown = append(c.unknown, field.Field.Name)
	}
	for leaf, id := range ids {
		wanted, _ := columns.FindTypeByID(id)
		_, hasZone := wanted.(iceberg.TimestampTzType)
		_, hasNoZone := wanted.(iceberg.TimestampType)
		if (hasZone || hasNoZone) && isOtherTimestamp(leaves.Column(leaf), hasZone) {
			c.timestamps[leaf] = schema.NewTimestampLogicalTypeForce(hasZone, schema.TimeUnitMicros)
		}
	}
	return c, nil
}

// findIDs notes the field id of each leaf column in a field, and reports whether the field itself has one.
func findIDs(field pqarrow.SchemaField, name string, mapping []iceberg.MappedField, ids map[int]int) bool {
	var mapped iceberg.MappedField
	hasName := func(m iceberg.MappedField) bool { return slices.Contains(m.Names, name) }
	if at := slices.IndexFunc(mapping, hasName); at >= 0 {
		mapped = mapping[at]
	}
	stated, _ := field.Field.Metadata.GetValue("PARQUET:field_id")
	id, err := strconv.Atoi(stated)
	switch {
	case err == nil && id > 0:
	case mapped.FieldID != nil:
		id = *mapped.FieldID
	default:
		return false
	}
	switch field.Field.Type.ID() {
	case arrow.LIST:
		findIDs(field.Children[0], "element", mapped.Fields, ids)
	case arrow.MAP:
		entry := field.Children[0].Children
		findIDs(entry[0], "key", mapped.Fields, ids)
		findIDs(entry[1], "value", mapped.Fields, ids)
	case arrow.STRUCT:
		for _, child := range field.Children {
			findIDs(child, child.Field.Name, mapped.Fields, ids)
		}
	default:
		ids[field.ColIndex] = id
	}
	return true
}

func isOtherTimestamp(column *schema.Column, hasZone bool) bool {
	if t, ok := column.LogicalType().(schema.TimestampLogicalType); ok {
		return t.TimeUnit() == schema.TimeUnitNanos || t.IsAdjustedToUTC() != hasZone
	}
	return column.PhysicalType() == parquet.Types.Int96
}

// apply returns the converted file.
func (c conversion) apply(from *file.Reader) ([]byte, error) {
	leaves := from.MetaData().Schema
	root, err := c.convertGroup(leaves, leaves.Root())
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithStats(false))
	to := file.NewParquetWriter(&content, root, file.WithWriterProps(properties))
	for i := range from.NumRowGroups() {
		rowGroup, err := to.AppendRowGroupChecked()
		if err != nil {
			return nil, err
		}
		if err := c.copyRowGroup(leaves, from.RowGroup(i), rowGroup); err != nil {
			return nil, err
		}
	}
	err = to.Close()
	return content.Bytes(), err
}

func (c conversion) convertGroup(leaves *schema.Schema, group *schema.GroupNode) (*schema.GroupNode, error) {
	var fields schema.FieldList
	for i := range group.NumFields() {
		field := group.Field(i)
		if group == leaves.Root() && slices.Contains(c.unknown, field.Name()) {
			continue
		}
		converted, err := c.convertNode(leaves, field)
		if err != nil {
			return nil, err
		}
		fields = append(fields, converted)
	}
	return schema.NewGroupNodeConverted(
		group.Name(),
		group.RepetitionType(),
		fields,
		group.ConvertedType(),
		group.FieldID(),
	)
}

func (c conversion) convertNode(leaves *schema.Schema, node schema.Node) (schema.Node, error) {
	leaf, isLeaf := node.(*schema.PrimitiveNode)
	if !isLeaf {
		return c.convertGroup(leaves, node.(*schema.GroupNode))
	}
	logical, physical := leaf.LogicalType(), leaf.PhysicalType()
	if wanted, ok := c.timestamps[leaves.ColumnIndexByNode(leaf)]; ok {
		logical, physical = wanted, parquet.Types.Int64
	}
	return schema.NewPrimitiveNodeLogical(
		leaf.Name(),
		leaf.RepetitionType(),
		logical,
		physical,
		leaf.TypeLength(),
		leaf.FieldID(),
	)
}

func (c conversion) copyRowGroup(leaves *schema.Schema, from *file.RowGroupReader, to file.SerialRowGroupWriter) error {
	for leaf := range leaves.NumColumns() {
		if slices.Contains(c.unknown, leaves.ColumnRoot(leaf).Name()) {
			continue
		}
		reader, err := from.Column(leaf)
		if err != nil {
			return err
		}
		writer, err := to.NextColumn()
		if err != nil {
			return err
		}
		if c.timestamps[leaf] != nil {
			err = copyTimestamps(reader, writer.(*file.Int64ColumnChunkWriter))
		} else {
			err = copyUnchanged(reader, writer)
		}
		if err := errors.Join(err, writer.Close()); err != nil {
			return err
		}
	}
	return to.Close()
}

func copyTimestamps(from file.ColumnChunkReader, to *file.Int64ColumnChunkWriter) error {
	if legacy, ok := from.(*file.Int96ColumnChunkReader); ok {
		return copyColumn(legacy, to, int96Micros)
	}
	unit := from.Descriptor().LogicalType().(schema.TimestampLogicalType).TimeUnit()
	return copyColumn(from.(*file.Int64ColumnChunkReader), to, func(value int64) int64 {
		switch {
		case unit == schema.TimeUnitMillis:
			return value * 1000
		case unit == schema.TimeUnitMicros:
			return value
		case value%1000 < 0:
			return value/1000 - 1 // before 1970 too, digits are dropped towards the past
		}
		return value / 1000
	})
}

// int96Micros converts an INT96, which holds the nanoseconds of a day and then its Julian day number, to microseconds
// since 1970. Arrow would convert it to nanoseconds, which overflow for years such as 1 and 9999.
func int96Micros(value parquet.Int96) int64 {
	const julianDayOf1970, microsOfADay = 2_440_588, 86_400_000_000
	nanos := int64(binary.LittleEndian.Uint64(value[:8]))
	day := int64(int32(binary.LittleEndian.Uint32(value[8:])))
	return (day-julianDayOf1970)*microsOfADay + nanos/1000
}

func copyUnchanged(from file.ColumnChunkReader, to file.ColumnChunkWriter) error {
	switch from := from.(type) {
	case *file.BooleanColumnChunkReader:
		return copyColumn(from, to.(*file.BooleanColumnChunkWriter), same)
	case *file.Int32ColumnChunkReader:
		return copyColumn(from, to.(*file.Int32ColumnChunkWriter), same)
	case *file.Int64ColumnChunkReader:
		return copyColumn(from, to.(*file.Int64ColumnChunkWriter), same)
	case *file.Int96ColumnChunkReader:
		return copyColumn(from, to.(*file.Int96ColumnChunkWriter), same)
	case *file.Float32ColumnChunkReader:
		return copyColumn(from, to.(*file.Float32ColumnChunkWriter), same)
	case *file.Float64ColumnChunkReader:
		return copyColumn(from, to.(*file.Float64ColumnChunkWriter), same)
	case *file.ByteArrayColumnChunkReader:
		return copyColumn(from, to.(*file.ByteArrayColumnChunkWriter), same)
	case *file.FixedLenByteArrayColumnChunkReader:
		return copyColumn(from, to.(*file.FixedLenByteArrayColumnChunkWriter), same)
	}
	return errors.ErrUnsupported
}

func same[T any](value T) T { return value }

type columnReader[T any] interface {
	HasNext() bool
	Err() error
	ReadBatch(size int64, values []T, definitions, repetitions []int16) (levels int64, read int, err error)
}

type columnWriter[T any] interface {
	WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
}

func copyColumn[From, To any](from columnReader[From], to columnWriter[To], convert func(From) To) error {
	const batch = 4096
	values, converted := make([]From, batch), make([]To, batch)
	definitions, repetitions := make([]int16, batch), make([]int16, batch)
	for from.HasNext() {
		levels, read, err := from.ReadBatch(batch, values, definitions, repetitions)
		if err != nil {
			return err
		}
		if levels == 0 {
			return io.ErrUnexpectedEOF
		}
		for i, value := range values[:read] {
			converted[i] = convert(value)
		}
		if _, err := to.WriteBatch(converted[:read], definitions[:levels], repetitions[:levels]); err != nil {
			return err
		}
	}
	return from.Err()
}
