package engine

import (
	"context"
	"io"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// WithSession runs do in a new session, and closes that.
func WithSession(ctx context.Context, o Options, do func(*Session) error) error {
	session, err := Open(ctx, o)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	return do(session)
}

// ExecAll runs statements in their order, up to the first that fails.
func ExecAll(ctx context.Context, querier Querier, statements []string) error {
	for _, statement := range statements {
		if err := querier.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// EachRow is Query for a caller that knows the columns.
func (s *Session) EachRow(ctx context.Context, selectSQL string, row func([]any) error) error {
	return s.Query(ctx, selectSQL, func([]catalog.Column) error { return nil }, row)
}

// ExportTo writes the result of a SELECT as one Parquet file.
func (s *Session) ExportTo(ctx context.Context, selectSQL string, to io.Writer) error {
	return s.Export(ctx, selectSQL, func(content io.Reader) error {
		_, err := io.Copy(to, content)
		return err
	})
}

// ParquetInput makes an input of a Parquet file that is in memory.
func ParquetInput(ctx context.Context, name string, columns []catalog.Column, content []byte) (Input, error) {
	input := Input{
		Table:   name,
		Columns: columns,
		Store:   storage.Memory(),
		Files:   []tables.DataFile{{Location: name, Size: int64(len(content))}},
	}
	return input, storage.WriteFile(ctx, input.Store, name, content)
}
