//go:build integration

package noise_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"os/exec"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/personal/noise"
)

// fromOpenDP is what OpenDP's discrete Laplace mechanism gives for zeros.
type fromOpenDP struct {
	Samples []int64
	// Epsilon is its privacy loss for a sensitivity of 1.
	Epsilon float64
}

func askOpenDP(t *testing.T, scale float64, count int) (answer fromOpenDP) {
	t.Helper()
	python := os.Getenv("SLUICE_TEST_PYTHON")
	if python == "" {
		t.Fatal("SLUICE_TEST_PYTHON is not set; run `make test-integration`")
	}
	command := exec.CommandContext(
		t.Context(),
		python,
		"testdata/sample_opendp.py",
		fmt.Sprint(scale),
		fmt.Sprint(count),
	)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func largestGap(a, b []int64, scale float64) (largest float64) {
	for _, x := range probes(scale) {
		largest = max(largest, math.Abs(shareAtMost(a, x)-shareAtMost(b, x)))
	}
	return largest
}

func TestIntegrationSamplesAgreeWithOpenDP(t *testing.T) {
	// OpenDP cannot be seeded. By Kolmogorov and Smirnov, chance exceeds this gap once in a billion times.
	const count, gap = 200_000, 0.0104
	for _, exact := range scales {
		l := newLaplace(t, exact)
		theirs := askOpenDP(t, l.Scale(), count)
		found := largestGap(sample(l, noise.Secure(), count), theirs.Samples, l.Scale())
		t.Logf("scale %.6g: the distribution functions differ by at most %.4f", l.Scale(), found)
		if found > gap || math.Abs(theirs.Epsilon*l.Scale()-1) > 1e-9 {
			t.Errorf("scale %v: the gap is %.4f, and OpenDP's epsilon %v", exact, found, theirs.Epsilon)
		}
		narrower := newLaplace(t, new(big.Rat).Mul(exact, big.NewRat(3, 4)))
		if largestGap(sample(narrower, noise.Secure(), count), theirs.Samples, l.Scale()) <= gap {
			t.Errorf("scale %v: the comparison misses a quarter less noise", exact)
		}
	}
}
