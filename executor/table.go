package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// table is a version of a table as a run sees it: committed, or so far only planned or staged.
type table struct {
	catalog.Dataset
	// revision is that of the catalog's node that this version is, or is to replace.
	revision int64
	memory   tableMemory
}

// tableMemory is what the executor remembers of how a table was last written.
type tableMemory struct {
	// Fingerprint covers all that the last overwrite depended on.
	Fingerprint string `json:"fingerprint"`
	// Content names the rows by how they came about, so it stays the same when a step merely runs again.
	Content string `json:"content"`
	// Inputs covers the Content of all that was read last.
	Inputs string `json:"inputs"`
	// Files are the source files whose rows are in the table. Reading and SourceColumns are how they were read.
	Files         []loadedFile     `json:"files,omitempty"`
	Reading       string           `json:"reading,omitempty"`
	SourceColumns []catalog.Column `json:"source_columns,omitempty"`
	RowsRead      int64            `json:"rows_read,omitempty"`
	// Oldest is the first version that is still kept.
	Oldest int64 `json:"oldest"`
	// Obsolete files are removed after the commit, and again by the next run in case that one was killed.
	Obsolete []string `json:"obsolete,omitempty"`
}

func memoryKey(name string) catalog.Key { return catalog.Key{Kind: "table_memory", ID: name} }

func (t *table) exists() bool { return t.Version > 0 }

// readTables returns the current versions, all as of one moment. A table that does not exist has only its name.
func (p *Project) readTables(ctx context.Context, names ...string) ([]*table, error) {
	var keys []catalog.Key
	for _, name := range names {
		keys = append(keys, catalog.DatasetKey(name), memoryKey(name))
	}
	nodes, err := p.store.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	found := make([]*table, len(names))
	for i, name := range names {
		t := &table{revision: nodes[2*i].Revision}
		if t.Dataset, err = catalog.Decode[catalog.Dataset](nodes[2*i]); err != nil {
			return nil, err
		}
		if t.memory, err = catalog.Decode[tableMemory](nodes[2*i+1]); err != nil {
			return nil, err
		}
		t.Name, found[i] = name, t
	}
	return found, nil
}

// moved reports whether any of the tables has a newer version by now.
func (p *Project) moved(ctx context.Context, seen []*table) bool {
	for _, t := range seen {
		if nodes, err := p.store.Get(ctx, catalog.DatasetKey(t.Name)); err == nil && nodes[0].Revision != t.revision {
			return true
		}
	}
	return false
}

// noSuchTable explains a missing table, by the step that would write it or by the nearest name.
func (p *Project) noSuchTable(ctx context.Context, name string) error {
	var known []string
	for _, pipeline := range p.definition.Pipelines {
		for _, step := range pipeline.Steps {
			if step.To == name {
				return fault.New(fault.NotFound, "the table %s has not been written yet; `sluice run %s` writes it", name, pipeline.Name)
			}
			known = append(known, step.To)
		}
	}
	nodes, err := p.store.List(ctx, catalog.Range{Kind: catalog.KindDataset, Limit: 2000})
	if err != nil {
		return err
	}
	for _, n := range nodes {
		known = append(known, n.ID)
	}
	return fault.New(fault.NotFound, "there is no table %s%s", name, suggest.Hint(name, known))
}

// engineInputs locates the tables' files, once for each of their spellings.
func (p *Project) engineInputs(ctx context.Context, inputs []*table, spellings []string) ([]engine.Input, error) {
	var located []engine.Input
	for _, t := range inputs {
		store, err := p.storageFor(ctx, t.Sealed)
		if err != nil {
			return nil, err
		}
		files, err := tables.Files(ctx, store, t.MetadataLocation)
		if err != nil {
			return nil, fmt.Errorf("read the table %s: %w", t.Name, err)
		}
		for _, name := range spellingsOf(t, spellings) {
			located = append(located, engine.Input{Table: name, Columns: t.Columns, Store: store, Files: files})
		}
	}
	return located, nil
}

func anyProtected(inputs []*table) bool {
	return slices.ContainsFunc(inputs, func(t *table) bool { return t.Area != catalog.Open })
}

func relations(inputs []*table) map[string]catalog.Relation {
	byName := map[string]catalog.Relation{}
	for _, t := range inputs {
		byName[t.Name] = t.Relation
	}
	return byName
}
