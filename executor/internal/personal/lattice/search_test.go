package lattice

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// randomProblem has subjects with several rows, NULLs, and levels that mostly nest.
func randomProblem(r *rand.Rand) *Problem {
	p := &Problem{K: 1 + r.IntN(5), L: 1 + r.IntN(4), Sensitive: make([]Sensitive, r.IntN(3))}
	records, subject, repeats := r.IntN(120), int32(None), 1+r.IntN(3)
	for range records {
		if r.IntN(repeats) == 0 {
			subject++
		}
		p.Subjects, p.Rows = append(p.Subjects, subject), append(p.Rows, 1+r.Int64N(3))
		for i, c := range p.Sensitive {
			p.Sensitive[i] = Sensitive{append(c.Values, r.Int32N(7)-1), append(c.Draws, r.Int64())}
		}
	}
	p.MaxWithheld = r.Int64N(int64(1+2*records)) >> r.IntN(4)
	for range 1 + r.IntN(4) {
		var c Column
		values := 1 + r.Int32N(9)
		for range records {
			c.Values = append(c.Values, min(r.Int32N(values), r.Int32N(values)))
		}
		for level := range 1 + r.IntN(5) {
			general, nests := make([]int32, values), r.IntN(4) > 0
			for value := range general {
				general[value] = int32(value) >> level
				if !nests {
					general[value] = r.Int32N(1 + values>>level)
				}
			}
			c.Levels = append(c.Levels, levelOf(general))
		}
		p.Columns = append(p.Columns, c)
	}
	return p
}

// passes says what a group needs, in the plainest way.
func passes(p *Problem, group []int) bool {
	subjects := map[int32]bool{}
	for _, record := range group {
		subjects[p.Subjects[record]] = true
	}
	delete(subjects, None)
	for _, c := range p.Sensitive {
		drawn, all, spoken := map[int32]int{}, map[int32]bool{}, map[int32]bool{}
		for _, record := range group {
			if subject := p.Subjects[record]; subject != None && c.Values[record] != None {
				if other, ok := drawn[subject]; !ok || c.Draws[record] < c.Draws[other] {
					drawn[subject] = record
				}
				all[c.Values[record]] = true
			}
		}
		for _, record := range drawn {
			spoken[c.Values[record]] = true
		}
		if max(len(spoken), min(2, len(all), len(drawn))) < p.L {
			return false
		}
	}
	return len(subjects) >= p.K
}

func evaluate(p *Problem, levels []int) (withheld int64, loss float64) {
	groups, total := map[[4]int32][]int{}, 0.0
	for record, rows := range p.Rows {
		var key [4]int32
		for i, c := range p.Columns {
			key[i] = c.Levels[levels[i]].General[c.Values[record]]
		}
		groups[key], total = append(groups[key], record), total+float64(rows)
	}
	costs := make([]float64, len(levels))
	for _, group := range groups {
		released := passes(p, group)
		for _, record := range group {
			if !released {
				withheld += p.Rows[record]
			}
			for i, c := range p.Columns {
				cost := 1.0
				if released {
					cost = c.Levels[levels[i]].Cost[c.Values[record]]
				}
				costs[i] += cost * float64(p.Rows[record]) / total
			}
		}
	}
	return withheld, Loss(costs)
}

func leastLoss(p *Problem, levels []int) float64 {
	least := math.Inf(1)
	if len(levels) < len(p.Columns) {
		for level := range p.Columns[len(levels)].Levels {
			least = min(least, leastLoss(p, append(levels, level)))
		}
	} else if withheld, loss := evaluate(p, levels); withheld <= p.MaxWithheld {
		least = loss
	}
	return least
}

func TestTheSearchFindsWhatTryingEveryCombinationFinds(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(1000) {
		p := randomProblem(rand.New(rand.NewPCG(seed, 4)))
		want := leastLoss(p, nil)
		for _, prunes := range []bool{true, false} {
			got, err := p.solve(t.Context(), prunes)
			withheld, loss := evaluate(p, got.Levels)
			if err != nil || got.Feasible == math.IsInf(want, 1) ||
				got.Feasible &&
					(got.Withheld != withheld || math.Abs(got.Loss-loss) > 1e-9 || math.Abs(loss-want) > 1e-9) {
				t.Fatalf(
					"seed %d, pruning %t: got %+v (%v), which withholds %d at a loss of %v; the least is %v",
					seed,
					prunes,
					got,
					err,
					withheld,
					loss,
					want,
				)
			}
			outcomes[fmt.Sprint(got.Feasible, got.Withheld > 0)]++
		}
	}
	if min(outcomes["true true"], outcomes["true false"], outcomes["false false"]) < 100 {
		t.Errorf("the problems are too alike: %v", outcomes)
	}
}

func TestACancelledSearchStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := randomProblem(rand.New(rand.NewPCG(1, 1))).Solve(ctx); !errors.Is(err, context.Canceled) ||
		got.Feasible {
		t.Errorf("got %+v, %v", got, err)
	}
}
