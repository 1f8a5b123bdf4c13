package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Write stores the rows of a SELECT, in order, as data files of the draft. Its columns are cast by position
// to the draft's types. No rows give no files. After an error, the draft must be discarded.
func (s *Session) Write(ctx context.Context, selectSQL string, draft *tables.Draft) ([]tables.DataFile, error) {
	return s.WriteScanned(ctx, selectSQL, draft, nil)
}

// WriteScanned is like Write, but passes each chunk of rows to scan, unless that is nil, before it is stored.
func (s *Session) WriteScanned(
	ctx context.Context,
	selectSQL string,
	draft *tables.Draft,
	scan *Scan,
) ([]tables.DataFile, error) {
	if len(draft.PartitionBy()) > 0 {
		return s.writePartitions(ctx, selectSQL, draft, scan)
	}
	return s.write(ctx, selectSQL, draft, scan)
}

// writePartitions sorts the rows into a temporary table, and writes each partition to its own files. Within a partition
// the rows keep their order.
func (s *Session) writePartitions(
	ctx context.Context,
	selectSQL string,
	draft *tables.Draft,
	scan *Scan,
) (files []tables.DataFile, err error) {
	var keys []string
	fields := draft.Schema().Fields()
	for _, p := range draft.PartitionBy() {
		isColumn := func(f iceberg.NestedField) bool { return strings.EqualFold(f.Name, p.Column) }
		key := positionName(slices.IndexFunc(fields, isColumn))
		if p.Unit != "" {
			key = "date_trunc(" + sqltext.String(p.Unit) + ", " + key + ")"
		}
		keys = append(keys, key)
	}
	const sortRows = "CREATE OR REPLACE TEMP TABLE parted AS SELECT dense_rank() OVER (ORDER BY %s) AS part, * " +
		"FROM (SELECT row_number() OVER () AS place, * FROM %s) ORDER BY part, place"
	err = s.Exec(ctx, fmt.Sprintf(sortRows, strings.Join(keys, ", "), byPosition(selectSQL, len(fields))))
	if err != nil {
		return nil, err
	}
	count, err := s.Ints(ctx, "SELECT max(part) FROM parted")
	if err != nil {
		return nil, err
	}
	if count[0] > tables.MaxPartitions {
		return nil, fault.Invalidf(
			"the rows fall into %d partitions, and one write takes %d; "+
				"partition by something coarser, such as month(COLUMN)",
			count[0],
			tables.MaxPartitions,
		)
	}
	for part := int64(1); part <= count[0]; part++ {
		partition := fmt.Sprint("SELECT * EXCLUDE (part, place) FROM parted WHERE part = ", part)
		more, err := s.write(ctx, partition, draft, scan)
		if err != nil {
			return files, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// Export gives consume the result of a SELECT as one Parquet file, while it is being produced.
func (s *Session) Export(ctx context.Context, selectSQL string, consume func(io.Reader) error) error {
	return s.copyOut(ctx, selectSQL, s.options.parquetOptions(0)+", COMPRESSION snappy", consume)
}

func (s *Session) write(
	ctx context.Context,
	selectSQL string,
	draft *tables.Draft,
	scan *Scan,
) ([]tables.DataFile, error) {
	fields := draft.Schema().Fields()
	marker := tables.NewMarker()
	var selected []string
	var types []coltype.Type
	for i, field := range fields {
		stored, err := coltype.FromIceberg(field.Type)
		if err != nil {
			return nil, err
		}
		cast := fmt.Sprintf("CAST(%s AS %s) AS %s", positionName(i), stored, sqltext.Name(field.Name))
		selected = append(selected, cast)
		types = append(types, stored)
	}
	// The first column holds the marker that WriteParquet needs. The scan and the observer run as side effects of it.
	// It is read from a column that follows the result's, so the statement binds only if their number is right.
	withMarker := fmt.Sprintf("SELECT *, {'sluice_marker': %d} FROM %s", marker, parenthesize(selectSQL))
	markerSQL := "struct_extract(" + positionName(len(fields)) + ", 'sluice_marker')"
	if scan != nil && len(scan.columns) > 0 {
		s.scanner.current = scan
		markerSQL = scan.callSQL(markerSQL, "0")
	}
	if s.options.Observer != nil {
		markerSQL = observed(markerSQL, types)
	}
	query := fmt.Sprintf("SELECT CAST(%s AS BIGINT) AS sluice_marker_%d, %s FROM %s",
		markerSQL, marker, strings.Join(selected, ", "), byPosition(withMarker, len(fields)+1))
	options := s.options.parquetOptions(len(fields))
	options += ", COMPRESSION uncompressed, FIELD_IDS {" + fieldIDs(fields) + "}"

	var files []tables.DataFile
	err := s.copyOut(ctx, query, options, func(stream io.Reader) (err error) {
		if files, err = draft.WriteParquet(ctx, stream, marker); err != nil {
			return fmt.Errorf("writing a data file: %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, s.blameWidth(ctx, err, selectSQL, len(fields))
	}
	return files, nil
}

// blameWidth replaces the failure of a write if its SELECT has another number of columns than its table.
func (s *Session) blameWidth(ctx context.Context, failure error, selectSQL string, width int) error {
	if errors.Is(failure, ErrRecognised) {
		return failure
	}
	if columns, err := s.describe(ctx, selectSQL); err == nil && len(columns) != width {
		return fmt.Errorf("the result has %d columns, but its table has %d", len(columns), width)
	}
	return failure
}

func fieldIDs(fields []iceberg.NestedField) string {
	entries := make([]string, len(fields))
	for i, field := range fields {
		id := fmt.Sprint(field.ID)
		if nested, ok := field.Type.(iceberg.NestedType); ok {
			id = "{__duckdb_field_id: " + id + ", " + fieldIDs(nested.Fields()) + "}"
		}
		entries[i] = sqltext.Name(field.Name) + ": " + id
	}
	return strings.Join(entries, ", ")
}
