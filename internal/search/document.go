// Package search finds datasets and glossary terms by their words. The stores keep only an index of
// words; splitting and ranking are here, so that all stores give the same results.
package search

import (
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
)

const kind = "search"

// Summary is a dataset or a term, as a search shows it.
type Summary struct {
	ID          string   `json:"id"`
	Kind        string   `json:"kind" enum:"table,source,sink,external,term"`
	Namespace   string   `json:"namespace,omitempty"`
	Name        string   `json:"name"`
	Zone        string   `json:"zone,omitempty"`
	Area        string   `json:"area,omitempty"`
	Description string   `json:"description,omitempty"`
	Owners      []string `json:"owners,omitempty"`
	Classes     []string `json:"classes,omitempty" doc:"Those of its columns"`
	Tags        []string `json:"tags,omitempty" doc:"Its own and its columns'"`
	Terms       []string `json:"terms,omitempty" doc:"Its own and its columns', or a term's synonyms"`
}

// document holds all the text by which one dataset or term can be found.
type document struct {
	Summary
	Purpose string   `json:"purpose,omitempty"`
	Columns []column `json:"columns,omitempty"`
}

type column struct {
	Name string `json:"name"`
	Text string `json:"text,omitempty"`
}

// documentKey returns the key of a dataset's or a term's document. A term's id gets a leading space, which no dataset's
// id has.
func documentKey(of catalog.Key) catalog.Key {
	if of.Kind == metadata.KindTerm {
		return catalog.Key{Kind: kind, ID: " " + of.ID}
	}
	return catalog.Key{Kind: kind, ID: of.ID}
}

func termDocument(t metadata.Term) document {
	return document{Summary: Summary{
		ID:          metadata.TermKey(t.Name).ID,
		Kind:        metadata.KindTerm,
		Name:        t.Name,
		Description: t.Definition,
		Terms:       t.Synonyms,
	}}
}

func datasetDocument(d catalog.Dataset, abouts metadata.Abouts) document {
	own := abouts.Of(d.Name, "")
	doc := document{Purpose: strings.TrimSpace(own.Purpose + " " + own.LegalBasis), Summary: Summary{
		ID: d.Name, Kind: d.Kind, Zone: d.Zone, Area: string(d.Area), Description: own.Description,
		Owners: own.Owners, Tags: slices.Clone(own.Tags), Terms: slices.Clone(own.Terms),
	}}
	doc.Namespace, doc.Name = catalog.SplitID(d.Name)
	if doc.Description == "" {
		doc.Description = d.Documentation
	}
	for _, c := range d.Columns {
		about := abouts.Of(d.Name, c.Name)
		text := strings.Join(slices.Concat([]string{about.Description, about.Purpose}, about.Tags, about.Terms), " ")
		doc.Columns = append(doc.Columns, column{c.Name, strings.TrimSpace(text)})
		doc.Tags = append(doc.Tags, about.Tags...)
		doc.Terms = append(doc.Terms, about.Terms...)
		for _, class := range c.Classes {
			doc.Classes = append(doc.Classes, string(class))
		}
	}
	doc.Classes = distinct(doc.Classes)
	doc.Tags = distinct(doc.Tags)
	doc.Terms = distinct(doc.Terms)
	return doc
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (s Summary) facets() map[string][]string {
	return map[string][]string{
		"kind":  {s.Kind},
		"zone":  {s.Zone},
		"area":  {s.Area},
		"class": s.Classes,
		"tag":   s.Tags,
		"term":  s.Terms,
		"owner": s.Owners,
	}
}

// field is a text of a document, with how much a match in it counts.
type field struct {
	text   string
	weight float64
	column string
}

func (d document) fields() []field {
	fields := []field{
		{text: d.Name, weight: 10},
		{text: strings.Join(slices.Concat(d.Tags, d.Terms), " "), weight: 5},
		{text: d.Description, weight: 3},
		{text: d.Purpose + " " + d.Namespace + " " + strings.Join(d.Owners, " "), weight: 1},
	}
	for _, c := range d.Columns {
		fields = append(fields, field{c.Name, 4, c.Name}, field{c.Text, 2, c.Name})
	}
	return fields
}

// words returns what the store indexes the document by: the words of its fields, the words of its name again with
// nameMark, and its facets.
func (d document) words() []string {
	var words []string
	for _, f := range d.fields() {
		words = append(words, withSingulars(split(f.text, true))...)
	}
	for _, w := range withSingulars(split(d.Name, true)) {
		words = append(words, nameMark+w)
	}
	for facet, values := range d.facets() {
		for _, value := range values {
			words = append(words, facetWord(facet, value))
		}
	}
	return distinct(words)
}
