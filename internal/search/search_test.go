package search

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/catalog/sqlite"
	"github.com/sluice-data/sluice/internal/metadata"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openSQLite(t *testing.T) catalog.Store {
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "catalog.db"))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func TestNestedFieldsAreReadFromTypes(t *testing.T) {
	for columnType, want := range map[string]string{
		`VARCHAR`:        "",
		`DECIMAL(9,2)`:   "",
		`ENUM('a', ')')`: "",
		`STRUCT(a DECIMAL(9,2), "b ""c""" STRUCT(d TIMESTAMP WITH TIME ZONE)[], e INTEGER)`: `x.a; x.b "c"; x.b "c".d; x.e`,
		`MAP(VARCHAR, STRUCT("struct" INTEGER, "row" DECIMAL(9,2)))`:                        "x.struct; x.row",
		"array<struct<a:int,`b c`:map<string,struct<d:int>>,e:int>>":                        "x.a; x.b c; x.b c.d; x.e",
		`)) STRUCT(`: "",
	} {
		if got := strings.Join(nestedFields("x", columnType), "; "); got != want {
			t.Errorf("%s has the fields %q, want %q", columnType, got, want)
		}
	}
}

func TestWordsAreSplit(t *testing.T) {
	for text, want := range map[string]string{
		"XMLFeed customerIDs": "xml feed customer ids",
		"É-Mail_2 raw.t":      "e mail 2 raw t",
		"-_-":                 "",
	} {
		if got := strings.Join(split(text), " "); got != want {
			t.Errorf("%s is split into %q, want %q", text, got, want)
		}
	}
}

func TestPartsAreJoinedButNotToSerials(t *testing.T) {
	for text, want := range map[string]string{
		"date_of_birth":         "dateof ofbirth dateofbirth",
		"sha_256 address_line1": "sha256 addressline1",
		"page_views_20240131":   "pageviews",
		"orders_5feceb66ffc8_1": "",
	} {
		if got := strings.Join(joined(compounds(text)), " "); got != want {
			t.Errorf("%s is joined to %q, want %q", text, got, want)
		}
	}
}

func TestAHitListsOnlyTheColumnsWithAllWordsIfItHasAny(t *testing.T) {
	c := candidate{document: document{
		Summary: Summary{Name: "raw.staff"},
		Columns: []column{{Name: "first_name"}, {Name: "last_name"}, {Name: "city"}},
	}}
	for words, want := range map[string]string{
		"first name":  "first_name",
		"name":        "first_name last_name",
		"first city":  "first_name city",
		"staff first": "first_name",
	} {
		hit, _ := c.rank(Query{Text: words}, []reading{{terms: strings.Fields(words)}})
		if got := strings.Join(hit.Columns, " "); got != want {
			t.Errorf("a search for %q lists %q, want %q", words, got, want)
		}
	}
}

func externalTable(name string) catalog.Dataset {
	columns := []catalog.Column{
		{Name: "E-Mail", Documentation: "For receipts"},
		{Name: "address", Type: "struct<postcode:string>"},
	}
	return catalog.Dataset{
		Kind:          catalog.External,
		Relation:      catalog.Relation{Name: catalog.ExternalID("postgres://db:5432", name), Columns: columns},
		Documentation: "Whom we invoice",
		Scanned:       &catalog.Scanned{Owners: []string{"accounting"}},
	}
}

// oldCatalog has what the first release stored for a table outside the lake, a term and an item: no words for the
// item, and documents without a format.
func oldCatalog() catalog.Change {
	table := externalTable("shop.public.ActiveCustomers")
	term := metadata.Term{
		Name:    "Customer",
		Meaning: metadata.Meaning{Definition: "A buyer", Synonyms: []string{"client"}},
	}
	target := metadata.Target{Granularity: metadata.Table, Dataset: table.Name}
	item := metadata.Item{
		ID: metadata.NewID(
			target,
			time.Now(),
		),
		Target:     target,
		Context:    "quality",
		Properties: json.RawMessage(`{"team": "falcon"}`),
	}
	var change catalog.Change
	change.PutDataset(table)
	change.PutJSON(metadata.TermKey(term.Name), term)
	metadata.Put(&change, item, nil)
	change.PutJSON(documentKey(catalog.DatasetKey(table.Name)), Summary{ID: table.Name, Kind: table.Kind})
	change.PutJSON(documentKey(metadata.TermKey(term.Name)), Summary{ID: "customer", Kind: metadata.KindTerm})
	return change
}

// cutOff fails every commit after some.
type cutOff struct {
	catalog.Store
	commits *int
}

func (s cutOff) Commit(ctx context.Context, change catalog.Change) error {
	if *s.commits--; *s.commits < 0 {
		return context.Canceled
	}
	return s.Store.Commit(ctx, change)
}

func TestAnOldIndexIsUpgradedOnSQLite(t *testing.T) { testUpgrade(t, openSQLite(t)) }

func testUpgrade(t *testing.T, raw catalog.Store) {
	ctx, store := t.Context(), Indexed(raw)
	must(t, raw.Commit(ctx, oldCatalog()))
	if Upgrade(ctx, cutOff{store, new(3)}, nil) == nil {
		t.Fatal("the upgrade was not interrupted")
	}
	must(t, Upgrade(ctx, store, nil))
	must(t, Upgrade(ctx, cutOff{store, new(0)}, nil)) // nothing is left to write

	seesAll := func(context.Context, metadata.Item) (bool, error) { return true, nil }
	for _, text := range []string{"active customers", "email", "postcode", "invoice", "receipt", "accounting", "client", "falcon", "quality"} {
		result, err := Find(ctx, store, Query{Text: text, Filter: Filter{"kind": catalog.External}, MaySee: seesAll})
		must(t, err)
		if len(result.Hits) != 1 || result.Hits[0].Name != "shop.public.ActiveCustomers" {
			t.Errorf("%q finds %+v", text, result.Hits)
		}
	}
}

// counting counts the reads of a store.
type counting struct {
	catalog.Store
	nodes *int
}

func (s counting) Get(ctx context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	*s.nodes += len(keys)
	return s.Store.Get(ctx, keys...)
}

func (s counting) List(ctx context.Context, r catalog.Range) ([]catalog.Node, error) {
	nodes, err := s.Store.List(ctx, r)
	*s.nodes += 1 + len(nodes)
	return nodes, err
}

func TestIndexingADatasetReadsTheSameHoweverManyThereAre(t *testing.T) {
	store := counting{openSQLite(t), new(0)}
	var reads []int
	for batch := range 3 {
		var change catalog.Change
		for i := range 100 {
			change.PutDataset(externalTable(fmt.Sprint("shop.public.t", batch, "_", i)))
		}
		*store.nodes = 0
		must(t, Indexed(store).Commit(t.Context(), change))
		reads = append(reads, *store.nodes)
	}
	if reads[0] == 0 || reads[2] != reads[0] {
		t.Errorf("the batches have read %v nodes", reads)
	}
}
