package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/explain"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/policy"
)

// Rename carries out a table's `renamed_from`. In one commit, the former table gets the new name, with all its versions
// and metadata. It reports whether there was anything to move.
func (l *Lifecycle) Rename(ctx context.Context, gate *lake.Gate, who policy.Principal, name string) (bool, error) {
	var isRenamed bool
	err := l.Lake.Retry(ctx, func() ([]*lake.Table, error) {
		former, target, err := l.dueRename(ctx, name)
		isRenamed = former != nil
		if err != nil || !isRenamed {
			return nil, err
		}
		return []*lake.Table{former, target}, l.rename(ctx, gate, who, former, target)
	})
	return isRenamed, err
}

// AsRenamed returns a table as Rename would make it, for a check or a dry run. It is nil if there is nothing to move.
func (l *Lifecycle) AsRenamed(ctx context.Context, name string) (*lake.Table, error) {
	former, _, err := l.dueRename(ctx, name)
	if err != nil || former == nil {
		return nil, err
	}
	history, err := provenance.Read(ctx, l.Lake.Catalog, former.Name)
	renamed := former.Renamed(name)
	renamed.Provenance = history.Latest().Renamed(former.Name, name)
	return renamed, err
}

// dueRename returns a table's former self and the table, or nil if the former one does not exist.
func (l *Lifecycle) dueRename(ctx context.Context, name string) (former, target *lake.Table, err error) {
	tables, err := l.Lake.Tables(ctx, l.Definition.Tables[name].RenamedFrom, name)
	if err != nil || !tables[0].Exists() {
		return nil, nil, err
	}
	former, target = tables[0], tables[1]
	if target.Exists() {
		return nil, nil, fault.Invalidf("both tables exist; drop %s to have %s take its place, or drop %[2]s",
			target.Name, former.Name)
	}
	owner, revision, err := catalog.Read[lake.Owner](ctx, l.Lake.Catalog, lake.OwnerKey(former.Name))
	if err != nil {
		return nil, nil, err
	}
	if revision > 0 {
		return nil, nil, fault.Invalidf("the pipeline %s still writes %s; change that first",
			owner.Pipeline, former.Name)
	}
	return former, target, l.checkTombstonesOutlast(ctx, former)
}

// checkTombstonesOutlast refuses to rename a table if retained rows are hidden by the values of a column that it has
// computed. Such a tombstone is made with the column's name, and cannot be made again without the erased value.
func (l *Lifecycle) checkTombstonesOutlast(ctx context.Context, former *lake.Table) error {
	erasures, err := l.Lake.Erasures(ctx)
	if err != nil {
		return err
	}
	hasTombstones := map[string]bool{}
	for _, e := range erasures {
		for domain := range e.Tombstones {
			origin := strings.ToLower(erasure.ValueOrigin(domain))
			hasTombstones[origin] = strings.HasPrefix(origin, former.Name+".")
		}
	}
	hasErasedValues := func(c catalog.Column) bool { return hasTombstones[strings.ToLower(c.Origin)] }
	return l.Lake.EachTable(ctx, func(t *lake.Table) error {
		retains := l.Definition.OnErase(t.Name, t.Memory.Source).Action == definition.Retain
		if retains && slices.ContainsFunc(t.Columns, hasErasedValues) {
			return fault.Invalidf("%s retains rows of erased people, which are known by a column of %s; keep that name",
				t.Name, former.Name)
		}
		return nil
	})
}

func (l *Lifecycle) rename(
	ctx context.Context, gate *lake.Gate, who policy.Principal, former, target *lake.Table,
) error {
	input := policyInput("rename_table", who, former)
	input.Operation = "to " + target.Name
	ofFormer, err := gate.Approve(ctx, input)
	if err != nil {
		return err
	}
	input.Object = target.Name
	input.Operation = "from " + former.Name
	ofTarget, err := gate.Approve(ctx, input)
	if err != nil {
		return err
	}
	var tx lake.Transaction
	m := move{lake: l.Lake, change: &tx.Change, former: former, name: target.Name}
	if err := l.moveMarks(ctx, m); err != nil {
		return err
	}
	for _, add := range []func(context.Context) error{m.metadata, m.provenance, m.lineage} {
		if err := add(ctx); err != nil {
			return err
		}
	}
	if err := l.Lake.AddRename(ctx, &tx, former, target, ofFormer, ofTarget); err != nil {
		return err
	}
	return l.Lake.Commit(ctx, gate, tx)
}

// move adds to a change what the catalog must say once a table has another name.
type move struct {
	lake   *lake.Lake
	change *catalog.Change
	former *lake.Table
	name   string
}

// moveMarks moves the labels that stewards have given to the table's columns.
func (l *Lifecycle) moveMarks(ctx context.Context, m move) error {
	directives, err := l.settledDirectives(ctx)
	if err != nil {
		return err
	}
	directives.RenameTable(m.former.Name, m.name)
	directives.Put(m.change)
	return nil
}

func (m move) metadata(ctx context.Context) error {
	return metadata.Move(ctx, m.lake.Catalog, m.change, m.former.Relation, m.name)
}

// provenance renames the table in what every table is made from, so that its tags and purposes go on reaching those.
func (m move) provenance(ctx context.Context) error {
	nodes, err := m.lake.Catalog.List(ctx, catalog.Range{Kind: provenance.Kind})
	if err != nil {
		return err
	}
	for _, n := range nodes {
		history, err := catalog.Decode[provenance.History](n)
		if err != nil {
			return err
		}
		renamed, isAffected := history.Renamed(m.former.Name, m.name)
		switch {
		case n.ID == m.former.Name:
			m.change.PutJSON(provenance.Key(m.name), renamed)
		case isAffected && n.ID != m.name:
			m.change.Expect(n.Key, n.Revision)
			m.change.PutJSON(n.Key, renamed)
		}
	}
	return nil
}

// lineage ends the edges of the former name, and gives the new name the same ones. Past lineage keeps the former.
func (m move) lineage(ctx context.Context) error {
	feeds, err := m.lake.Feeds(ctx, m.former.Name)
	if err != nil {
		return err
	}
	names := []string{m.former.Name}
	for _, e := range feeds {
		names = append(names, e.To.ID)
	}
	slices.Sort(names)
	targets, err := m.lake.Tables(ctx, slices.Compact(names)...)
	if err != nil {
		return err
	}
	byOwner := map[string][]catalog.Edge{}
	for _, t := range targets {
		edges, err := explain.OwnEdgesInto(ctx, m.lake.Catalog, t.Relation)
		if err != nil {
			return err
		}
		for _, e := range edges {
			owner := e.Owner
			if t.Name == m.former.Name {
				byOwner[owner] = nil
				owner = strings.Replace(owner, " "+m.former.Name, " "+m.name, 1)
			}
			renamed := catalog.Edge{Kind: e.Kind, From: m.key(e.From), To: m.key(e.To), Note: e.Note}
			byOwner[owner] = append(byOwner[owner], renamed)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		m.change.Link = append(m.change.Link, catalog.EdgeSet{Owner: owner, Edges: byOwner[owner], Replace: true})
	}
	return nil
}

// key returns the node that takes the place of one. A column that the table has lost stays with its former name.
func (m move) key(node catalog.Key) catalog.Key {
	if node == catalog.DatasetKey(m.former.Name) {
		return catalog.DatasetKey(m.name)
	}
	for _, c := range m.former.Columns {
		if node == catalog.ColumnKey(m.former.Name, c.Name) {
			return catalog.ColumnKey(m.name, c.Name)
		}
	}
	return node
}
