package noise_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/personal/noise"
)

var scales = []*big.Rat{big.NewRat(1, 3), big.NewRat(1, 1), big.NewRat(15, 2), big.NewRat(5_000_000_000, 7)}

func newLaplace(t *testing.T, scale *big.Rat) noise.Laplace {
	t.Helper()
	l, err := noise.NewLaplace(scale)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func sample(l noise.Laplace, random *rand.Rand, count int) []int64 {
	samples := make([]int64, count)
	for i := range samples {
		samples[i] = l.Sample(random)
	}
	return samples
}

func shareAtMost(samples []int64, limit int64) float64 {
	var count float64
	for _, x := range samples {
		if x <= limit {
			count++
		}
	}
	return count / float64(len(samples))
}

// probes are the points at which two distributions of a scale are compared.
func probes(scale float64) (points []int64) {
	for step := -16; step <= 16; step++ {
		points = append(points, int64(step), int64(float64(step)*scale/4))
	}
	return points
}

// atLeast is the probability that a sample reaches a positive integer.
func atLeast(scale float64, m int64) float64 {
	return math.Exp(-float64(m)/scale) / (1 + math.Exp(-1/scale))
}

func TestSamplesHaveTheDistribution(t *testing.T) {
	// By the inequality of Dvoretzky, Kiefer and Wolfowitz, chance exceeds this gap once in a billion times.
	const count, gap = 200_000, 0.0074
	for name, random := range map[string]*rand.Rand{"seeded": rand.New(rand.NewPCG(1, 8)), "secure": noise.Secure()} {
		for _, exact := range scales {
			scale, _ := exact.Float64()
			samples := sample(newLaplace(t, exact), random, count)
			for _, x := range probes(scale) {
				want := 1 - atLeast(scale, x+1)
				if x < 0 {
					want = atLeast(scale, -x)
				}
				if got := shareAtMost(samples, x); math.Abs(got-want) > gap {
					t.Errorf("%s, scale %v: %.4f of the samples are at most %d, want %.4f", name, scale, got, x, want)
				}
			}
		}
	}
}

func TestTailsAndMarginsAreTheLeastThatHold(t *testing.T) {
	for _, exact := range scales {
		l := newLaplace(t, exact)
		for _, chance := range []float64{0.025, 1e-6, 1e-30} {
			m := l.Tail(chance)
			if atLeast(l.Scale(), m) > chance || m > 1 && atLeast(l.Scale(), m-1) <= chance {
				t.Errorf("scale %v: the tail of %v starts at %d", exact, chance, m)
			}
		}
		samples := sample(l, rand.New(rand.NewPCG(2, 8)), 50_000)
		margin := l.Margin(0.95)
		if within := shareAtMost(samples, margin) - shareAtMost(samples, -margin-1); within < 0.945 {
			t.Errorf("scale %v: %.3f of the samples are within %d", exact, within, margin)
		}
	}
}

func TestAScaleIsNeverRoundedDown(t *testing.T) {
	for _, exact := range append(scales, big.NewRat(1, math.MaxInt64), big.NewRat(1<<52-1, 1)) {
		if got := new(big.Rat).SetFloat64(newLaplace(t, exact).Scale()); got.Cmp(exact) < 0 {
			t.Errorf("the scale %v has become %v", exact, got)
		}
	}
	if _, err := noise.NewLaplace(big.NewRat(1<<53, 1)); !errors.Is(err, noise.ErrTooWide) {
		t.Errorf("a scale of 2^53 gives %v", err)
	}
}
