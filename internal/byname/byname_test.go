package byname

import (
	"testing"

	"github.com/sluice-data/sluice/catalog"
)

func TestColumnFindsWhatTheRelationFinds(t *testing.T) {
	// The Kelvin sign and the long s fold to ASCII letters, and the dotted and dotless i do not.
	names := []string{"k", "\u212a", "K", "ſ", "S", "İ", "i", "ı", "ς", "Σ", "Straße", "STRASSE", "\xff", "\ufffd"}
	for count := range len(names) + 1 {
		var r catalog.Relation
		for _, name := range names[:count] {
			r.Columns = append(r.Columns, catalog.Column{Name: name})
		}
		for _, name := range names {
			got, found := Index(r).Column(name)
			if want, exists := r.Column(name); got.Name != want.Name || found != exists {
				t.Errorf("among %q, %q finds %q, want %q", names[:count], name, got.Name, want.Name)
			}
		}
	}
}
