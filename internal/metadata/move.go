package metadata

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// itemSuffixLength is the length of what NewID adds to the prefix of its target: a time and some random letters.
const itemSuffixLength = 14 + 6

// Move has a change attach all items of a table, its columns and its rows to the table's new name. Those of its data
// files, and of columns that it has lost, stay with the former name.
func Move(
	ctx context.Context,
	store catalog.Store,
	change *catalog.Change,
	former catalog.Relation,
	name string,
) error {
	// An About that is changed meanwhile would otherwise be left behind, and a tag with it.
	_, revision, err := catalog.Read[struct{}](ctx, store, revisionKey(former.Name))
	if err != nil {
		return err
	}
	change.Expect(revisionKey(former.Name), revision)
	abouts, err := catalog.ReadAll[Item](ctx, store, AboutRange(former.Name))
	if err != nil {
		return err
	}
	others, err := itemsOfParts(ctx, store, former.Name)
	if err != nil {
		return err
	}
	for _, item := range slices.Concat(abouts, others) {
		_, hasColumn := former.Column(item.Target.Column)
		if item.Target.Granularity == File || item.Target.Granularity == Column && !hasColumn {
			continue
		}
		if err := moveItem(change, item, former, name); err != nil {
			return err
		}
	}
	return nil
}

func moveItem(change *catalog.Change, item Item, former catalog.Relation, name string) error {
	moved := item
	moved.Target.Dataset = name
	if c, found := former.Column(item.Target.Column); found {
		moved.Target.Column = c.Name // as the column's node spells it now
	}
	if item.Context != ContextAbout {
		moved.ID = ItemRange(moved.Target, false).Prefix + item.ID[len(item.ID)-itemSuffixLength:]
		deleteItem(change, item)
		Put(change, moved, nil)
		return nil
	}
	about, err := item.About()
	if err != nil {
		return err
	}
	moved.ID = AboutID(moved.Target)
	Put(change, moved, about.Terms)
	// The former About stays for past lineage, and is no longer among what a term is linked to.
	describes := catalog.Edge{Kind: EdgeDescribes, From: Key(item.ID), To: item.Target.Key()}
	change.Link = append(change.Link,
		catalog.EdgeSet{Owner: edgeOwner(item), Edges: []catalog.Edge{describes}, Replace: true})
	return nil
}

// DeleteParts has a change delete the items of a table's rows and data files.
func DeleteParts(ctx context.Context, store catalog.Store, change *catalog.Change, table string) error {
	items, err := itemsOfParts(ctx, store, table)
	for _, item := range items {
		if item.Target.isPart() {
			deleteItem(change, item)
		}
	}
	return err
}

// itemsOfParts returns the items of a table and of all its parts, other than their Abouts.
func itemsOfParts(ctx context.Context, store catalog.Store, table string) ([]Item, error) {
	return catalog.ReadAll[Item](ctx, store, ItemRange(Target{Dataset: table}, true))
}

func deleteItem(change *catalog.Change, item Item) {
	change.Delete = append(change.Delete, Key(item.ID))
	if item.Target.isPart() {
		change.Delete = append(change.Delete, item.Target.Key())
	}
}

// isPart reports whether the target is a file or a row, whose node exists only for its items.
func (t Target) isPart() bool { return t.Granularity == File || t.Granularity == Row }
