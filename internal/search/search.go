package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// maxCandidates bounds what one search ranks and counts. Matches by name are taken first.
	maxCandidates = 2000
	maxTerms      = 32
	// Shorter words match only whole, since as prefixes they would match nearly everything.
	minPrefixBytes = 3
)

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

// List returns the datasets that match a filter, in the order of their ids, starting after the given id.
func List(ctx context.Context, store catalog.Store, f Filter, after string, limit int) ([]Summary, error) {
	const afterAllTerms = " \U0010FFFF" // a term's id starts with a space
	r := catalog.Range{Kind: kind, Words: f.words(), After: cmp.Or(after, afterAllTerms), Limit: limit}
	return catalog.ReadAll[Summary](ctx, store, r)
}

// Hit is one result.
type Hit struct {
	Summary
	Score   float64  `json:"score"`
	Columns []string `json:"columns,omitempty" doc:"The columns that match"`
}

// Result is all hits, the best first.
type Result struct {
	Hits []Hit
	// Facets counts the hits by facet and value.
	Facets    map[string]map[string]int
	Truncated bool
}

// Find ranks the datasets and terms that contain every word of the text, either whole or as a prefix.
func Find(ctx context.Context, store catalog.Store, text string, f Filter) (Result, error) {
	result := Result{Facets: map[string]map[string]int{}}
	terms := distinct(split(text, false))
	if len(terms) > maxTerms {
		return result, fault.Invalidf("the search has %d words; use at most %d", len(terms), maxTerms)
	}
	if len(terms) == 0 && strings.TrimSpace(text) != "" {
		return result, nil
	}
	docs, err := candidates(ctx, store, terms, f, "")
	result.Truncated = len(docs) > maxCandidates
	if result.Truncated && len(terms) > 0 {
		var named []document
		named, err = candidates(ctx, store, terms, f, nameMark)
		docs = append(named, docs...)
	}
	seen := map[[2]string]bool{}
	for _, doc := range docs {
		if id := [2]string{doc.Kind, doc.ID}; !seen[id] && len(seen) < maxCandidates {
			seen[id] = true
			result.add(doc.rank(text, terms))
		}
	}
	slices.SortFunc(result.Hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
	})
	return result, err
}

// candidates reads up to maxCandidates+1 matching documents. If mark is nameMark, the terms must occur in the name.
func candidates(ctx context.Context, store catalog.Store, terms []string, f Filter, mark string) ([]document, error) {
	words := f.words()
	for _, term := range terms {
		if len(term) >= minPrefixBytes {
			term = singular(term) + "*"
		}
		words = append(words, mark+term)
	}
	return catalog.ReadAll[document](ctx, store, catalog.Range{Kind: kind, Words: words, Limit: maxCandidates + 1})
}

func (r *Result) add(hit Hit) {
	r.Hits = append(r.Hits, hit)
	for facet, values := range hit.facets() {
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

// rank adds up each term's best match. A whole word counts for more than a prefix, and a short field for more than a
// long one.
func (d document) rank(text string, terms []string) Hit {
	hit := Hit{Summary: d.Summary}
	best := make([]float64, len(terms))
	if len(terms) == 0 {
		return hit
	}
	for _, f := range d.fields() {
		words := split(f.text, true)
		for i, term := range terms {
			score := f.weight * closeness(term, words) * (1 + 1/float64(1+len(words)))
			best[i] = max(best[i], score)
			if score > 0 && f.column != "" && !slices.Contains(hit.Columns, f.column) {
				hit.Columns = append(hit.Columns, f.column)
			}
		}
	}
	for _, score := range best {
		hit.Score += score
	}
	if strings.EqualFold(strings.TrimSpace(text), d.Name) {
		hit.Score *= 2
	}
	hit.Score = math.Round(100*hit.Score) / 100
	return hit
}

// closeness rates a term's best match among words: 1 if exact, 0.9 for a singular or plural, and 0.6 for a prefix.
func closeness(term string, words []string) (best float64) {
	for _, w := range words {
		switch {
		case w == term:
			return 1
		case singular(w) == singular(term):
			best = 0.9
		case len(term) >= minPrefixBytes && strings.HasPrefix(w, singular(term)):
			best = max(best, 0.6)
		}
	}
	return best
}
