package lattice

import (
	"context"
	"math"
	"slices"
)

const (
	// tolerance is the difference under which two scores tie.
	tolerance = 1e-12
	// maxRemembered bounds the memory of a search. Beyond it, the search only prunes less.
	maxRemembered = 1 << 20
)

// search walks a tree that fixes one more axis at each depth, coarse steps first. A score is the
// sum of log(1 + mean cost) over axes, which orders combinations as their loss does.
//
// Loss is not monotonic, since a finer level costs less but withholds more. The set of withheld rows is monotonic: what
// a node withholds is also withheld in all nodes below it, and in its siblings with finer steps.
type search struct {
	grouper
	axes   []axis
	total  float64
	prunes bool

	path      []byte     // the step of each axis
	groupings []grouping // by the number of axes that are fixed
	bounds    map[string]lowerBound

	best  Solution
	score float64
}

// lowerBound holds lower bounds on the costs of all feasible combinations under a node.
type lowerBound struct {
	// extra is, for each fixed axis, what the withheld rows cost beyond their generalization.
	extra []float64
	// rest is the score of the axes that are not yet fixed: infinite if nothing is feasible.
	rest float64
}

// Solve returns the combination of levels with the least loss. Of adjacent levels that do the same, it takes the
// finest. A column has at most 256 levels.
func (p *Problem) Solve(ctx context.Context) (Solution, error) { return p.solve(ctx, true) }

func (p *Problem) solve(ctx context.Context, prunes bool) (Solution, error) {
	s := &search{
		grouper:   grouper{Problem: p},
		axes:      p.axes(),
		prunes:    prunes,
		score:     math.Inf(1),
		path:      make([]byte, len(p.Columns)),
		groupings: make([]grouping, len(p.Columns)+1),
		bounds:    map[string]lowerBound{},
	}
	s.groupings[0] = p.ungrouped()
	s.total = float64(max(p.rowsOf(s.groupings[0].records), 1))
	s.best.Levels = p.coarsest()
	s.descend(ctx, 0, nil)
	return s.best, ctx.Err()
}

func (s *search) step(depth int) *step { return &s.axes[depth].steps[s.path[depth]] }

// descend tries the steps of one axis, and returns a lower bound for the score of that axis and all later ones.
func (s *search) descend(ctx context.Context, depth int, extra []float64) float64 {
	least := math.Inf(1)
	for i := len(s.axes[depth].steps) - 1; i >= 0 && ctx.Err() == nil; i-- {
		s.path[depth] = byte(i)
		f := s.inherit(depth, extra)
		if s.promising(f) {
			s.explore(ctx, depth, extra, &f)
		}
		if s.prunes && len(s.bounds) < maxRemembered {
			s.bounds[string(s.path[:depth+1])] = f
		}
		least = min(least, s.axisScore(depth, f.extra[depth])+f.rest)
	}
	return least
}

// inherit bounds a node without looking at a record: by its parent, and by the nodes that are coarser on one axis.
func (s *search) inherit(depth int, extra []float64) lowerBound {
	f := lowerBound{extra: append(slices.Clone(extra), 0), rest: s.restScore(depth, s.groupings[depth].rows)}
	neighbour := slices.Clone(s.path[:depth+1])
	for d := range neighbour {
		for _, coarser := range s.step(d).coarser {
			neighbour[d] = byte(coarser)
			known := s.bounds[string(neighbour)]
			f.rest = max(f.rest, known.rest)
			for i, cost := range known.extra {
				f.extra[i] = max(f.extra[i], cost)
			}
		}
		neighbour[d] = s.path[d]
	}
	return f
}

// explore groups the records of a node and raises its lower bound. It searches below the node if that may still beat
// the best score.
func (s *search) explore(ctx context.Context, depth int, extra []float64, f *lowerBound) {
	g := &s.groupings[depth+1]
	s.split(&s.groupings[depth], g, &s.axes[depth], s.step(depth))
	if g.rows > s.MaxWithheld {
		f.rest = math.Inf(1)
	}
	f.extra = append(slices.Clone(extra), 0)
	f.rest = max(f.rest, s.restScore(depth, g.rows))
	for d := 0; d <= depth && g.rows <= s.MaxWithheld; d++ {
		f.extra[d] += s.extraCost(d, g.lost)
		f.extra[depth] += s.extraCost(depth, s.groupings[d].lost)
	}
	switch {
	case !s.promising(*f):
	case depth+1 < len(s.axes):
		f.rest = max(f.rest, s.descend(ctx, depth+1, f.extra))
	default:
		s.consider(ctx, g, f.extra)
	}
}

// consider scores a complete combination, and keeps it if it is the best so far.
func (s *search) consider(ctx context.Context, g *grouping, extra []float64) {
	failed := grouping{rows: g.rows}
	if s.L > 2 || s.Closeness != nil {
		_, failed = s.settle(ctx, g, s.MaxWithheld)
	}
	var score float64
	for d := range s.axes {
		score += s.axisScore(d, extra[d]+s.extraCost(d, failed.lost))
	}
	if failed.rows > s.MaxWithheld || score >= s.score-tolerance {
		return
	}
	s.score = score
	s.best.Feasible = true
	s.best.Withheld = failed.rows
	s.best.Loss = math.Expm1(score / float64(len(s.axes)))
	for d, a := range s.axes {
		s.best.Levels[a.column] = s.step(d).level
	}
}

// promising reports whether a node with this bound may still beat the best score.
func (s *search) promising(f lowerBound) bool {
	score := f.rest
	for d, extra := range f.extra {
		score += s.axisScore(d, extra)
	}
	return !s.prunes || score < s.score-tolerance
}

func (s *search) axisScore(depth int, extra float64) float64 {
	return math.Log1p((s.step(depth).cost + extra) / s.total)
}

// restScore is what withheld rows alone cost on the axes after a depth.
func (s *search) restScore(depth int, withheld int64) float64 {
	return float64(len(s.axes)-depth-1) * math.Log1p(float64(withheld)/s.total)
}

// extraCost returns what withholding the records costs on one axis, beyond the cost of generalizing them.
func (s *search) extraCost(depth int, records []int32) (sum float64) {
	values, cost := s.axes[depth].values, s.step(depth).Cost
	for _, record := range records {
		sum += float64(s.Rows[record]) * (1 - cost[values[record]])
	}
	return sum
}
