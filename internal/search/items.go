package search

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
)

// An item has no document. Its words are on its own node, so they go with it when it is deleted or erased.

// itemsPerRead bounds the memory of a search, since an item may be large.
const itemsPerRead = 200

// anyItem is a word of every item but the Abouts, which are part of their datasets' documents.
var anyItem = facetWord("kind", metadata.Kind)

// itemWords returns what the store indexes an item by.
func itemWords(item metadata.Item) []string {
	words := indexWords(sentence(item.Context, propertiesText(item)))
	words = append(words, anyItem, facetWord("context", item.Context), facetWord("zone", item.Target.Zone))
	return distinct(words)
}

// propertiesText returns a comment's text, or the names and values of an item's properties at any depth.
func propertiesText(item metadata.Item) string {
	decoder := json.NewDecoder(strings.NewReader(string(item.Properties)))
	decoder.UseNumber()
	var properties map[string]any
	_ = decoder.Decode(&properties) // they were checked when the item was written
	if text, isText := properties["text"].(string); isText && item.Context == metadata.ContextComment {
		delete(properties, "text")
		return sentence(append([]string{text}, texts(properties)...)...)
	}
	return sentence(texts(properties)...)
}

func texts(value any) (all []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			all = append(append(all, name+":"), texts(value[name])...)
		}
	case []any:
		for _, element := range value {
			all = append(all, texts(element)...)
		}
	case string:
		all = []string{value}
	case json.Number:
		all = []string{value.String()}
	}
	return all
}

// ItemFilter selects items across the lake. An empty field selects all.
type ItemFilter struct {
	// Text has words that an item's context and properties must all have.
	Text, Context, Zone string
	// MaySee says whether the reader may see an item. Others are passed over without a trace.
	MaySee func(context.Context, metadata.Item) (bool, error)
}

// Items returns up to limit items in the order of their ids, starting after the given id.
func Items(ctx context.Context, store catalog.Store, f ItemFilter, after string, limit int) ([]metadata.Item, error) {
	items := []metadata.Item{}
	terms, err := termsOf(f.Text)
	if err != nil || len(terms) == 0 && strings.TrimSpace(f.Text) != "" {
		return items, err
	}
	err = f.each(ctx, store, terms, after, func(item metadata.Item) bool {
		items = append(items, item)
		return len(items) < limit
	})
	return items, err
}

// each visits the items that have all the terms and that the reader may see, until visit returns false.
func (f ItemFilter) each(
	ctx context.Context, store catalog.Store, terms []string, after string, visit func(metadata.Item) bool,
) error {
	facets := Filter{"context": f.Context, "zone": f.Zone}
	words := slices.Concat(lookupWords(terms, ""), facets.words(), []string{anyItem})
	page := catalog.Range{Kind: metadata.Kind, Words: words, After: after, Limit: itemsPerRead}
	for {
		items, err := catalog.ReadAll[metadata.Item](ctx, store, page)
		if err != nil {
			return err
		}
		for _, item := range items {
			maySee, err := f.MaySee(ctx, item)
			if err != nil || maySee && !visit(item) {
				return err
			}
			page.After = item.ID
		}
		if len(items) < itemsPerRead {
			return nil
		}
	}
}

// Match is an item of metadata that a search has found.
type Match struct {
	ID       string          `json:"id"`
	Context  string          `json:"context"`
	Category string          `json:"category"`
	Target   metadata.Target `json:"target"`
	Excerpt  string          `json:"excerpt" doc:"The part of its properties that matches"`
}

// foundItem is what a search keeps of an item.
type foundItem struct {
	Match
	// words has only those that match a term of the search.
	words bag
}

func newFoundItem(item metadata.Item, terms []string) foundItem {
	text := propertiesText(item)
	found := foundItem{words: bagOf(sentence(item.Context, text)), Match: Match{
		ID: item.ID, Context: item.Context, Category: item.Category, Target: item.Target, Excerpt: excerpt(text, terms),
	}}
	found.words.all = slices.Clone(slices.DeleteFunc(distinct(found.words.all), func(w string) bool {
		return !bag{all: []string{w}}.hasAny(terms)
	}))
	return found
}

// excerpt returns the start of a text or, if a term first occurs later, the words around it.
func excerpt(text string, terms []string) string {
	const wordsBefore, mostWords, mostLetters = 4, 16, 200
	words := strings.Fields(text)
	first := slices.IndexFunc(words, func(w string) bool { return bagOf(w).hasAny(terms) })
	start := 0
	if first >= mostWords {
		start = first - wordsBefore
	}
	end := min(start+mostWords, len(words))
	shown := []rune(strings.Join(words[start:end], " "))
	part := string(shown[:min(len(shown), mostLetters)])
	if start > 0 {
		part = "…" + part
	}
	if end < len(words) || len(shown) > mostLetters {
		part += "…"
	}
	return part
}
