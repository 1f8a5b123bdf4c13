// Package private releases the cells of an aggregate under differential privacy, for each person.
//
// A grouping takes four steps:
//
//  1. Each person's rows in a cell are summed up, and that total is clamped to the measure's bounds.
//  2. Of each person's cells, a random few are kept.
//  3. The totals of each cell get noise, whose scale follows from those two limits.
//  4. A cell is released if its noisy number of people passes a threshold, which one person alone rarely does.
//
// So one person changes the chance of any result by at most the factor exp(ε), but for the chance δ that a cell
// appears which only they are in. That rests on each row being one person's, which package sensitivity checks.
package private

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/noise"
)

// Aggregate is a grouping of people's rows, or several grouping sets of them. Its strings are SQL.
type Aggregate struct {
	// RowsSQL selects the rows. Subject and the columns of Keys are columns of it.
	RowsSQL, Subject string
	Keys             []catalog.Column
	// Sets has the indexes of the keys in each grouping set.
	Sets     [][]int
	Measures []Measure

	// Table gets the released cells: their keys and measures, the index of their set in SetColumn, and false in
	// RemainderColumn.
	Table, SetColumn, RemainderColumn string
}

// Limits is what each grouping set of an aggregate keeps to.
type Limits struct {
	// Epsilon and Delta are one grouping set's part of the report's.
	Epsilon *big.Rat
	Delta   float64
	// MaxGroups is the most cells that a person counts in.
	MaxGroups int
	// MinPeople is the least that the threshold may be.
	MinPeople int
}

// Mechanism is an aggregate with its noise worked out. No data has gone into it.
type Mechanism struct {
	Aggregate
	groupings []grouping
}

// grouping is the mechanism for one grouping set.
type grouping struct {
	set  int
	keys []catalog.Column
	// totals are the numbers that get noise in each cell. With keys, the first is the number of people.
	totals []total
	noise  []noise.Laplace
	// estimators has one for each measure.
	estimators []estimator
	maxGroups  int
	// threshold is the least noisy number of people in a released cell. The one cell of a grouping without keys is
	// there whatever the data, and so needs none.
	threshold int64
}

// New shares out the limits among all that an aggregate releases. The error is noise.ErrTooWide or nil.
func New(a Aggregate, limits Limits) (*Mechanism, error) {
	m := &Mechanism{Aggregate: a}
	for set, members := range a.Sets {
		g := grouping{set: set, maxGroups: 1}
		for _, key := range members {
			g.keys = append(g.keys, a.Keys[key])
		}
		if g.hasKeys() {
			g.maxGroups = limits.MaxGroups
			g.addTotal(people)
		}
		for _, measure := range a.Measures {
			g.estimators = append(g.estimators, newEstimator(measure, g.addTotal))
		}
		if err := g.calibrate(limits); err != nil {
			return nil, err
		}
		m.groupings = append(m.groupings, g)
	}
	return m, nil
}

func (g *grouping) hasKeys() bool { return len(g.keys) > 0 }

// addTotal returns the index of a total. Measures that need the same one share it, and its part of epsilon.
func (g *grouping) addTotal(t total) int {
	if !slices.Contains(g.totals, t) {
		g.totals = append(g.totals, t)
	}
	return slices.Index(g.totals, t)
}

// calibrate gives each total an equal part of epsilon, and sets the threshold.
func (g *grouping) calibrate(limits Limits) error {
	for _, t := range g.totals {
		scale := big.NewRat(t.sensitivity(), 1)
		scale.Mul(scale, big.NewRat(int64(g.maxGroups*len(g.totals)), 1))
		scale.Quo(scale, limits.Epsilon)
		laplace, err := noise.NewLaplace(scale)
		if err != nil {
			return err
		}
		g.noise = append(g.noise, laplace)
	}
	if g.hasKeys() {
		// A person may be alone in each of their cells, where the true number is 1.
		chancePerCell := limits.Delta / float64(g.maxGroups)
		g.threshold = max(1+g.noise[0].Tail(chancePerCell), int64(limits.MinPeople))
	}
	return nil
}

// Decimal returns a number as it was written: 0.1 is one tenth, which the nearest float is not.
func Decimal(number float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', -1, 64))
	return exact
}
