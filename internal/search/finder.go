package search

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
)

// finder asks the index for all that may match a query.
type finder struct {
	Query
	store    catalog.Store
	readings readings

	// candidates are in the order in which they were found. Known has them by what they stand for.
	candidates []*candidate
	known      map[catalog.Key]*candidate
	truncated  bool
}

func (f *finder) gather(ctx context.Context) error {
	if f.Context == "" {
		for _, r := range f.readings {
			if err := f.gatherDocuments(ctx, r.terms); err != nil {
				return err
			}
		}
		if err := f.gatherDatasets(ctx, slices.Sorted(maps.Keys(f.Inherited))); err != nil {
			return err
		}
	}
	if f.MaySee == nil || f.Context == "" && len(f.readings[0].terms) == 0 {
		return nil
	}
	return f.gatherItems(ctx)
}

// gatherDocuments adds the documents that have all the terms. If there are too many, those that have them in their
// name come first.
func (f *finder) gatherDocuments(ctx context.Context, terms []string) error {
	if len(f.candidates) > maxCandidates {
		return nil
	}
	read := func(mark string) ([]document, error) {
		words := append(f.Filter.words(), lookupWords(terms, mark)...)
		return catalog.ReadAll[document](
			ctx,
			f.store,
			catalog.Range{Kind: kind, Words: words, Limit: maxCandidates + 1},
		)
	}
	docs, err := read("")
	if err != nil {
		return err
	}
	if len(docs) > maxCandidates && len(terms) > 0 {
		named, err := read(nameMark)
		if err != nil {
			return err
		}
		docs = append(named, docs...)
	}
	for _, doc := range docs {
		f.add(doc)
	}
	return nil
}

// gatherDatasets adds the documents of some datasets.
func (f *finder) gatherDatasets(ctx context.Context, ids []string) error {
	var keys []catalog.Key
	for _, id := range ids {
		if f.known[catalog.DatasetKey(id)] == nil {
			keys = append(keys, documentKey(catalog.DatasetKey(id)))
		}
	}
	if len(keys) == 0 {
		return nil
	}
	nodes, err := f.store.Get(ctx, keys...)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		doc, err := catalog.Decode[document](n)
		if err != nil {
			return err
		}
		if n.Revision > 0 {
			f.add(doc)
		}
	}
	return nil
}

func (f *finder) add(doc document) *candidate {
	key := catalog.Key{Kind: doc.Kind, ID: doc.ID}
	if doc.IsDataset() {
		key = catalog.DatasetKey(doc.ID)
	}
	if f.known[key] == nil {
		f.known[key] = &candidate{document: doc}
		f.candidates = append(f.candidates, f.known[key])
	}
	return f.known[key]
}

// gatherItems adds the items that may match, together with what they are attached to.
func (f *finder) gatherItems(ctx context.Context) error {
	var items []foundItem
	isFound := map[string]bool{}
	anyTerm := f.readings.terms()
	filter := ItemFilter{Context: f.Context, Zone: f.Filter["zone"], MaySee: f.MaySee}
	for _, terms := range f.itemLookups() {
		count := 0
		err := filter.each(ctx, f.store, terms, "", func(item metadata.Item) bool {
			count++
			if !isFound[item.ID] {
				isFound[item.ID] = true
				items = append(items, newFoundItem(item, anyTerm))
			}
			return count <= maxCandidates
		})
		if err != nil {
			return err
		}
		f.truncated = f.truncated || count > maxCandidates
	}
	return f.attach(ctx, items)
}

// itemLookups returns the sets of terms by which items are looked up. An item need not have all of a search's terms,
// since its table may have the others. With a context, it need have none.
func (f *finder) itemLookups() (lookups [][]string) {
	for _, r := range f.readings {
		lookups = append(lookups, r.terms)
	}
	typed := f.readings[0].terms
	if len(typed) > 1 {
		lookups = slices.AppendSeq(lookups, slices.Chunk(typed, 1))
	}
	if len(typed) > 0 && f.Context != "" {
		lookups = append(lookups, nil)
	}
	return lookups
}

// attach gives each item to the candidate that it is attached to.
func (f *finder) attach(ctx context.Context, items []foundItem) error {
	var datasets []string
	for _, item := range items {
		if item.Target.Dataset != "" {
			datasets = append(datasets, item.Target.Dataset)
		}
	}
	if err := f.gatherDatasets(ctx, distinct(datasets)); err != nil {
		return err
	}
	for _, item := range items {
		target := item.Target
		owner := f.known[catalog.DatasetKey(target.Dataset)]
		if target.Dataset == "" {
			name := cmp.Or(target.Zone, metadata.Lake)
			owner = f.add(document{Summary: Summary{ID: name, Kind: target.Granularity, Name: name, Zone: target.Zone}})
		}
		if owner != nil {
			owner.items = append(owner.items, item)
		}
	}
	return nil
}
