package lattice

import (
	"context"
	"math"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/personal/closeness"
)

// Local is what local recoding needs beyond its Problem.
type Local struct {
	// Links are columns of codes, or None. Records that share a code in one of them are not parted.
	Links [][]int32
	// Draws has a pseudo-random number for each record. It decides which records a group lends, so it must not depend
	// on their order.
	Draws []int64
	// Disjoint is set if each group must have all records that its labels match, as the cells of an aggregate must.
	Disjoint bool
}

// Recoding is the result of local recoding. It is not Feasible if it withholds too many rows.
type Recoding struct {
	Feasible bool
	// Groups are the released groups. Two of them may have labels that look alike, and so form one.
	Groups []Group
	// Withheld has the other records, at the levels at which their groups have failed.
	Withheld Group
	Loss     float64
}

// Group is some records, in rising order, with a level for each column.
type Group struct {
	Records []int32
	Levels  []int
}

// Recode chooses levels group by group. It starts with the groups of the coarsest levels, and splits each for as long
// as all parts meet k, l and t. The choice of splits is greedy, and does not depend on the order of the records.
//
// Splitting withholds nothing, so the whole that t refers to is settled at the start.
func (p *Problem) Recode(ctx context.Context, local Local) (Recoding, error) {
	r := newRecoder(p, local)
	best := r.recodeFrom(ctx, p.coarsest())
	if best.Feasible && !local.Disjoint {
		return best, ctx.Err()
	}
	// Finer levels can withhold less, if they do not nest or there is a t. And one rare value stops a disjoint split,
	// where the best single levels would withhold it. Starting from those never does worse than they do.
	global, err := p.Solve(ctx)
	if err != nil || !global.Feasible {
		return best, err
	}
	if refined := r.recodeFrom(ctx, global.Levels); !best.Feasible || refined.Loss < best.Loss-lossTolerance {
		best = refined
	}
	return best, ctx.Err()
}

// lossTolerance is more than the order of its terms can change a loss by.
const lossTolerance = 1e-9

// recoder holds the state of local recoding.
type recoder struct {
	grouper
	Local
	bundles bundles
	// whole is nil if there is no t.
	whole *closeness.Whole
	// partOf is scratch space: for each code, its part's index plus one.
	partOf []int32
	// nested remembers the answers of mayDescend.
	nested map[descent]bool
}

// descent is a move from one level of a column to a finer one.
type descent struct{ column, from, to int }

func newRecoder(p *Problem, local Local) *recoder {
	values := 0
	for _, c := range p.Columns {
		values = max(values, len(c.Levels[0].General))
	}
	return &recoder{
		grouper: grouper{Problem: p},
		Local:   local,
		bundles: newBundles(len(p.Rows), local.Links),
		partOf:  make([]int32, values),
		nested:  map[descent]bool{},
	}
}

func (r *recoder) recodeFrom(ctx context.Context, levels []int) Recoding {
	roots, withheld := r.roots(ctx, levels)
	if r.Closeness != nil {
		r.whole = r.Closeness.WholeOf(roots)
	}
	result := Recoding{
		Feasible: r.rowsOf(withheld) <= r.MaxWithheld,
		Withheld: Group{Records: withheld, Levels: levels},
	}
	var pending []Group
	for _, records := range roots {
		pending = append(pending, Group{Records: records, Levels: slices.Clone(levels)})
	}
	for len(pending) > 0 && ctx.Err() == nil {
		group := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		r.tighten(group)
		if best := r.bestSplit(group); best != nil {
			pending = append(pending, best.groups(group.Levels)...)
		} else {
			result.Groups = append(result.Groups, group)
		}
	}
	result.Loss = r.loss(result)
	return result
}

// roots returns the groups that pass at some levels, and the records of those that do not.
func (r *recoder) roots(ctx context.Context, levels []int) (passing [][]int32, withheld []int32) {
	current := r.ungrouped()
	for i, c := range r.Columns {
		var next grouping
		level := c.Levels[levels[i]]
		r.split(&current, &next, &axis{values: c.Values}, &step{Level: level, codes: level.codes()})
		withheld = append(withheld, next.lost...)
		current = next
	}
	passing, failed := r.settle(ctx, &current, math.MaxInt64)
	withheld = append(withheld, failed.lost...)
	slices.Sort(withheld)
	return passing, withheld
}

// tighten gives a group the most precise labels that all its records share.
func (r *recoder) tighten(g Group) {
	for i, c := range r.Columns {
		first, from := c.Values[g.Records[0]], g.Levels[i]
		for to := from - 1; to >= 0; to-- {
			level := c.Levels[to]
			differs := func(record int32) bool { return level.General[c.Values[record]] != level.General[first] }
			costsNoMore := level.Cost[first] <= c.Levels[g.Levels[i]].Cost[first]
			if costsNoMore && r.mayDescend(descent{i, from, to}) && !slices.ContainsFunc(g.Records, differs) {
				g.Levels[i] = to
			}
		}
	}
}

// mayDescend is false if groups must be disjoint, and a label of the finer level could reach into another group.
func (r *recoder) mayDescend(d descent) bool {
	if !r.Disjoint {
		return true
	}
	nests, isKnown := r.nested[d]
	if !isKnown {
		levels := r.Columns[d.column].Levels
		nests = levels[d.to].within(levels[d.from])
		r.nested[d] = nests
	}
	return nests
}

// passes reports whether records in rising order meet k, l and t as a group.
func (r *recoder) passes(records []int32) bool {
	return r.mayPass(records) && (r.L <= 2 || r.diverse(records)) && (r.whole == nil || r.whole.IsClose(records))
}

// cost is what a record's cell costs at a level.
func (r *recoder) cost(column, level int, record int32) float64 {
	c := &r.Columns[column]
	return c.Levels[level].Cost[c.Values[record]]
}

func (r *recoder) loss(of Recoding) float64 {
	withheld := float64(r.rowsOf(of.Withheld.Records))
	total := withheld
	costs := slices.Repeat([]float64{withheld}, len(r.Columns))
	for _, g := range of.Groups {
		rows := float64(r.rowsOf(g.Records))
		total += rows
		for column, level := range g.Levels {
			costs[column] += rows * r.cost(column, level, g.Records[0])
		}
	}
	for column := range costs {
		costs[column] /= max(total, 1)
	}
	return Loss(costs)
}
