package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/neo4j"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/transfer"
)

// StateFolder is the folder, inside a project's, that has its local catalog and files.
const StateFolder = ".sluice"

// Lake is an open lake. It outlasts changes to the project's definition and policy, and is safe for concurrent use.
type Lake struct {
	// Dir is the project's folder.
	Dir     string
	Catalog catalog.Store
	// InNeo4j is set if the catalog is on a Neo4j server, which other Sluice servers may share.
	InNeo4j bool
	Trail   *audit.Trail
	Keys    *Keys
	// Files has the tables' files as they are stored. Use StoreFor to read or write sealed ones.
	Files storage.Store
	// Objects reaches S3, for the lake as well as for sources and sinks. Layout says where on S3 the lake is.
	Objects *objects.Client
	Layout  storage.Layout

	// storageRevision is the revision of the catalog's record of the storage, as this process has checked it.
	storageRevision int64
	erasures        erasureCache
	// published maps each table to the revision that this process has last written to its Delta log.
	published sync.Map
	// buffering lines up this process's writers of message buffers, which would otherwise conflict.
	buffering sync.Mutex
}

// Open opens the catalog and the storage that a definition names, and checks that they belong together.
// An import or a restore skips that check, since it starts from an empty or half-filled catalog.
func Open(ctx context.Context, dir string, declared *definition.Project, importing bool) (*Lake, error) {
	if err := makeStateFolder(filepath.Join(dir, StateFolder)); err != nil {
		return nil, err
	}
	address := cmp.Or(os.Getenv("SLUICE_CATALOG"), declared.Catalog, "sqlite")
	l := &Lake{
		Dir:     dir,
		InNeo4j: address != "sqlite",
		Objects: &objects.Client{Endpoint: declared.Storage.Endpoint, Region: declared.Storage.Region},
		Layout:  declared.Storage.Layout,
	}
	files, err := l.openFiles()
	if err != nil {
		return nil, err
	}
	store, err := l.openCatalog(ctx, address)
	if err != nil {
		return nil, err
	}
	l.use(files, search.Indexed(store))
	if importing {
		return l, nil
	}
	if err := l.checkCatalog(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close closes the catalog.
func (l *Lake) Close() error {
	return l.Catalog.Close()
}

// WithStores returns the same lake, reached through other stores. Tests use it to inject faults.
func (l *Lake) WithStores(files storage.Store, store catalog.Store) *Lake {
	other := &Lake{
		Dir:             l.Dir,
		InNeo4j:         l.InNeo4j,
		Objects:         l.Objects,
		Layout:          l.Layout,
		storageRevision: l.storageRevision,
	}
	other.use(files, store)
	return other
}

func (l *Lake) use(files storage.Store, store catalog.Store) {
	l.Files = storage.Deferring(files)
	l.Catalog = store
	l.Trail = audit.New(store)
	l.Trail.Files = auditFiles{l}
	l.Keys = &Keys{lake: l}
}

func (l *Lake) openFiles() (storage.Store, error) {
	if l.OnS3() {
		return storage.S3(l.Objects, l.Layout), nil
	}
	return storage.Local(l.localRoot())
}

func (l *Lake) openCatalog(ctx context.Context, address string) (catalog.Store, error) {
	if !l.InNeo4j {
		return sqlite.Open(ctx, filepath.Join(l.StateDir(), "catalog.db"))
	}
	username := cmp.Or(os.Getenv("SLUICE_NEO4J_USER"), "neo4j")
	return neo4j.Open(ctx, address, username, os.Getenv("SLUICE_NEO4J_PASSWORD"))
}

// checkCatalog refuses a catalog that does not know the lake, since all the lake's files would look like orphans to it.
func (l *Lake) checkCatalog(ctx context.Context) error {
	// The files are listed before the rules are read, because a run records its rules before it writes a file.
	hasTables := l.hasLocalTables()
	hasRun, err := l.HasRun(ctx)
	if err != nil {
		return err
	}
	if err := transfer.Unfinished(ctx, l.Catalog); err != nil {
		return err
	}
	if !hasRun && hasTables {
		return fault.Invalidf("the lake in %s has files, and this catalog knows none of them; "+
			"point `catalog` back at the one that does, "+
			"and move that with `sluice catalog export` and `import`, or restore it from a backup", l.localRoot())
	}
	return l.claimStorage(ctx)
}

// OnS3 reports whether the tables' files are on S3, and not in the state folder.
func (l *Lake) OnS3() bool {
	return l.Layout.Open.Root != ""
}

// StateDir returns the path of the project's state folder.
func (l *Lake) StateDir() string {
	return filepath.Join(l.Dir, StateFolder)
}

func (l *Lake) localRoot() string {
	return filepath.Join(l.StateDir(), "lake")
}

// InStateDir reports whether a path lies inside the state folder.
func (l *Lake) InStateDir(path string) bool {
	absolute, _ := filepath.Abs(path)
	return strings.HasPrefix(absolute, l.StateDir()+string(filepath.Separator))
}

// Resolve makes a path from the definition absolute. It leaves an S3 location as it is.
func (l *Lake) Resolve(path string) string {
	if filepath.IsAbs(path) || objects.Is(path) {
		return path
	}
	return filepath.Join(l.Dir, path)
}

// PathExists reports whether a local path is taken. In doubt, it is.
func PathExists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func makeStateFolder(path string) error {
	if PathExists(path) {
		return nil
	}
	const failed = "create the project's state folder: %w"
	if err := os.MkdirAll(path, 0o755); err != nil {
		return fmt.Errorf(failed, err)
	}
	if err := os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o644); err != nil {
		return fmt.Errorf(failed, err)
	}
	if err := storage.SyncDir(filepath.Dir(path)); err != nil {
		return fmt.Errorf(failed, err)
	}
	return nil
}
