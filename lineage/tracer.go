package lineage

import "github.com/sluice-data/sluice/catalog"

// The tracer interprets a plan abstractly. A leaf is one supply of rows: a scan, or the output of an
// aggregate or a union. A cell is one column of a leaf, and a value is an expression over cells.
// Joins add labels to cells and leaves, so every value made from them, earlier or later, sees them.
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
	clones     map[[2]int]int // an origin as another person's
	operations map[string]bool
	visited    int
}

// origin is a column, or an aspect, of one scan of an input.
type origin struct {
	ref    Ref
	leaf   int
	labels catalog.Column
	person int
	hashed bool // it stands for the column's hash key
}

// flow holds the origins behind a value, sorted as in Output.
type flow struct{ direct, counted, shared, keys set }

func (f flow) with(o flow) flow {
	return flow{f.direct.with(o.direct), f.counted.with(o.counted), f.shared.with(o.shared), f.keys.with(o.keys)}
}

// telling is every origin that a value says something about.
func (f flow) telling() set { return f.direct.with(f.shared).with(f.keys) }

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
	mixed    bool // its columns came from different leaves, which it hides
}

type value struct {
	cells      set // flow into it
	conditions set // those cells that decide a CASE
	keyCells   set // partition or order the window that made it
	own        flow
	copies     set // origins; see Output.Copies

	tellingNulls bool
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
		inputs: inputs, bindings: map[int][]*value{}, ctes: map[int]func() relation{},
		people: people{all: []person{{}}}, clones: map[[2]int]int{}, operations: map[string]bool{},
	}
}

func (t *tracer) mark() mark { return mark{len(t.leaves), len(t.uses)} }

func (t *tracer) leavesSince(m mark) set { return span(m.leaves, len(t.leaves)) }

// choosersSince returns the origins that decided which rows a subtree yields.
func (t *tracer) choosersSince(m mark) set {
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
	f.keys = f.keys.with(t.resolveCells(v.keyCells).telling())
	return f
}

func (t *tracer) resolveCells(cells set) flow {
	var f flow
	for _, id := range cells {
		f = f.with(t.cells[id].flow)
		f.keys = f.keys.with(t.leaves[t.cells[id].leaf].keys)
	}
	for _, id := range reach(cells, func(id int) set { return t.cells[id].peers }) {
		if peer := t.cells[id]; !cells.has(id) {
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

func (t *tracer) record(origins set, kind string) {
	for _, id := range origins {
		t.uses = append(t.uses, use{id, kind})
	}
}

// reach returns start and all that next leads to from there.
func reach(start set, next func(id int) set) set {
	seen := start
	for queue := start; len(queue) > 0; {
		var found set
		for _, id := range queue {
			found = found.with(next(id).where(func(n int) bool { return !seen.has(n) }))
		}
		seen, queue = seen.with(found), found
	}
	return seen
}
