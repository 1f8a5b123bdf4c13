package differencing

import (
	"context"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/cells"
)

// otherEngine is a session that is not DuckDB's.
type otherEngine struct{ engine.Querier }

func TestACollectorSaysWhyItHasNothing(t *testing.T) {
	session, err := engine.Open(t.Context(), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	pay := catalog.Column{Origin: "source.staff.pay", Classes: []catalog.Class{catalog.Sensitive}}
	members := cells.Grouping{Rows: "range(10) AS staff(id)", Subject: "id"}.MembersWith([]cells.Amount{{SQL: "id"}})
	tenPeople := Aggregate{
		Subject:  catalog.Column{Name: "id", Subject: "employee"},
		Measures: []Call{{Name: "pay", Amount: cells.Amount{SQL: "id"}, Values: []Operand{{Column: pay}}}},
		Sets:     []cells.Behind{{Members: "(" + members + ")", Cells: "(SELECT 1)", Shown: []string{"true"}}},
	}
	for _, c := range []struct {
		querier     engine.Querier
		limit, kept int
		obstacle    string
	}{
		{session, 10, 10, ""},
		{session, 9, 0, "over 9 contributions"},
		{otherEngine{}, 10, 0, "Spark"},
	} {
		collector := Collector{Limit: c.limit, Key: func(context.Context) ([]byte, error) { return []byte("key"), nil }}
		if err := collector.Add(t.Context(), c.querier, tenPeople); err != nil {
			t.Fatal(err)
		}
		if collector.Len() != c.kept || len(collector.Measures) != 1 ||
			!strings.Contains(collector.Obstacle, c.obstacle) {
			t.Errorf("with the limit %d it has %d, and the obstacle %q", c.limit, collector.Len(), collector.Obstacle)
		}
	}
}
