package search

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/internal/provenance"
)

// Indexed returns a store whose commits also update the search documents, in the same transaction.
func Indexed(store catalog.Store) catalog.Store { return indexed{store} }

type indexed struct{ catalog.Store }

const kindSpelling = "spelling"

// spelling is a dataset's name as it was written. The catalog has it in lower case, where its words run together.
type spelling struct {
	Name string `json:"name"`
}

// PutSpelling has a change note how a dataset's name was written, if that has capitals.
func PutSpelling(change *catalog.Change, dataset, written string) {
	if written != strings.ToLower(written) {
		change.PutJSON(catalog.Key{Kind: kindSpelling, ID: dataset}, spelling{Name: written})
	}
}

// edit is what a change does to the nodes that one dataset's document is made from.
type edit struct {
	// nodes has the dataset, its provenance and its spelling, as far as the change puts them, by their kind.
	nodes  map[string]catalog.Node
	abouts []metadata.Item
}

type edits map[string]*edit

func (all edits) of(dataset string) *edit {
	if all[dataset] == nil {
		all[dataset] = &edit{nodes: map[string]catalog.Node{}}
	}
	return all[dataset]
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

// withDocuments returns a copy of the change that also updates the index. It reports whether that added conditions, in
// which case a conflict may be due to a document alone and is worth a retry.
func (s indexed) withDocuments(
	ctx context.Context,
	c catalog.Change,
) (whole catalog.Change, contested bool, err error) {
	whole = c
	whole.Require = maps.Clone(c.Require)
	whole.Put = slices.Clone(c.Put)
	whole.Delete = slices.Clip(c.Delete)
	for _, key := range c.Delete {
		if key.Kind == catalog.KindDataset || key.Kind == metadata.KindTerm {
			whole.Delete = append(whole.Delete, documentKey(key))
		}
	}
	edited := edits{}
	for i, n := range c.Put {
		n.Revision = 1 // Decode takes revision 0 for a missing node
		switch n.Kind {
		case metadata.KindTerm:
			var term metadata.Term
			term, err = catalog.Decode[metadata.Term](n)
			put(&whole, documentKey(n.Key), termDocument(term))
		case catalog.KindDataset, provenance.Kind, kindSpelling:
			edited.of(n.ID).nodes[n.Kind] = n
		case metadata.Kind:
			var item metadata.Item
			item, err = catalog.Decode[metadata.Item](n)
			if item.Context == metadata.ContextAbout {
				e := edited.of(item.Target.Dataset)
				e.abouts = append(e.abouts, item)
			} else {
				whole.Put[i].Words = itemWords(item)
			}
		}
		if err != nil {
			return whole, false, err
		}
	}
	for name, e := range edited {
		if err := reindex(ctx, s.Store, &whole, name, *e); err != nil {
			return whole, false, err
		}
	}
	return whole, len(edited) > 0, nil
}

// reindex adds a dataset's rebuilt document to a change. It reads the document's revision before the nodes that the
// document is made from. Every writer of such a node raises that revision, so a concurrent write causes a conflict.
func reindex(ctx context.Context, store catalog.Store, change *catalog.Change, name string, e edit) error {
	key := documentKey(catalog.DatasetKey(name))
	keys := []catalog.Key{key, catalog.DatasetKey(name), provenance.Key(name), {Kind: kindSpelling, ID: name}}
	nodes, err := store.Get(ctx, keys...)
	if err != nil {
		return err
	}
	for i, wanted := range keys {
		if edited, isEdited := e.nodes[wanted.Kind]; isEdited {
			nodes[i] = edited
		}
	}
	dataset, datasetErr := catalog.Decode[catalog.Dataset](nodes[1])
	history, historyErr := catalog.Decode[provenance.History](nodes[2])
	written, spellingErr := catalog.Decode[spelling](nodes[3])
	abouts, aboutsErr := metadata.ReadAbouts(ctx, store, name)
	if err := errors.Join(datasetErr, historyErr, spellingErr, aboutsErr); err != nil || dataset.Name == "" {
		return err
	}
	if dataset.Kind == catalog.Dropped {
		change.Delete = append(change.Delete, key)
		return nil
	}
	for _, item := range e.abouts {
		if err := abouts.Add(item); err != nil {
			return err
		}
	}
	doc := datasetDocument(dataset, abouts, history.Latest())
	doc.Spelling = written.Name
	change.Expect(key, nodes[0].Revision)
	put(change, key, doc)
	return nil
}

func put(change *catalog.Change, key catalog.Key, doc document) {
	doc.Format = format
	change.PutJSON(key, doc)
	change.Put[len(change.Put)-1].Words = doc.words()
}
