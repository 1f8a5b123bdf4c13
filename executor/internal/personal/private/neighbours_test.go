package private

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// These tests play an attacker who knows everyone but one person. Each trial has cells of its own, so one draw makes
// thousands of independent trials.
const (
	trials        = 6000
	cellsPerTrial = 3
	othersPerCell = 25
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sortedSession gives the cells in one order, so that each gets the same noise from the same seed.
type sortedSession struct{ *engine.Session }

func (s sortedSession) EachRow(ctx context.Context, selectSQL string, row func([]any) error) error {
	return s.Session.EachRow(ctx, "FROM ("+selectSQL+") ORDER BY ALL", row)
}

func newSession(t *testing.T) sortedSession {
	t.Helper()
	session, err := engine.Open(t.Context(), engine.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, session.Close()) })
	return sortedSession{session}
}

var (
	headCount = Measure{Column: catalog.Column{Name: "people", Type: "BIGINT"}, Function: Count, High: 1}
	revenue   = Measure{
		Column:   catalog.Column{Name: "revenue", Type: "HUGEINT"},
		Function: Sum,
		OwnSQL:   "sum(x)",
		High:     10,
	}
	mean = Measure{
		Column: catalog.Column{
			Name: "mean",
			Type: "DOUBLE",
		},
		Function: Mean,
		OwnSQL:   "avg(x)",
		High:     10,
		Decimals: AnyDecimals,
	}
)

func newMechanism(t *testing.T, rowsSQL string, limits Limits, measures ...Measure) *Mechanism {
	t.Helper()
	m, err := New(Aggregate{
		RowsSQL:  rowsSQL,
		Subject:  "person",
		Keys:     []catalog.Column{{Name: "cell", Type: "BIGINT"}},
		Sets:     [][]int{{0}},
		Measures: measures,
	}, limits)
	must(t, err)
	return m
}

// drawByCell returns the measures of each released cell.
func drawByCell(t *testing.T, m *Mechanism, seed uint64) (map[int][]float64, Figures) {
	t.Helper()
	cells, err := m.Draw(t.Context(), newSession(t), rand.New(rand.NewPCG(seed, 18)))
	must(t, err)
	byCell := map[int][]float64{}
	for _, row := range cells.Rows {
		cell, err := strconv.Atoi(*row[0])
		must(t, err)
		for _, text := range row[1 : len(row)-1] {
			value, err := strconv.ParseFloat(*text, 64)
			must(t, err)
			byCell[cell] = append(byCell[cell], value)
		}
	}
	return byCell, cells.Sets[0]
}

// others has the same people in each cell, who all have the value 5.
var others = fmt.Sprintf("SELECT range // %d AS cell, range AS person, 5 AS x FROM range(%d)",
	othersPerCell, trials*cellsPerTrial*othersPerCell)

// target adds one person to each trial, with some rows of a value in each of its first cells.
func target(cells, rows, value int) string {
	return fmt.Sprintf(
		" UNION ALL SELECT %d * trial + cell, -1 - trial, %d FROM range(%d) a(trial), range(%d) b(cell), range(%d)",
		cellsPerTrial,
		value,
		trials,
		cells,
		rows,
	)
}

// attack says that the target is there if each of the first cells has at least the given measures.
type attack struct {
	measures  []Measure
	maxGroups int
	target    string
	cells     int
	atLeast   []float64
}

// loss returns the privacy loss that the attack shows of a mechanism with an epsilon of 1, after a change to it.
func (a attack) loss(t *testing.T, epsilon int64, change func(*grouping)) float64 {
	t.Helper()
	hits := func(rowsSQL string, seed uint64) (count float64) {
		m := newMechanism(
			t,
			rowsSQL,
			Limits{Epsilon: big.NewRat(epsilon, 1), Delta: 0.2, MaxGroups: a.maxGroups},
			a.measures...)
		change(&m.groupings[0])
		byCell, _ := drawByCell(t, m, seed)
		for trial := range trials {
			isHit := true
			for cell := range a.cells {
				values := byCell[trial*cellsPerTrial+cell]
				for i, least := range a.atLeast {
					isHit = isHit && values != nil && values[i] >= least
				}
			}
			if isHit {
				count++
			}
		}
		return count
	}
	return math.Log(hits(others+a.target, 1) / max(hits(others, 2), 1))
}

func TestNeighbouringInputsAreHardToTellApart(t *testing.T) {
	const count, sum = othersPerCell, 5 * othersPerCell
	manyRows := attack{[]Measure{headCount, revenue}, 1, target(1, 20, 10), 1, []float64{count + 1, sum + 10}}
	farAbove := attack{[]Measure{headCount, revenue}, 1, target(1, 20, 10), 1, []float64{count + 1, sum + 60}}
	twoCells := attack{[]Measure{headCount, revenue}, 2, target(2, 1, 10), 2, []float64{count + 1, sum + 10}}
	manyCells := attack{[]Measure{headCount}, 1, target(3, 1, 10), 3, []float64{count + 1}}
	outlier := attack{[]Measure{headCount, mean}, 1, target(1, 1, 1000), 1, []float64{count + 1, 5.6}}
	unchanged := func(*grouping) {}
	// Without its bound, a person adds more than the noise was made for.
	noClamp := func(g *grouping) { g.totals[1].high *= 1000 }
	noMaxGroups := func(g *grouping) { g.maxGroups = cellsPerTrial }
	for name, c := range map[string]struct {
		attack  attack
		epsilon int64
		change  func(*grouping)
		leaks   bool
	}{
		"many rows":                  {manyRows, 1, unchanged, false},
		"far above the bound":        {farAbove, 1, unchanged, false},
		"two cells":                  {twoCells, 1, unchanged, false},
		"more cells than max_groups": {manyCells, 1, unchanged, false},
		"an outlier in a mean":       {outlier, 1, unchanged, false},

		// The attacks must be sharp enough to find a broken mechanism.
		"half the noise":              {manyRows, 2, unchanged, true},
		"half the noise in two cells": {twoCells, 2, unchanged, true},
		"a sum without its bound":     {farAbove, 1, noClamp, true},
		"a mean without its bound":    {outlier, 1, noClamp, true},
		"no limit on cells":           {manyCells, 1, noMaxGroups, true},
	} {
		t.Run(name, func(t *testing.T) {
			// The estimate's standard error is under 0.1.
			loss := c.attack.loss(t, c.epsilon, c.change)
			t.Logf("the loss is %.2f", loss)
			if leaks := loss > 1.45; leaks != c.leaks {
				t.Errorf("the loss is %.2f, where epsilon is 1", loss)
			}
		})
	}
}

func TestACellOfOnePersonAppearsNoMoreOftenThanDelta(t *testing.T) {
	const people, delta = 20_000, 0.02
	alone := fmt.Sprintf("SELECT range AS cell, range // 2 AS person FROM range(%d), (FROM range(3) r(copy))", 2*people)
	m := newMechanism(t, alone, Limits{Epsilon: big.NewRat(1, 1), Delta: delta, MaxGroups: 2}, headCount)
	byCell, _ := drawByCell(t, m, 3)
	if share := float64(len(byCell)) / people; share > delta || share < delta/3 {
		t.Errorf("%.4f of the people show in a cell of their own, and delta is %v", share, delta)
	}
}

func TestTheIntervalsHoldFor95PercentOfTheCells(t *testing.T) {
	m := newMechanism(t, others, Limits{Epsilon: big.NewRat(4, 1), Delta: 0.2, MaxGroups: 1}, headCount, revenue, mean)
	byCell, figures := drawByCell(t, m, 4)
	for i, exact := range []float64{othersPerCell, 5 * othersPerCell, 5} {
		var within float64
		for _, values := range byCell {
			if math.Abs(values[i]-exact) <= figures.Margins[i] {
				within++
			}
		}
		share := within / float64(len(byCell))
		// A mean's interval is an upper bound, and the others are as narrow as whole units allow.
		if share < 0.945 || m.Measures[i].Function != Mean && share > 0.98 {
			t.Errorf("%s is within ±%v in %.3f of the cells", m.Measures[i].Column.Name, figures.Margins[i], share)
		}
	}
}

func TestAPersonCountsInJustMaxGroupsCellsWithinLittleMemory(t *testing.T) {
	// One in a hundred of 100,000 people is in 20 cells, and the others are in one.
	const rows = "SELECT cell, person FROM range(100000) a(person), range(20) b(cell) " +
		"WHERE person % 100 = 0 OR cell = person % 20"
	for _, most := range []int{1, fewCells, fewCells + 1, 20, 10_000} {
		session, err := engine.Open(t.Context(), engine.Options{Protected: true, MemoryLimit: 200 << 20})
		must(t, err)
		m := newMechanism(t, rows, Limits{Epsilon: big.NewRat(1e9, 1), Delta: 1e-6, MaxGroups: most}, headCount)
		cells, err := m.Draw(t.Context(), session, rand.New(rand.NewPCG(5, 18)))
		must(t, errors.Join(err, session.Close()))
		counted := 0
		for _, row := range cells.Rows {
			people, err := strconv.Atoi(*row[1])
			must(t, err)
			counted += people
		}
		if want := 99_000 + 1000*min(most, 20); counted != want {
			t.Errorf("with max_groups %d, the cells count %d, want %d", most, counted, want)
		}
	}
}
