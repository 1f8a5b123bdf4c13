// Package noise samples the discrete Laplace distribution exactly, for differential privacy.
//
// A sampler that takes the logarithm of a random float leaves gaps between its results, and those give the true value
// away. This one only compares random integers, by the method of Canonne, Kamath and Steinke, "The Discrete Gaussian
// for Differential Privacy" (arXiv 2004.00010). Floats appear only in thresholds and margins, which no data goes into.
package noise

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
)

// scaleBits is the most bits that a scale's numerator has. It leaves a sample room to be 2,000 times the scale.
const scaleBits = 52

// ErrTooWide means that samples of a scale might not fit in 64 bits.
var ErrTooWide = errors.New("the noise would be too large to compute")

// Laplace is the distribution that gives each integer x a probability in proportion to exp(-|x| / scale).
//
// If one person changes some integers by at most d in all, adding noise of the scale d/ε to each is ε-differentially
// private.
type Laplace struct {
	numerator, denominator uint64
}

// NewLaplace returns the distribution with a positive scale. It rounds that up, which only adds privacy.
func NewLaplace(scale *big.Rat) (Laplace, error) {
	spareBits := scaleBits - ceiling(scale).BitLen()
	if spareBits < 0 {
		return Laplace{}, ErrTooWide
	}
	denominator := uint64(1) << spareBits
	numerator := ceiling(new(big.Rat).Mul(scale, new(big.Rat).SetUint64(denominator)))
	return Laplace{numerator: numerator.Uint64(), denominator: denominator}, nil
}

func ceiling(positive *big.Rat) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(positive.Num(), positive.Denom(), new(big.Int))
	if remainder.Sign() > 0 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient
}

// Sample returns one value.
func (l Laplace) Sample(random *rand.Rand) int64 {
	for {
		magnitude := int64(geometric(random, l.numerator) / l.denominator) //nolint:gosec // see scaleBits
		if isPositive := bernoulli(random, 1, 2); isPositive {
			return magnitude
		}
		// Zero must not count on both sides.
		if magnitude > 0 {
			return -magnitude
		}
	}
}

// geometric returns x >= 0 with a probability in proportion to exp(-x / scale). The quotient and the remainder of
// x / scale are independent, and are drawn one after the other.
func geometric(random *rand.Rand, scale uint64) uint64 {
	remainder := random.Uint64N(scale)
	for !bernoulliExp(random, remainder, scale) {
		remainder = random.Uint64N(scale)
	}
	var quotient uint64
	for bernoulliExp(random, 1, 1) {
		quotient++
	}
	return quotient*scale + remainder
}

// bernoulliExp is true with the probability exp(-γ), for γ = numerator / denominator <= 1.
//
// Trial k succeeds with the probability γ/k. The chance that the first failure is an odd one is 1 - γ + γ²/2! - ...
func bernoulliExp(random *rand.Rand, numerator, denominator uint64) bool {
	trial := uint64(1)
	for bernoulli(random, numerator, denominator) && bernoulli(random, 1, trial) {
		trial++
	}
	return trial%2 == 1
}

// bernoulli is true with the probability numerator / denominator. Uint64N has no bias.
func bernoulli(random *rand.Rand, numerator, denominator uint64) bool {
	return random.Uint64N(denominator) < numerator
}

// Scale returns the distribution's scale.
func (l Laplace) Scale() float64 {
	return float64(l.numerator) / float64(l.denominator)
}

// Tail returns the least positive integer that a sample reaches or exceeds with at most some probability.
func (l Laplace) Tail(probability float64) int64 {
	// A sample is at least m with the probability q^m / (1 + q), where q = exp(-1 / scale).
	q := math.Exp(-1 / l.Scale())
	return max(int64(math.Ceil(-l.Scale()*math.Log(probability*(1+q)))), 1)
}

// Margin returns the least m such that a sample lies from -m to m with at least some confidence, such as 0.95.
func (l Laplace) Margin(confidence float64) int64 {
	return l.Tail((1-confidence)/2) - 1
}
