package tables

import (
	"context"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// maxCachedFiles bounds a cache to some tens of megabytes.
const maxCachedFiles = 20_000

// FileCache remembers the data files of the version of each table that was read last. Reading a version's manifests
// takes as long as a small query, and they never change. The zero value is empty, and safe for concurrent use.
type FileCache struct {
	lock    sync.Mutex
	byTable map[string]listing
	files   int
}

// Files is like the function of that name. A nil cache remembers nothing.
func (c *FileCache) Files(
	ctx context.Context, store storage.Store, table, metadataLocation string, conditions ...Condition,
) ([]DataFile, error) {
	if c == nil {
		return Files(ctx, store, metadataLocation, conditions...)
	}
	c.lock.Lock()
	known := c.byTable[table]
	c.lock.Unlock()
	if known.metadataLocation != metadataLocation {
		var err error
		if known, err = readListing(ctx, store, metadataLocation); err != nil {
			return nil, err
		}
		c.remember(table, known)
	}
	return pruneFiles(slices.Clone(known.files), known.schema, conditions), nil
}

func (c *FileCache) remember(table string, l listing) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.files += len(l.files) - len(c.byTable[table].files)
	if c.byTable == nil || c.files > maxCachedFiles {
		c.byTable = map[string]listing{}
		c.files = len(l.files)
	}
	c.byTable[table] = l
}
