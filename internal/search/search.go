package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
)

// maxCandidates bounds what one search ranks and counts, and the items that each of its lookups takes.
const maxCandidates = 2000

// Filter selects by facet: kind, zone, area, class, tag, term or owner. An empty value selects all.
type Filter map[string]string

func (f Filter) words() []string {
	var words []string
	for facet, value := range f {
		if value != "" {
			words = append(words, facetWord(facet, value))
		}
	}
	return words
}

func (f Filter) selects(s Summary) bool {
	for facet, values := range s.facets() {
		isChosen := func(value string) bool { return strings.EqualFold(value, f[facet]) }
		if f[facet] != "" && !slices.ContainsFunc(values, isChosen) {
			return false
		}
	}
	return true
}

// List returns the datasets that match a filter, in the order of their ids, starting after the given id.
func List(ctx context.Context, store catalog.Store, f Filter, after string, limit int) ([]Summary, error) {
	const afterAllTerms = " \U0010FFFF" // a term's id starts with a space
	r := catalog.Range{Kind: kind, Words: f.words(), After: cmp.Or(after, afterAllTerms), Limit: limit}
	return catalog.ReadAll[Summary](ctx, store, r)
}

// Query is what to search for.
type Query struct {
	Text   string
	Filter Filter
	// Context, if set, selects what has an item of that context, and leaves other items out.
	Context string
	// MaySee says whether the reader may see an item. If it is nil, no items are searched.
	MaySee func(context.Context, metadata.Item) (bool, error)
	// Inherited has tags that have followed lineage to tables, by table. The index has only the tags that were given.
	Inherited map[string][]string
}

// Result is all hits, the best first.
type Result struct {
	Hits []Hit
	// LakeItems are the items on the lake itself, and on its zones, that match.
	LakeItems []Match
	// Facets counts the hits by facet and value.
	Facets    map[string]map[string]int
	Truncated bool
}

// Find ranks what has every word of the text, either whole or as a prefix, in itself or in its items.
func Find(ctx context.Context, store catalog.Store, q Query) (Result, error) {
	result := Result{Facets: map[string]map[string]int{}}
	terms, err := termsOf(q.Text)
	if err != nil || len(terms) == 0 && strings.TrimSpace(q.Text) != "" {
		return result, err
	}
	f := &finder{Query: q, store: store, known: map[catalog.Key]*candidate{}}
	if f.readings, err = readingsOf(ctx, store, q.Text); err != nil {
		return result, err
	}
	if err := f.gather(ctx); err != nil {
		return result, err
	}
	result.Truncated = f.truncated
	for _, c := range f.candidates {
		if inherited := q.Inherited[c.ID]; len(inherited) > 0 && c.IsDataset() {
			c.Tags = distinct(slices.Concat(c.Tags, inherited))
		}
		hit, matches := c.rank(q, f.readings)
		if !matches || !q.Filter.selects(c.Summary) || q.Context != "" && len(hit.Items) == 0 {
			continue
		}
		if c.Kind == metadata.Lake {
			result.LakeItems = append(result.LakeItems, hit.Items...)
			continue
		}
		if len(result.Hits) == maxCandidates {
			result.Truncated = true
			break
		}
		result.add(hit)
	}
	slices.SortFunc(result.Hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
	})
	return result, nil
}

func (r *Result) add(hit Hit) {
	r.Hits = append(r.Hits, hit)
	facets := hit.facets()
	facets["context"] = hit.contexts
	for facet, values := range facets {
		for _, value := range values {
			if value == "" {
				continue
			}
			if r.Facets[facet] == nil {
				r.Facets[facet] = map[string]int{}
			}
			r.Facets[facet][value]++
		}
	}
}
