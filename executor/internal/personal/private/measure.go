package private

import (
	"fmt"
	"math"
	"math/big"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/noise"
)

// Function is how a measure puts people's values together.
type Function string

// The functions whose sensitivity bounds can limit.
const (
	Count Function = "count"
	Sum   Function = "sum"
	Mean  Function = "avg"
)

// Measure is one column of the cells.
type Measure struct {
	Column   catalog.Column
	Function Function
	// OwnSQL aggregates one person's rows in a cell. It is "" for the number of people.
	OwnSQL string
	// Low and High bound that value, and Decimals is how many digits after the point it can have.
	Low, High float64
	Decimals  int
}

// AnyDecimals is the Decimals of a float.
const AnyDecimals = math.MaxInt

// significantDigits is how many digits of the larger bound a person's value is rounded to.
const significantDigits = 9

// confidence is that of the intervals in a report.
const confidence = 0.95

// total is a sum over a cell's people. It counts in whole units, so that its noise can be an exact integer.
type total struct {
	// ownSQL gives one person's value. If that is NULL, they add nothing. It is "" for the number of people.
	ownSQL string
	// A unit is 10^-decimals. Each person's units are clamped to low and high, and offset is then taken from them.
	decimals          int
	low, high, offset int64
}

// people counts each person once.
var people = total{high: 1}

// sensitivity returns the most that one person changes the total by.
func (t total) sensitivity() int64 {
	return max(t.high-t.offset, t.offset-t.low, 1)
}

// sumSQL returns the total over a column of people's values. NaN counts as the upper bound, where DuckDB sorts it.
func (t total) sumSQL(own string) string {
	units := fmt.Sprintf("round(CAST(%s AS DOUBLE) * 1e%d)", own, t.decimals)
	clamped := fmt.Sprintf("CAST(least(greatest(%s, %d), %d) AS BIGINT) - (%d)", units, t.low, t.high, t.offset)
	return fmt.Sprintf("coalesce(sum(CASE WHEN %s IS NOT NULL THEN %s END), 0)::BIGINT", own, clamped)
}

// unit returns the value of one unit.
func (t total) unit() *big.Rat { return Decimal(math.Pow10(-t.decimals)) }

// value returns what some units come to.
func (t total) value(units float64) float64 {
	value, _ := new(big.Rat).Mul(Decimal(units), t.unit()).Float64()
	return value
}

func (m Measure) total() total {
	if m.OwnSQL == "" {
		return people
	}
	wholeDigits := int(math.Ceil(math.Log10(max(math.Abs(m.Low), math.Abs(m.High)))))
	t := total{ownSQL: m.OwnSQL, decimals: min(m.Decimals, significantDigits-wholeDigits)}
	t.low = int64(math.Round(m.Low * math.Pow10(t.decimals)))
	t.high = int64(math.Round(m.High * math.Pow10(t.decimals)))
	return t
}

// estimator makes a measure's value of a cell's noisy totals. That takes no more of the budget.
type estimator interface {
	// value returns the measure as text that casts to its type.
	value(noisy []int64) string
	// margin returns how far the value is from the one without noise at most, with the stated confidence.
	margin(noisy []int64, distributions []noise.Laplace) float64
}

// newEstimator asks for the totals that a measure needs. addTotal returns a total's index in each cell.
func newEstimator(m Measure, addTotal func(total) int) estimator {
	t := m.total()
	if m.Function != Mean {
		return sumEstimator{total: t, index: addTotal(t)}
	}
	// Measuring from the middle of the bounds halves what one person can add.
	t.offset = (t.low + t.high) / 2
	contributors := total{ownSQL: "CASE WHEN " + m.OwnSQL + " IS NOT NULL THEN 1 END", high: 1}
	return meanEstimator{total: t, sumIndex: addTotal(t), countIndex: addTotal(contributors)}
}

// sumEstimator is for sums and counts.
type sumEstimator struct {
	total total
	index int
}

func (e sumEstimator) value(noisy []int64) string {
	units := noisy[e.index]
	if e.total.low >= 0 {
		units = max(units, 0)
	}
	value := new(big.Rat).Mul(big.NewRat(units, 1), e.total.unit())
	return value.FloatString(max(e.total.decimals, 0))
}

func (e sumEstimator) margin(_ []int64, distributions []noise.Laplace) float64 {
	return e.total.value(float64(distributions[e.index].Margin(confidence)))
}

// meanEstimator divides a noisy sum of people's means by their noisy number.
type meanEstimator struct {
	total                total
	sumIndex, countIndex int
}

func (e meanEstimator) value(noisy []int64) string {
	t := e.total
	units := float64(t.offset) + float64(noisy[e.sumIndex])/float64(max(noisy[e.countIndex], 1))
	return fmt.Sprint(t.value(math.Round(min(max(units, float64(t.low)), float64(t.high)))))
}

// margin follows from both noises being within their margins, for which each gets half of the chance to fail. With x
// in the sum, y in the count and the true mean m from the middle, the error is (x - m*y) / the noisy count.
func (e meanEstimator) margin(noisy []int64, distributions []noise.Laplace) float64 {
	const each = 1 - (1-confidence)/2
	t := e.total
	inSum := float64(distributions[e.sumIndex].Margin(each))
	inCount := float64(distributions[e.countIndex].Margin(each))
	units := (inSum + float64(t.sensitivity())*inCount) / float64(max(noisy[e.countIndex], 1))
	return t.value(math.Ceil(min(units, float64(t.high-t.low))))
}
