package metadata

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// About is the properties of the item that describes a dataset or a column.
type About struct {
	Description string   `json:"description,omitempty" maxLength:"20000"`
	Owners      []string `json:"owners,omitempty" maxItems:"100" doc:"Users or roles"`
	Purpose     string   `json:"purpose,omitempty" maxLength:"20000"`
	LegalBasis  string   `json:"legal_basis,omitempty" maxLength:"20000"`
	Tags        []string `json:"tags,omitempty" maxItems:"100"`
	Terms       []string `json:"terms,omitempty" maxItems:"100" doc:"Names of glossary terms"`
}

// Abouts holds the About of one dataset and those of its columns, by AboutID.
type Abouts map[string]About

// ReadAbouts returns the About of a dataset and those of its columns.
func ReadAbouts(ctx context.Context, store catalog.Store, dataset string) (Abouts, error) {
	items, err := catalog.ReadAll[Item](ctx, store, AboutRange(dataset))
	abouts := Abouts{}
	if err != nil {
		return abouts, err
	}
	for _, item := range items {
		if err := abouts.Add(item); err != nil {
			return abouts, err
		}
	}
	return abouts, nil
}

// Add decodes an item of the context "about" into the map.
func (a Abouts) Add(item Item) error {
	about, err := item.About()
	a[item.ID] = about
	return err
}

// About decodes an item of the context "about". That of an item which is not stored yet is empty.
func (item Item) About() (about About, err error) {
	if len(item.Properties) > 0 {
		err = json.Unmarshal(item.Properties, &about)
	}
	return about, err
}

// Of returns the About of a column or, for "", of the dataset.
func (a Abouts) Of(dataset, column string) About {
	if len(a) == 0 {
		return About{}
	}
	return a[AboutID(Target{Dataset: dataset, Column: column})]
}

// Meaning is what a steward writes about a glossary term.
type Meaning struct {
	Definition string   `json:"definition" minLength:"1" maxLength:"20000"`
	Synonyms   []string `json:"synonyms,omitempty" maxItems:"100"`
}

// Term is an entry of the business glossary.
type Term struct {
	Name string `json:"name"`
	Meaning
	Editor  string    `json:"editor"`
	Updated time.Time `json:"updated"`
}

// TermKey names a term, without regard to case.
func TermKey(name string) catalog.Key { return catalog.Key{Kind: KindTerm, ID: strings.ToLower(name)} }
