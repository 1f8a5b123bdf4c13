package lake

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// StoreFor returns the store through which a table's files are read and written.
func (l *Lake) StoreFor(ctx context.Context, sealed bool) (storage.Store, error) {
	if !sealed {
		return l.Files, nil
	}
	keyring, err := l.Keys.Keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keyring.Seal(l.Files), nil
}

// EngineInput returns a version's data files as an input for the engine, under the table's name.
// It leaves out the files in which no row can meet the conditions.
func (l *Lake) EngineInput(
	ctx context.Context,
	d catalog.Dataset,
	conditions ...tables.Condition,
) (engine.Input, error) {
	return l.CachedEngineInput(ctx, nil, d, conditions...)
}

// CachedEngineInput is like EngineInput, but reads no metadata that the cache has.
func (l *Lake) CachedEngineInput(
	ctx context.Context, cache *tables.FileCache, d catalog.Dataset, conditions ...tables.Condition,
) (engine.Input, error) {
	store, err := l.StoreFor(ctx, d.Sealed)
	if err != nil {
		return engine.Input{}, err
	}
	input := engine.Input{Table: d.Name, Columns: d.Columns, Evolved: d.Evolved, Store: store, Conditions: conditions}
	if d.MetadataLocation == "" {
		return input, nil
	}
	if input.Files, err = cache.Files(ctx, store, d.Name, d.MetadataLocation, conditions...); err != nil {
		return engine.Input{}, fmt.Errorf("read the table %s: %w", d.Name, err)
	}
	return input, nil
}

// FilesOf returns the location of every file that some versions need, their metadata included.
func (l *Lake) FilesOf(ctx context.Context, versions []catalog.Dataset) (map[string]bool, error) {
	metadataBySealing := map[bool][]string{}
	for _, v := range slices.Backward(versions) {
		if v.View == "" && v.MetadataLocation != "" {
			metadataBySealing[v.Sealed] = append(metadataBySealing[v.Sealed], v.MetadataLocation)
		}
	}
	found := map[string]bool{}
	for sealed, newestFirst := range metadataBySealing {
		store, err := l.StoreFor(ctx, sealed)
		if err != nil {
			return nil, err
		}
		files, err := tables.AllFiles(ctx, store, newestFirst...)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found[file] = true
		}
	}
	return found, nil
}

// OwnFiles returns the location of every file that it takes to read one version.
func (l *Lake) OwnFiles(ctx context.Context, v catalog.Dataset) (map[string]bool, error) {
	if v.MetadataLocation == "" {
		return nil, nil
	}
	store, err := l.StoreFor(ctx, v.Sealed)
	if err != nil {
		return nil, err
	}
	return tables.OwnFiles(ctx, store, v.MetadataLocation)
}
