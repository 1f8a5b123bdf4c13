package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/neo4j"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/transfer"
)

const stateFolder = ".sluice"

// state is the catalog, the files and the keys, which outlast changes to the definition.
type state struct {
	dir         string
	queryMemory int64
	inNeo4j     bool
	store       catalog.Store
	trail       *audit.Trail
	lake        storage.Store
	// objects reaches S3, for the lake as for sources and sinks.
	objects      *objects.Client
	layout       storage.Layout
	lakeRevision int64

	keyLock sync.Mutex
	keys    *seal.Keyring

	erasedLock sync.Mutex
	erased     tombstoneSet

	// published holds, by table, the revision that this process has last put into a Delta log.
	published sync.Map

	// delivering keeps one process from sending an event twice.
	delivering sync.Mutex
	// sending lines up the writers of buffers, which would otherwise conflict.
	sending sync.Mutex
}

func openState(ctx context.Context, o Options, declared *definition.Project) (_ *state, err error) {
	folder := filepath.Join(o.Dir, stateFolder)
	if err := makeStateFolder(folder); err != nil {
		return nil, err
	}
	address := cmp.Or(os.Getenv("SLUICE_CATALOG"), declared.Catalog, "sqlite")
	s := &state{dir: o.Dir, queryMemory: o.QueryMemory, inNeo4j: address != "sqlite"}
	s.objects, s.layout = &objects.Client{
		Endpoint: declared.Storage.Endpoint,
		Region:   declared.Storage.Region,
	}, declared.Storage.Layout
	if s.onS3() {
		s.lake = storage.S3(s.objects, s.layout)
	} else if s.lake, err = storage.Local(filepath.Join(folder, "lake")); err != nil {
		return nil, err
	}
	if s.lake = storage.Deferring(s.lake); s.inNeo4j {
		s.store, err = neo4j.Open(
			ctx,
			address,
			cmp.Or(os.Getenv("SLUICE_NEO4J_USER"), "neo4j"),
			os.Getenv("SLUICE_NEO4J_PASSWORD"),
		)
	} else {
		s.store, err = sqlite.Open(ctx, filepath.Join(folder, "catalog.db"))
	}
	if err != nil {
		return nil, err
	}
	if !o.Importing {
		if err := s.checkCatalog(ctx); err != nil {
			return nil, errors.Join(err, s.store.Close())
		}
	}
	s.store = search.Indexed(s.store)
	s.trail = audit.New(s.store)
	return s, nil
}

func (s *state) onS3() bool { return s.layout.Open.Root != "" }

// checkCatalog refuses a catalog that does not know the lake, under which all its files would seem to be orphans.
func (s *state) checkCatalog(ctx context.Context) error {
	// Listed first: a run records its rules before it writes a file.
	areas, _ := os.ReadDir(filepath.Join(s.dir, stateFolder, "lake"))
	_, revision, err := catalog.Read[storedRules](ctx, s.store, rulesKey)
	if err == nil {
		err = transfer.Unfinished(ctx, s.store)
	}
	if err == nil && revision == 0 && len(areas) > 0 {
		return fault.Invalidf(
			"the lake in %s has files, and this catalog knows none of them; point `catalog` back at the one that does, "+
				"and move that with `sluice catalog export` and `import`, or restore it from a backup",
			filepath.Join(s.dir, stateFolder, "lake"),
		)
	}
	if err != nil {
		return err
	}
	return s.claimLake(ctx)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func makeStateFolder(path string) error {
	if exists(path) {
		return nil
	}
	err := os.MkdirAll(path, 0o755)
	if err == nil {
		err = os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o644)
	}
	if err == nil {
		err = storage.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("create the project's state folder: %w", err)
	}
	return nil
}
