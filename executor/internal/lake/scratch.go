package lake

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// OpenScratch opens an empty lake in a temporary folder, in which a project's steps can be planned. It touches
// neither the project's catalog nor its storage, and Close removes it.
func OpenScratch(ctx context.Context, dir string, declared *definition.Project) (*Lake, error) {
	temporary, err := os.MkdirTemp("", "sluice-scratch-")
	if err != nil {
		return nil, err
	}
	files, err := storage.Local(filepath.Join(temporary, "lake"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(temporary))
	}
	store, err := sqlite.Open(ctx, filepath.Join(temporary, "catalog.db"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(temporary))
	}
	l := &Lake{
		Dir:     dir,
		Objects: &objects.Client{Endpoint: declared.Storage.Endpoint, Region: declared.Storage.Region},
		Layout:  declared.Storage.Layout,
	}
	l.use(files, scratchCatalog{Store: store, folder: temporary})
	return l, nil
}

// scratchCatalog removes its folder when it is closed.
type scratchCatalog struct {
	catalog.Store
	folder string
}

func (c scratchCatalog) Close() error {
	return errors.Join(c.Store.Close(), os.RemoveAll(c.folder))
}
