package executor

import (
	"context"
	"path"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/overview/architecture"
	"github.com/sluice-data/sluice/internal/contract"
)

// lakeView is the project as its service sees it. The service asks the gate first.
type lakeView struct{ *Project }

func (l lakeView) Locate(location string) string { return l.lake.Locate(location) }

func (l lakeView) Missing(ctx context.Context, table string) error { return l.noSuchTable(ctx, table) }

func (l lakeView) Digest(ctx context.Context, text string) (string, error) {
	keys, err := l.keyring(ctx)
	if err != nil {
		return "", err
	}
	return keys.Digest("row", text), nil
}

func (l lakeView) Ranges(ctx context.Context, d catalog.Dataset) (map[string][2]string, error) {
	if d.View != "" {
		return nil, nil
	}
	return tables.Ranges(ctx, l.lake, d.MetadataLocation)
}

func (l lakeView) Files(ctx context.Context, d catalog.Dataset) ([]contract.File, error) {
	whole, err := l.filesAs(ctx, d)
	files := whole.Files
	found := make([]contract.File, len(files))
	for i, f := range files {
		found[i] = contract.File{Name: path.Base(f.Location), Rows: f.Rows, Bytes: f.Size}
	}
	return found, err
}

func (l lakeView) Metadata(ctx context.Context, d catalog.Dataset) ([]byte, error) {
	return storage.ReadFile(ctx, l.lake, d.MetadataLocation)
}

func (l lakeView) Aspects(ctx context.Context) ([]contract.Aspect, error) {
	return architecture.Report(ctx, l.definition, l.store, l.inNeo4j)
}
