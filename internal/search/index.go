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
		if err = s.Store.Commit(ctx, whole); !contested || !errors.Is(err, catalog.ErrConflict) {
			return err
		}
		if err := change.Holds(ctx, s.Store); err != nil {
			return err
		}
	}
}

// withDocuments also reports whether a document rests on nodes that others may be changing.
func (s indexed) withDocuments(
	ctx context.Context,
	c catalog.Change,
) (whole catalog.Change, contested bool, err error) {
	whole = c
	whole.Require, whole.Put, whole.Delete = maps.Clone(c.Require), slices.Clip(c.Put), slices.Clip(c.Delete)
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
			if item, err = catalog.Decode[metadata.Item](n); item.Context == metadata.ContextAbout {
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

// reindex reads the document's revision before its parts. Every writer of a part raises it.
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
	for i := 0; i < len(e.abouts) && err == nil; i++ {
		err = abouts.Add(e.abouts[i])
	}
	change.Expect(key, nodes[0].Revision)
	put(change, key, datasetDocument(*e.dataset, abouts))
	return err
}

func put(change *catalog.Change, key catalog.Key, doc document) {
	change.PutJSON(key, doc)
	change.Put[len(change.Put)-1].Words = doc.words()
}
