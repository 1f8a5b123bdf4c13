package catalog_test

import (
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

func TestDatasetHasPeople(t *testing.T) {
	with := func(c catalog.Column) catalog.Relation { return catalog.Relation{Columns: []catalog.Column{c}} }
	shapedBy := func(class catalog.Class) catalog.Relation {
		return catalog.Relation{Influences: []catalog.Influence{{Class: class}}}
	}
	for name, c := range map[string]struct {
		relation            catalog.Relation
		ifProtected, ifOpen bool
	}{
		"nobody's values":        {with(catalog.Column{}), false, false},
		"a subject":              {with(catalog.Column{Subject: "customer"}), true, true},
		"an invoice's number":    {with(catalog.Column{Key: "raw.invoices.id"}), true, true},
		"somebody's values":      {with(catalog.Column{Person: 1}), true, false},
		"several people's":       {with(catalog.Column{Person: catalog.Several}), true, false},
		"a restricted influence": {shapedBy(catalog.Quasi), true, false},
		"another influence":      {shapedBy(catalog.Pseudonym), false, false},
	} {
		protected := catalog.Dataset{Relation: c.relation, Area: catalog.Protected}
		open := catalog.Dataset{Relation: c.relation, Area: catalog.Open}
		closed := catalog.Dataset{Relation: c.relation, Area: catalog.Open, Closed: []catalog.Violation{{}}}
		got := [3]bool{protected.HasPeople(), closed.HasPeople(), open.HasPeople()}
		if want := [3]bool{c.ifProtected, c.ifProtected, c.ifOpen}; got != want {
			t.Errorf("%s: got %v if protected, closed and open; want %v", name, got, want)
		}
	}
}
