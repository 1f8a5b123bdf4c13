package search

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
)

const (
	maxTerms = 32
	// maxSpellings and maxReadings bound how often one search asks the index.
	maxSpellings = 6
	maxReadings  = 24
	// synonymWeight puts what was asked for before what only means the same.
	synonymWeight = 0.7
)

// reading is one way to understand the text of a search. A hit must have all terms of some reading.
type reading struct {
	terms []string
	// synonyms are the words of the glossary that stand for some of the text's.
	synonyms []string
}

// termsOf returns the words of a search as it is typed.
func termsOf(text string) ([]string, error) {
	terms := distinct(split(text))
	if len(terms) > maxTerms {
		return nil, fault.Invalidf("the search has %d words; use at most %d", len(terms), maxTerms)
	}
	return terms, nil
}

// readingsOf returns the text as it is typed, then with neighbouring words written as one, and then with synonyms.
func readingsOf(ctx context.Context, store catalog.Store, text string) ([]reading, error) {
	var all readings
	for _, terms := range spellings(text) {
		all.add(reading{terms: terms})
	}
	terms, err := glossaryTerms(ctx, store, all)
	if err != nil {
		return nil, err
	}
	for _, term := range terms {
		all.addSynonyms(append([]string{term.Name}, term.Terms...))
	}
	return all, nil
}

// spellings returns the words of a text, and the same with neighbours joined: "e-mail" may be written as email, and
// "zip code" as zipcode.
func spellings(text string) [][]string {
	words := split(text)
	var compoundsJoined []string
	for _, parts := range compounds(text) {
		compoundsJoined = append(compoundsJoined, join(parts))
	}
	all := [][]string{words}
	if len(words) < 2 {
		return all
	}
	all = append(all, compoundsJoined, []string{join(words)})
	for i := 0; i+1 < len(words) && len(all) < maxSpellings; i++ {
		all = append(all, slices.Concat(words[:i], []string{join(words[i : i+2])}, words[i+2:]))
	}
	return all
}

type readings []reading

func (all *readings) add(r reading) {
	r.terms = distinct(slices.Clone(r.terms))
	isKnown := slices.ContainsFunc(*all, func(known reading) bool { return slices.Equal(known.terms, r.terms) })
	if !isKnown && len(*all) < maxReadings {
		*all = append(*all, r)
	}
}

// terms returns the terms that any reading has.
func (all readings) terms() (terms []string) {
	for _, r := range all {
		terms = append(terms, r.terms...)
	}
	return distinct(terms)
}

// addSynonyms takes names that mean the same. Where a reading has one of them, it adds a reading for each other.
func (all *readings) addSynonyms(names []string) {
	for _, r := range *all {
		for i, name := range names {
			rest, hasName := without(r.terms, name)
			if !hasName {
				continue
			}
			for _, other := range slices.Concat(names[:i], names[i+1:]) {
				if words := split(other); len(words) > 0 {
					all.add(reading{slices.Concat(rest, words), append(slices.Clip(r.synonyms), other)})
				}
			}
		}
	}
}

// without takes the words of a name out of some terms, and reports whether they had the whole name.
func without(terms []string, name string) (rest []string, hasName bool) {
	parts := split(name)
	if len(parts) == 0 {
		return terms, false
	}
	for _, words := range [][]string{parts, {join(parts)}} {
		words = distinct(slices.Clone(words))
		rest = slices.DeleteFunc(slices.Clone(terms), func(term string) bool {
			return slices.ContainsFunc(words, func(w string) bool { return singular(w) == singular(term) })
		})
		if len(terms)-len(rest) >= len(words) {
			return rest, true
		}
	}
	return terms, false
}

// glossaryTerms returns the glossary's terms that have any word of the readings in their name or a synonym.
func glossaryTerms(ctx context.Context, store catalog.Store, all readings) (found []Summary, err error) {
	for _, word := range all.terms() {
		words := []string{facetWord("synonym", singular(word))}
		terms, err := catalog.ReadAll[Summary](
			ctx,
			store,
			catalog.Range{Kind: kind, Words: words, Limit: maxCandidates},
		)
		if err != nil {
			return nil, err
		}
		for _, term := range terms {
			if !slices.ContainsFunc(found, func(known Summary) bool { return known.ID == term.ID }) {
				found = append(found, term)
			}
		}
	}
	return found, nil
}

// synonymWords returns the words by which glossaryTerms finds a document. Only a term with synonyms has any.
func (d document) synonymWords() (words []string) {
	if d.Kind != metadata.KindTerm || len(d.Terms) == 0 {
		return nil
	}
	for _, name := range append([]string{d.Name}, d.Terms...) {
		parts := split(name)
		for _, w := range append(parts, join(parts)) {
			words = append(words, facetWord("synonym", singular(w)))
		}
	}
	return words
}
