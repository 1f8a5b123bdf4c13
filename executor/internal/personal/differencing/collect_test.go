package differencing

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/cells"
)

// otherEngine is a session that is not DuckDB's.
type otherEngine struct{ engine.Querier }

// payOf returns an aggregate with one cell of so many people.
func payOf(people int) Aggregate {
	pay := catalog.Column{Origin: "source.staff.pay", Classes: []catalog.Class{catalog.Sensitive}}
	staff := cells.Grouping{Rows: fmt.Sprintf("range(%d) AS staff(id)", people), Subject: "id"}
	members := staff.MembersWith([]cells.Amount{{SQL: "id"}})
	return Aggregate{
		Subject:  catalog.Column{Name: "id", Subject: "employee"},
		Measures: []Call{{Name: "pay", Amount: cells.Amount{SQL: "id"}, Values: []Operand{{Column: pay}}}},
		Sets:     []cells.Behind{{Members: "(" + members + ")", Cells: "(SELECT 1)", Shown: []string{"true"}}},
	}
}

func TestACollectorSaysWhyItHasNothing(t *testing.T) {
	session, err := engine.Open(t.Context(), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close() //nolint:errcheck // it only frees memory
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
		if err := collector.Add(t.Context(), c.querier, payOf(10)); err != nil {
			t.Fatal(err)
		}
		if collector.Len() != c.kept || len(collector.Measures) != 1 ||
			!strings.Contains(collector.Obstacle, c.obstacle) {
			t.Errorf("with the limit %d it has %d, and the obstacle %q", c.limit, collector.Len(), collector.Obstacle)
		}
	}
}

func TestTooManyContributionsAreNotRead(t *testing.T) {
	session, err := engine.Open(t.Context(), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	// It has no Key, which it would need to read any.
	collector := Collector{Limit: LimitFor(1_000_000)}
	if err := collector.Add(t.Context(), session, payOf(4001)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(collector.Obstacle, "over 4,000 ") || !strings.Contains(collector.Obstacle, "`memory`") {
		t.Errorf("the obstacle is %q", collector.Obstacle)
	}
	if LimitFor(0) != MaxContributions || LimitFor(1<<40) != MaxContributions {
		t.Error("ample memory changes the limit")
	}
}
