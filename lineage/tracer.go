package lineage

import "github.com/sluice-data/sluice/catalog"

// tracer walks a plan and computes with the origins of values instead of the values themselves.
//
//   - A leaf is one source of rows: a scan, or the output of an aggregate or a union.
//   - A cell is one column of a leaf.
//   - An origin is a column, or an aspect, of one scan of an input.
//   - A value is an expression over cells.
//
// Origins, cells and leaves are identified by their index in the slices below. Joins add labels to cells and leaves
// rather than to values, so that every value made from them sees the labels, whether it was made earlier or later.
type tracer struct {
	inputs     map[string]catalog.Relation
	origins    []origin
	cells      []*cell
	leaves     []*leaf
	uses       []use
	equalities [][2]Ref

	bindings   map[int][]*value        // by the plan's table index
	ctes       map[int]func() relation // by the plan's table index
	correlated []relation              // the outer columns of the subqueries being walked, innermost last
	people     people
	clones     map[[2]int]int // maps an origin and a person to the origin's clone for that person
	operations map[string]bool
	visited    int // operators, counted against maxOperators
}

// origin is a column, or an aspect, of one scan of an input.
type origin struct {
	ref    Ref
	leaf   int
	labels catalog.Column
	person int
	hashed bool // it stands for the column's hash key
}

// flow holds the origins behind a value, in the same four groups as Output.
type flow struct {
	direct, counted, shared, keys set
	summary                       bool // see Output.Summary
}

func (f flow) with(o flow) flow {
	return flow{
		direct:  f.direct.with(o.direct),
		counted: f.counted.with(o.counted),
		shared:  f.shared.with(o.shared),
		keys:    f.keys.with(o.keys),
		summary: f.summary || o.summary,
	}
}

// revealed returns every origin that the value reveals something about.
func (f flow) revealed() set { return f.direct.with(f.shared).with(f.keys) }

type cell struct {
	flow
	leaf  int
	peers set // cells that a join compared with this one
}

type leaf struct {
	keys     set  // origins by which its rows were looked up
	links    set  // leaves whose rows were matched with its own
	personal bool // each row is about one person
	person   int  // leaves with the same number were joined on a subject
	mixed    bool // it is a union, and the columns of some branch came from different leaves
}

type value struct {
	cells      set  // the cells that flow into the value
	conditions set  // the cells among those that decide a CASE
	keyCells   set  // the cells that partition or order the window that made the value
	own        flow // origins that belong to the value itself, and to none of its cells
	copies     set  // origins; see Output.Copies

	tellingNulls bool // see Output.TellingNulls
	virtual      bool // rowid and the like, which may be scanned and never used
}

type relation struct {
	values   []*value
	leaves   set
	order    set // origins that its rows are sorted by
	position set // origins whose stored order its rows still have
}

type use struct {
	origin int
	kind   string
}

// mark remembers a point of the walk, to find the leaves and uses that a subtree added.
type mark struct{ leaves, uses int }

func newTracer(inputs map[string]catalog.Relation) *tracer {
	return &tracer{
		inputs:     inputs,
		bindings:   map[int][]*value{},
		ctes:       map[int]func() relation{},
		people:     people{all: []person{{}}},
		clones:     map[[2]int]int{},
		operations: map[string]bool{},
	}
}

func (t *tracer) mark() mark { return mark{len(t.leaves), len(t.uses)} }

func (t *tracer) leavesSince(m mark) set { return span(m.leaves, len(t.leaves)) }

// filtersSince returns the origins that decided which rows a subtree yields.
func (t *tracer) filtersSince(m mark) set {
	var origins set
	for _, u := range t.uses[m.uses:] {
		if u.kind == useFilter || u.kind == useJoin {
			origins = origins.with(set{u.origin})
		}
	}
	return origins
}

func (t *tracer) newLeaf() int {
	id := len(t.leaves)
	t.leaves = append(t.leaves, &leaf{person: id})
	return id
}

func (t *tracer) newValue(leaf int, f flow) *value {
	t.cells = append(t.cells, &cell{flow: f, leaf: leaf})
	return &value{cells: set{len(t.cells) - 1}}
}

func (t *tracer) newOrigin(o origin) set {
	t.origins = append(t.origins, o)
	return set{len(t.origins) - 1}
}

// resolve returns all that is known so far of where a value comes from.
func (t *tracer) resolve(v *value) flow {
	f := t.resolveCells(v.cells).with(v.own)
	f.keys = f.keys.with(t.resolveCells(v.keyCells).revealed())
	return f
}

func (t *tracer) resolveCells(cells set) flow {
	var f flow
	for _, id := range cells {
		f = f.with(t.cells[id].flow)
		f.keys = f.keys.with(t.leaves[t.cells[id].leaf].keys)
	}
	for _, id := range reach(cells, func(id int) set { return t.cells[id].peers }) {
		if !cells.has(id) {
			peer := t.cells[id]
			f.shared = f.shared.with(peer.direct).with(peer.shared)
			f.keys = f.keys.with(peer.keys)
		}
	}
	return f
}

// read returns the origins whose values are read to compute v.
func (t *tracer) read(v *value) set {
	var origins set
	for _, id := range v.cells.with(v.keyCells) {
		origins = origins.with(t.cells[id].direct)
	}
	return origins
}

// recordUse notes that the origins shape the result's rows, by the given kind of use.
func (t *tracer) recordUse(origins set, kind string) {
	for _, id := range origins {
		t.uses = append(t.uses, use{id, kind})
	}
}

// reach returns start and every id that can be reached from it by repeating next.
func reach(start set, next func(id int) set) set {
	seen := start
	for queue := start; len(queue) > 0; {
		var found set
		for _, id := range queue {
			found = found.with(next(id).where(func(n int) bool { return !seen.has(n) }))
		}
		seen = seen.with(found)
		queue = found
	}
	return seen
}
