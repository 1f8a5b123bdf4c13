package released_test

import (
	"testing"

	"github.com/sluice-data/sluice/internal/search"
	"github.com/sluice-data/sluice/internal/service"
)

func TestTheIndexOfTheFirstReleaseIsUpgraded(t *testing.T) {
	p := unpack(t, "lake-1")
	// Only the new index has "madeup". The others were found before.
	for _, text := range []string{"made-up people", "madeup", "raw people email", "raw.people e-mail"} {
		found, err := p.Service().Search(t.Context(), p.owner, search.Query{Text: text}, service.Paging{Limit: 10})
		if must(t, err); found.Total != 1 || found.Items[0].ID != "raw.people" {
			t.Errorf("%q finds %+v", text, found.Items)
		}
	}
}
