package search

import (
	"math"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

const (
	// itemWeight is how much a match in an attached item counts.
	itemWeight = 2
	// maxItemsShown bounds the items that one hit lists.
	maxItemsShown = 20
)

// Hit is one result.
type Hit struct {
	Summary
	Score    float64  `json:"score"`
	Columns  []string `json:"columns,omitempty" doc:"The columns that match"`
	Fields   []string `json:"fields,omitempty" doc:"The nested fields that match, such as address.city"`
	Copies   []Copy   `json:"copies,omitempty" doc:"The columns that match as renamed copies of others"`
	Synonyms []string `json:"synonyms,omitempty" doc:"The glossary's words by which it was found, in place of the search's"`
	Items    []Match  `json:"items,omitempty" doc:"The attached metadata that matches, up to 20 items"`

	// contexts are those of all the items that match.
	contexts []string
}

// Copy is a column that holds the values of a column with another name.
type Copy struct {
	Column string `json:"column"`
	Of     string `json:"of" doc:"The id of the column whose name matches"`
}

// candidate is a dataset, a term, a zone or the lake, with those of its items that the index has found.
type candidate struct {
	document
	items []foundItem
}

// rank returns the candidate's hit under the reading that suits it best, and false if it matches none.
func (c *candidate) rank(q Query, all []reading) (best Hit, matches bool) {
	fields := c.fields()
	bags := make([]bag, len(fields))
	for i, f := range fields {
		bags[i] = bagOf(f.text)
	}
	var chosen reading
	for _, r := range all {
		if matches && len(chosen.synonyms) == 0 && len(r.synonyms) > 0 {
			break // it has the search's own words
		}
		score, hasAll := c.score(r, fields, bags)
		if hasAll && (!matches || score > best.Score) {
			best.Score = score
			chosen = r
			matches = true
		}
	}
	if !matches {
		return best, false
	}
	if strings.EqualFold(strings.TrimSpace(q.Text), c.Name) {
		best.Score *= 2
	}
	best.Score = math.Round(100*best.Score) / 100
	best.Summary = c.Summary
	best.Synonyms = chosen.synonyms
	best.noteColumns(chosen.terms, fields, bags)
	best.noteItems(chosen.terms, c.items, q.Context != "")
	return best, true
}

// score is the mean of each term's best match, so that a reading does not win by having more words.
func (c *candidate) score(r reading, fields []field, bags []bag) (score float64, hasAll bool) {
	for _, term := range r.terms {
		var best float64
		for i, f := range fields {
			best = max(best, f.weight*bags[i].rate(term))
		}
		for _, item := range c.items {
			best = max(best, itemWeight*item.words.rate(term))
		}
		if best == 0 {
			return 0, false
		}
		score += best / float64(len(r.terms))
	}
	if len(r.synonyms) > 0 {
		score *= synonymWeight
	}
	return score, true
}

// noteColumns lists the columns and fields that match. A column counts as a copy only if nothing of its own matches
// the same term.
func (h *Hit) noteColumns(terms []string, fields []field, bags []bag) {
	listed := columnsToList(terms, fields, bags)
	matched := map[[2]string]bool{}
	for i, f := range fields {
		for _, term := range terms {
			if !listed[f.column] || bags[i].rate(term) == 0 {
				continue
			}
			h.Columns = appendNew(h.Columns, f.column)
			switch {
			case f.nested != "":
				h.Fields = appendNew(h.Fields, f.nested)
			case f.copyOf != "" && !matched[[2]string{f.column, term}]:
				h.Copies = appendNew(h.Copies, Copy{Column: f.column, Of: catalog.WithoutNamespace(f.copyOf)})
			}
			matched[[2]string{f.column, term}] = true
		}
	}
}

// columnsToList returns the columns that have all the terms or, if none has, those that have any.
func columnsToList(terms []string, fields []field, bags []bag) map[string]bool {
	termsFound := map[string]int{}
	for _, term := range terms {
		hasTerm := map[string]bool{}
		for i, f := range fields {
			if f.column != "" && bags[i].rate(term) > 0 {
				hasTerm[f.column] = true
			}
		}
		for column := range hasTerm {
			termsFound[column]++
		}
	}
	withAny, withAll := map[string]bool{}, map[string]bool{}
	for column, count := range termsFound {
		withAny[column] = true
		if count == len(terms) {
			withAll[column] = true
		}
	}
	if len(withAll) > 0 {
		return withAll
	}
	return withAny
}

// noteItems lists the items that have a term. If none has and a context was asked for, it lists all of that context.
func (h *Hit) noteItems(terms []string, items []foundItem, byContext bool) {
	matching := slices.DeleteFunc(slices.Clone(items), func(item foundItem) bool { return !item.words.hasAny(terms) })
	if len(matching) == 0 && byContext {
		matching = items
	}
	for _, item := range matching {
		h.contexts = appendNew(h.contexts, item.Context)
		if len(h.Items) < maxItemsShown {
			h.Items = append(h.Items, item.Match)
		}
	}
}

func appendNew[T comparable](values []T, value T) []T {
	if slices.Contains(values, value) {
		return values
	}
	return append(values, value)
}

// bag is the words of a text.
type bag struct {
	// all also has the words that the parts of its compounds make together, which length does not count.
	all    []string
	length int
}

func bagOf(text string) bag {
	parts := compounds(text)
	words := slices.Concat(parts...)
	return bag{all: append(words, joined(parts)...), length: len(words)}
}

// rate says how well a term matches, or is 0. A whole word counts for more than a prefix, and a short text for more
// than a long one.
func (b bag) rate(term string) float64 {
	return closeness(term, b.all) * (1 + 1/float64(1+b.length))
}

func (b bag) hasAny(terms []string) bool {
	return slices.ContainsFunc(terms, func(term string) bool { return b.rate(term) > 0 })
}

// closeness rates a term's best match among words: 1 if exact, 0.9 for a singular or plural, and 0.6 for a prefix.
func closeness(term string, words []string) (best float64) {
	stem := singular(term)
	for _, w := range words {
		switch {
		case w == term:
			return 1
		case singular(w) == stem:
			best = 0.9
		case len(term) >= minPrefixBytes && strings.HasPrefix(w, stem):
			best = max(best, 0.6)
		}
	}
	return best
}
