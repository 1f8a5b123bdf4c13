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

func TestSketchesAreThoseOfAllHashes(t *testing.T) {
	const null = 7
	random := rand.New(rand.NewPCG(3, 4))
	for _, distinct := range []int{1, 8, 9, 700, exactValues - 1, exactValues, exactValues + 1, 30_000} {
		hashes := make([]uint64, distinct) // the first stays 0
		for i := 1; i < distinct; i++ {
			hashes[i] = random.Uint64()
		}
		earlier, _ := hyperloglog.NewSketch(precision, true)
		for _, hash := range hashes[:distinct/2] {
			earlier.InsertHash(hash)
		}
		encoded, _ := earlier.MarshalBinary()
		all := earlier.Clone()
		for _, hash := range hashes {
			all.InsertHash(hash)
		}

		c := New(1)
		for chunk := range slices.Chunk(slices.Concat(hashes, []uint64{null}, hashes), 2048) {
			c.Add(null, [][]uint64{chunk})
		}
		counts, _, err := c.Finish([]string{"a"}, 1<<30, nil, Sketches{"a": encoded})
		if got := counts["a"]; err != nil || got.Nulls != 1 || got.Distinct != int64(all.Estimate()) {
			t.Errorf("%d values: got %+v and %v, want 1 null and %d values", distinct, got, err, all.Estimate())
		}
	}
}
