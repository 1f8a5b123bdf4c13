package closeness

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOrderedValuesAreOneStepApart(t *testing.T) {
	// Nine people earn 3,000 to 11,000. No one has the codes between theirs, which therefore are no steps.
	table := Table{
		Rows:    slices.Repeat([]int64{1}, 9),
		Columns: []Column{{Values: []int32{0, 2, 4, 6, 8, 10, 12, 14, 16}, Codes: 20, Ordered: true}},
	}
	whole := table.WholeOf([][]int32{{0, 1, 2, 3, 4, 5, 6, 7, 8}})
	for want, group := range map[float64][]int32{0.375: {0, 1, 2}, 1.0 / 6: {0, 2, 6}} {
		if got := whole.columns[0].distance(group, table.Rows); math.Abs(got-want) > 1e-12 {
			t.Errorf("%v is at %v, want %v", group, got, want)
		}
	}
}

func TestWhatIsReleasedIsCloseToItself(t *testing.T) {
	partly := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 9))
		table := Table{T: 0.1 + 0.3*random.Float64(), Columns: []Column{{Codes: 6, Ordered: seed%2 == 0}}}
		groups := make([][]int32, 8)
		for record := range int32(80) {
			table.Rows = append(table.Rows, 1+random.Int64N(3))
			table.Columns[0].Values = append(table.Columns[0].Values, random.Int32N(6))
			groups[record%8] = append(groups[record%8], record)
		}
		released, distant := table.Withhold(t.Context(), groups, math.MaxInt64)
		whole := table.WholeOf(released)
		if len(released)+len(distant) != 8 ||
			slices.ContainsFunc(released, func(g []int32) bool { return !whole.IsClose(g) }) {
			t.Errorf("seed %d: %v is released, and %v withheld", seed, released, distant)
		}
		if len(released) > 0 && len(distant) > 0 {
			partly++
		}
	}
	if partly < 50 {
		t.Errorf("only %d tables have both kinds of group", partly)
	}
}
