package profile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/axiomhq/hyperloglog"
)

func TestSparedInsertsDoNotChangeTheEstimate(t *testing.T) {
	const null = 7
	random, hashes := rand.New(rand.NewPCG(1, 2)), make([]uint64, 400_000)
	plain, _ := hyperloglog.NewSketch(precision, false)
	for i := range hashes {
		hashes[i] = null
		if i%4 > 0 {
			hashes[i] = random.Uint64()
			plain.InsertHash(hashes[i])
		}
	}
	c := New(1)
	for chunk := range slices.Chunk(hashes, 2048) {
		c.Add(null, [][]uint64{chunk})
	}
	counts, _, err := c.Finish([]string{"a"}, int64(len(hashes)), nil, nil)
	if got := counts["a"]; err != nil || got.Nulls != 100_000 || got.Distinct != int64(plain.Estimate()) {
		t.Errorf("got %+v and %v, want 100,000 nulls and %d values", got, err, plain.Estimate())
	}
}
