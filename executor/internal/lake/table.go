package lake

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/provenance"
)

// Table is one version of a table, a sink or a source. It is committed, or so far only planned or staged.
type Table struct {
	catalog.Dataset
	Memory    Memory
	Revisions Revisions
	// Provenance is set only for a version that is not committed. The catalog has that of the others.
	Provenance provenance.Graph
}

// Revisions holds the revisions that a table's catalog nodes had when it was read. Commit compares them.
type Revisions struct {
	// Dataset rises with every change to the table. It is 0 if the catalog has no such dataset.
	Dataset int64
	// Shape rises with every change, except one that only adds rows under the same labels.
	Shape int64
	// Fence rises before stray files are removed from the table's folders.
	Fence int64
}

// KindMemory is the kind of the catalog nodes that hold each table's Memory.
const KindMemory = "table_memory"

// MemoryKey names the node that holds a table's Memory.
func MemoryKey(name string) catalog.Key { return catalog.Key{Kind: KindMemory, ID: name} }

func fenceKey(name string) catalog.Key { return catalog.Key{Kind: "fence", ID: name} }

func shapeKey(name string) catalog.Key { return catalog.Key{Kind: "table_shape", ID: name} }

// The reasons for which a table has been emptied, as Dataset.Emptied gives them.
const (
	EmptiedLoaded  = "loaded"
	EmptiedExpired = "expired"
)

// SaveStep is the name of the step that writes a saved query's result.
const SaveStep = "save"

// Exists reports whether the table has been written, and not dropped since.
func (t *Table) Exists() bool {
	return t.Version > 0 && t.Kind != catalog.Dropped
}

// IsSavedQuery reports whether the table holds a saved query's result.
func (t *Table) IsSavedQuery() bool {
	return t.Pipeline == "" && t.Step == SaveStep
}

// IsAllNull reports whether the table's counts show that a column is NULL in every row.
func (t *Table) IsAllNull(column string) bool {
	c, _ := t.Column(column)
	counts, counted := t.Counts[c.Name]
	return t.Rows == 0 || counted && counts.Nulls == t.Rows
}

// SinkPlaces names a sink together with where it has delivered, as far as that is known.
func (t *Table) SinkPlaces() string {
	if len(t.Places) == 0 {
		return t.Name
	}
	return t.Name + " at " + strings.Join(t.Places, " and ")
}

// Table returns a table's current version. If there is no such table, the result has only its name.
func (l *Lake) Table(ctx context.Context, name string) (*Table, error) {
	found, err := l.Tables(ctx, name)
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// Tables is like Table for several names. All the versions are from the same moment.
func (l *Lake) Tables(ctx context.Context, names ...string) ([]*Table, error) {
	const nodesPerTable = 4
	var keys []catalog.Key
	for _, name := range names {
		keys = append(keys, catalog.DatasetKey(name), MemoryKey(name), shapeKey(name), fenceKey(name))
	}
	nodes, err := l.Catalog.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	found := make([]*Table, len(names))
	for i, name := range names {
		own := nodes[i*nodesPerTable:]
		dataset, memory, shape, fence := own[0], own[1], own[2], own[3]
		t := &Table{Revisions: Revisions{Dataset: dataset.Revision, Shape: shape.Revision, Fence: fence.Revision}}
		if t.Dataset, err = catalog.Decode[catalog.Dataset](dataset); err != nil {
			return nil, err
		}
		if t.Memory, err = catalog.Decode[Memory](memory); err != nil {
			return nil, err
		}
		t.Name = name
		found[i] = t
	}
	return found, nil
}

// EachTable visits the current version of every table, in the order of their names.
func (l *Lake) EachTable(ctx context.Context, visit func(*Table) error) error {
	page := catalog.Range{Kind: KindMemory, Limit: 500, KeysOnly: true}
	for {
		nodes, err := l.Catalog.List(ctx, page)
		if err != nil || len(nodes) == 0 {
			return err
		}
		names := make([]string, len(nodes))
		for i, n := range nodes {
			names[i] = n.ID
		}
		found, err := l.Tables(ctx, names...)
		if err != nil {
			return err
		}
		for _, t := range found {
			if err := visit(t); err != nil {
				return err
			}
		}
		page.After = names[len(names)-1]
	}
}

// LeftOpen returns the tables that still lie in the open area of a zone that is declared protected.
func (l *Lake) LeftOpen(ctx context.Context, zones []catalog.Zone) (open []catalog.Dataset, err error) {
	for _, zone := range zones {
		if !zone.Protected {
			continue
		}
		ofZone := catalog.Range{Kind: catalog.KindDataset, Prefix: zone.Name + "."}
		tables, err := catalog.ReadAll[catalog.Dataset](ctx, l.Catalog, ofZone)
		if err != nil {
			return nil, err
		}
		hasNothingOpen := func(d catalog.Dataset) bool { return d.Area != catalog.Open || d.Kind == catalog.Dropped }
		open = append(open, slices.DeleteFunc(tables, hasNothingOpen)...)
	}
	return open, nil
}

// Versions returns the versions that a table keeps, the oldest first.
func (l *Lake) Versions(ctx context.Context, name string) ([]catalog.Dataset, error) {
	return catalog.ReadAll[catalog.Dataset](
		ctx,
		l.Catalog,
		catalog.Range{Kind: catalog.KindVersion, Prefix: name + "@"},
	)
}

// Feeds returns the lineage edges from a dataset to the datasets that are made directly from it.
func (l *Lake) Feeds(ctx context.Context, name string) ([]catalog.Edge, error) {
	return l.Catalog.Walk(ctx, catalog.Walk{
		Start: []catalog.Key{catalog.DatasetKey(name)},
		Kinds: []string{catalog.EdgeFeeds},
		Depth: 1,
	})
}

// Owner says which pipeline writes a table, for the pipelines that were stored over the API.
type Owner struct {
	Pipeline string `json:"pipeline"`
}

// OwnerKey names the node that holds a table's Owner.
func OwnerKey(table string) catalog.Key { return catalog.Key{Kind: "written_by", ID: table} }
