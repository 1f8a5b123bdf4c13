package search

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
)

// Indexed returns a store whose commits also update the search documents, in the same transaction.
func Indexed(store catalog.Store) catalog.Store { return indexed{store} }

type indexed struct{ catalog.Store }

// edit is what a change does to one dataset.
type edit struct {
	dataset *catalog.Dataset
	abouts  []metadata.Item
}

func (s indexed) Commit(ctx context.Context, change catalog.Change) error {
	for {
		whole, contested, err := s.withDocuments(ctx, change)
		if err != nil {
			return err
		}
		err = s.Store.Commit(ctx, whole)
		if !contested || !errors.Is(err, catalog.ErrConflict) {
			return err
		}
		if err := change.Holds(ctx, s.Store); err != nil {
			return err
		}
	}
}

// withDocuments returns a copy of the change that also updates the search documents. It reports whether that added
// conditions, in which case a conflict may be due to a document alone and is worth a retry.
func (s indexed) withDocuments(
	ctx context.Context,
	c catalog.Change,
) (whole catalog.Change, contested bool, err error) {
	whole = c
	whole.Require = maps.Clone(c.Require)
	whole.Put = slices.Clip(c.Put)
	whole.Delete = slices.Clip(c.Delete)
	for _, key := range c.Delete {
		if key.Kind == catalog.KindDataset || key.Kind == metadata.KindTerm {
			whole.Delete = append(whole.Delete, documentKey(key))
		}
	}
	edits := map[string]edit{}
	for _, n := range c.Put {
		n.Revision = 1 // Decode takes revision 0 for a missing node
		switch n.Kind {
		case metadata.KindTerm:
			var term metadata.Term
			term, err = catalog.Decode[metadata.Term](n)
			put(&whole, documentKey(n.Key), termDocument(term))
		case catalog.KindDataset:
			var d catalog.Dataset
			d, err = catalog.Decode[catalog.Dataset](n)
			edits[n.ID] = edit{&d, edits[n.ID].abouts}
		case metadata.Kind:
			var item metadata.Item
			item, err = catalog.Decode[metadata.Item](n)
			if item.Context == metadata.ContextAbout {
				e := edits[item.Target.Dataset]
				edits[item.Target.Dataset] = edit{e.dataset, append(e.abouts, item)}
			}
		}
		if err != nil {
			return whole, false, err
		}
	}
	for name, e := range edits {
		if err := s.reindex(ctx, &whole, name, e); err != nil {
			return whole, false, err
		}
	}
	return whole, len(edits) > 0, nil
}

// reindex adds a dataset's rebuilt document to a change. It reads the document's revision before the nodes that the
// document is made from. Every writer of such a node raises that revision, so a concurrent write causes a conflict.
func (s indexed) reindex(ctx context.Context, change *catalog.Change, name string, e edit) error {
	key := documentKey(catalog.DatasetKey(name))
	nodes, err := s.Get(ctx, key, catalog.DatasetKey(name))
	if err != nil {
		return err
	}
	if e.dataset == nil {
		stored, err := catalog.Decode[catalog.Dataset](nodes[1])
		if err != nil {
			return err
		}
		e.dataset = &stored
	}
	abouts, err := metadata.ReadAbouts(ctx, s, name)
	if err != nil {
		return err
	}
	for _, item := range e.abouts {
		if err := abouts.Add(item); err != nil {
			return err
		}
	}
	change.Expect(key, nodes[0].Revision)
	put(change, key, datasetDocument(*e.dataset, abouts))
	return nil
}

func put(change *catalog.Change, key catalog.Key, doc document) {
	change.PutJSON(key, doc)
	change.Put[len(change.Put)-1].Words = doc.words()
}
