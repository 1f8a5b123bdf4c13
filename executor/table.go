package executor

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// table is a version of a table as a run sees it: committed, or so far only planned or staged.
type table struct {
	catalog.Dataset
	// revision is that of the catalog's node that this version is, or is to replace.
	revision int64
	// fence is the revision of a node that is raised before stray files are removed from the table's folders.
	fence int64
	// shape is the revision of a node that every change raises, but for one that only adds rows under the same labels.
	shape  int64
	memory tableMemory
	// alias is the name that a statement has for an old version. beneath holds what a view reads.
	alias   string
	beneath []*table
	// increment is set for an input that is streamed, and standsIn for a feedback input that is not written yet.
	increment *increment
	standsIn  bool
}

// key is the table's name in a statement and in its analysis.
func (t *table) key() string { return cmp.Or(t.alias, t.Name) }

func fenceKey(name string) catalog.Key { return catalog.Key{Kind: "fence", ID: name} }

func shapeKey(name string) catalog.Key { return catalog.Key{Kind: "table_shape", ID: name} }

func (t *table) exists() bool { return t.Version > 0 }

// readTables returns the current versions, all as of one moment. A table that does not exist has only its name.
func (p *Project) readTables(ctx context.Context, names ...string) ([]*table, error) {
	var keys []catalog.Key
	for _, name := range names {
		keys = append(keys, catalog.DatasetKey(name), memoryKey(name), fenceKey(name), shapeKey(name))
	}
	nodes, err := p.store.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	found := make([]*table, len(names))
	for i, name := range names {
		t := &table{revision: nodes[4*i].Revision, fence: nodes[4*i+2].Revision, shape: nodes[4*i+3].Revision}
		if t.Dataset, err = catalog.Decode[catalog.Dataset](nodes[4*i]); err != nil {
			return nil, err
		}
		if t.memory, err = catalog.Decode[tableMemory](nodes[4*i+1]); err != nil {
			return nil, err
		}
		t.Name, found[i] = name, t
	}
	return found, nil
}

// eachTable visits the current version of every table, in the order of their names.
func (p *Project) eachTable(ctx context.Context, visit func(*table) error) error {
	for after := ""; ; {
		nodes, err := p.store.List(
			ctx,
			catalog.Range{Kind: memoryKey("").Kind, After: after, Limit: 500, KeysOnly: true},
		)
		if err != nil || len(nodes) == 0 {
			return err
		}
		names := make([]string, len(nodes))
		for i, n := range nodes {
			names[i], after = n.ID, n.ID
		}
		page, err := p.readTables(ctx, names...)
		for i := 0; i < len(page) && err == nil; i++ {
			err = visit(page[i])
		}
		if err != nil {
			return err
		}
	}
}

// moved reports whether any of the tables has a newer version by now.
func (p *Project) moved(ctx context.Context, seen []*table) bool {
	for _, t := range withBeneath(seen) {
		if nodes, err := p.store.Get(
			ctx,
			catalog.DatasetKey(t.Name),
			fenceKey(t.Name),
		); err == nil &&
			(nodes[0].Revision != t.revision || nodes[1].Revision != t.fence) {
			return true
		}
	}
	return false
}

// noSuchTable explains a missing table, by the step that would write it or by the nearest name.
func (p *Project) noSuchTable(ctx context.Context, name string) error {
	var known []string
	for _, step := range p.definition.Steps() {
		if step.To == name {
			return fault.New(
				fault.NotFound,
				"the table %s has not been written yet; `sluice run %s` writes it",
				name,
				step.Pipeline,
			)
		}
		known = append(known, step.To)
	}
	nodes, err := p.store.List(
		ctx,
		catalog.Range{Kind: catalog.KindDataset, After: "[\U0010FFFF", Limit: 2000, KeysOnly: true},
	)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		known = append(known, n.ID)
	}
	return fault.New(fault.NotFound, "there is no table %s%s", name, suggest.Hint(name, known))
}

func anyProtected(inputs []*table) bool {
	return slices.ContainsFunc(
		withBeneath(inputs),
		func(t *table) bool { return t.Area != catalog.Open || len(t.Closed) > 0 },
	)
}

func relations(inputs []*table) map[string]catalog.Relation {
	byName := map[string]catalog.Relation{}
	for _, t := range inputs {
		byName[t.key()] = t.Relation
	}
	return byName
}

// asInputs describes tables to the gate.
func (p *Project) asInputs(tables []*table, feedback []string) []policy.Table {
	inputs := make([]policy.Table, len(tables))
	for i, t := range tables {
		inputs[i] = p.guard.Input(t.Dataset)
		inputs[i].Feedback = slices.Contains(feedback, t.Name)
	}
	return inputs
}

// noteReads records who reads which columns of the inputs.
func noteReads(change *catalog.Change, inputs []*table, a lineage.Analysis, read access.Read) {
	used := usedColumns(a)
	for _, t := range inputs {
		read.Version = t.Version
		read.Columns = slices.DeleteFunc(
			t.ColumnNames(),
			func(name string) bool { return !used[lineage.Ref{Table: t.key(), Column: name}] },
		)
		access.NoteRead(change, t.Name, read)
	}
}

func usedColumns(a lineage.Analysis) map[lineage.Ref]bool {
	used := map[lineage.Ref]bool{}
	for _, out := range a.Outputs {
		for _, ref := range slices.Concat(out.Direct, out.Counted) {
			used[ref] = true
		}
	}
	for _, use := range a.Uses {
		used[use.Ref] = true
	}
	return used
}
