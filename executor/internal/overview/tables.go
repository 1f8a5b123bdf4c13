package overview

import (
	"context"
	"path"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/contract"
)

// Tables describes the files of the lake's tables.
type Tables struct {
	Lake   *lake.Lake
	Reader *query.Reader
}

// Locate turns a location that the catalog has recorded into where the file is now.
func (t Tables) Locate(location string) string {
	return t.Lake.Files.Locate(location)
}

// Missing returns the error for a table that does not exist.
func (t Tables) Missing(ctx context.Context, table string) error {
	return t.Reader.MissingTable(ctx, table)
}

// Digest returns a keyed digest, which hides even a value that is easy to guess.
func (t Tables) Digest(ctx context.Context, text string) (string, error) {
	return t.Lake.Keys.Digest(ctx, text)
}

// Ranges returns the least and greatest value of an open table's columns, as far as its files state them.
func (t Tables) Ranges(ctx context.Context, d catalog.Dataset) (map[string][2]string, error) {
	if d.View != "" {
		return nil, nil
	}
	return tables.Ranges(ctx, t.Lake.Files, d.MetadataLocation)
}

// IsLimited reports whether a table needs clearance even if it is open. So does a view whose tables cannot be looked
// up, as when they have become protected since its step ran.
func (t Tables) IsLimited(ctx context.Context, d catalog.Dataset) bool {
	if d.View == "" {
		return t.Reader.Guard.IsLimited(d.Name)
	}
	inputs, err := t.Reader.Inputs(ctx, []string{d.Name}, nil)
	return err != nil || t.Reader.IsLimited(inputs[0])
}

// Files lists a table's data files by name, with their sizes.
func (t Tables) Files(ctx context.Context, d catalog.Dataset) ([]contract.File, error) {
	whole, err := t.Lake.EngineInput(ctx, d)
	if err != nil {
		return nil, err
	}
	files := make([]contract.File, len(whole.Files))
	for i, f := range whole.Files {
		files[i] = contract.File{Name: path.Base(f.Location), Rows: f.Rows, Bytes: f.Size}
	}
	return files, nil
}

// Metadata returns an open table's Iceberg metadata.
func (t Tables) Metadata(ctx context.Context, d catalog.Dataset) ([]byte, error) {
	return storage.ReadFile(ctx, t.Lake.Files, d.MetadataLocation)
}
