package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// relabelling carries changed labels through the lake, in one transaction.
type relabelling struct {
	*Project
	planner    *engine.Planner
	directives directives
	// seen holds datasets as they will be. Those in changed differ from the catalog's; those in queue are yet to be looked at.
	seen      map[string]*table
	changed   map[string]bool
	queue     []string
	history   map[catalog.Key]catalog.Dataset
	change    catalog.Change
	decisions []catalog.AuditEntry
	// lost holds the restricted columns that datasets no longer have, and that others may have taken from them.
	lost    map[string][]catalog.Column
	readers func() (map[string][]string, error)
	// revised holds the derivations that a withdrawn label has changed, and wasClosed the closed tables that it has reached.
	revised   map[string]derivations
	wasClosed map[string]bool
}

// relabel has begin make the first changes, and follows them up.
func (p *Project) relabel(
	ctx context.Context,
	planner *engine.Planner,
	begin func(*relabelling) error,
) (contract.Relabelled, error) {
	for attempt := 1; ; attempt++ {
		r := &relabelling{
			Project: p,
			planner: planner,
			seen:    map[string]*table{},
			changed: map[string]bool{},
			history: map[catalog.Key]catalog.Dataset{},
		}
		r.lost, r.readers = map[string][]catalog.Column{}, sync.OnceValues(
			func() (map[string][]string, error) { return p.madeFrom(ctx) },
		)
		r.revised, r.wasClosed = map[string]derivations{}, map[string]bool{}
		var err error
		if r.directives, err = p.readDirectives(ctx); err == nil {
			err = begin(r)
		}
		for ; len(r.queue) > 0 && err == nil; r.queue = r.queue[1:] {
			err = r.visit(ctx, r.queue[0])
		}
		result := contract.Relabelled{Marks: []contract.Mark{}, Tables: []string{}, Closed: []contract.ClosedTable{}}
		for _, name := range slices.Sorted(maps.Keys(r.changed)) {
			t := r.seen[name]
			r.change.Expect(catalog.DatasetKey(name), t.revision)
			r.change.PutDataset(t.Dataset)
			r.change.PutJSON(shapeKey(t.Name), struct{}{})
			if t.memory.Fingerprint = ""; t.Kind == catalog.Table || t.Kind == catalog.Sink {
				r.change.PutJSON(memoryKey(name), t.memory)
			}
			if result.Tables = append(result.Tables, name); len(t.Closed) > 0 {
				result.Closed = append(result.Closed, closedTable(t))
			} else if r.wasClosed[name] {
				result.Reopened = append(result.Reopened, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.wasClosed)) {
			if !r.changed[name] {
				result.Closed = append(result.Closed, closedTable(r.seen[name]))
			}
		}
		for key, version := range r.history {
			r.change.PutJSON(key, version)
		}
		if err == nil && len(r.change.Put) > 0 {
			r.change.Expect(directivesKey, r.directives.revision)
			err = p.trail.Commit(ctx, r.change, r.decisions...)
		}
		if err == nil {
			p.catchUp(ctx, result.Tables...) // a closed table's log goes; `maintain` tells of a failure
		}
		if !errors.Is(err, catalog.ErrConflict) || attempt == maxAttempts {
			return result, err
		}
	}
}

func closedTable(t *table) contract.ClosedTable {
	fix := "ingest it again with --area protected"
	switch {
	case t.View != "":
		fix = fmt.Sprintf("mend the step %s if the gate denies it, and run it", t.Step)
	case t.saved():
		fix = "save a query over it with `sluice query --save`; that deletes the table's old files"
	case t.Pipeline != "":
		fix = fmt.Sprintf(
			"mend the step %s if the gate denies it, and run it with `mode: overwrite`; that deletes the table's old files",
			t.Step,
		)
	}
	if t.Kind == catalog.Sink {
		fix = fmt.Sprintf(
			"take the rows back from %s; mend the step %s, and run it with `mode: overwrite`",
			sinkPlaces(t),
			t.Step,
		)
	}
	return contract.ClosedTable{Table: t.Name, Violations: t.Closed, Fix: fix}
}

func (r *relabelling) dataset(ctx context.Context, name string) (*table, error) {
	if r.seen[name] == nil {
		found, err := r.readTables(ctx, name)
		if err != nil {
			return nil, err
		}
		r.seen[name] = found[0]
		// A step that commits meanwhile may have read it under its old labels.
		r.change.Expect(catalog.DatasetKey(name), found[0].revision)
	}
	return r.seen[name], nil
}

// tighten gives a dataset stricter labels, and queues what is made from it.
func (r *relabelling) tighten(t *table, fresh catalog.Relation) error {
	lost := r.noteLost(t, fresh)
	if stricter := lineage.Tighten(t.Relation, fresh); digest(stricter) != digest(t.Relation) {
		t.Relation, r.changed[t.Name] = stricter, true
	} else if !lost {
		return nil
	}
	readers, err := r.readers()
	for _, name := range readers[t.Name] {
		if !slices.Contains(r.queue[min(1, len(r.queue)):], name) {
			r.queue = append(r.queue, name)
		}
	}
	return err
}

// noteLost reports whether fresh has a new class for a column that the dataset no longer has.
func (r *relabelling) noteLost(t *table, fresh catalog.Relation) bool {
	known := catalog.Relation{Name: t.Name, Columns: r.lost[t.Name]}
	before := labelDigest(known)
	for _, c := range fresh.Columns {
		_, kept := t.Column(c.Name)
		if _, noted := known.Column(c.Name); c.Restricted() && !kept && !noted {
			known.Columns = append(known.Columns, c)
		}
	}
	known.Columns = lineage.Tighten(known, fresh).Columns
	r.lost[t.Name] = known.Columns
	return labelDigest(known) != before
}

func (r *relabelling) visit(ctx context.Context, name string) error {
	t, err := r.dataset(ctx, name)
	if err != nil {
		return err
	}
	if t.Kind == catalog.Source {
		return r.tighten(t, r.directives.marked(t.Relation, nil))
	}
	stored, err := r.derivationsOf(ctx, name)
	for i := 0; i < len(stored.All) && err == nil; i++ {
		if !stored.All[i].isGone(t) {
			err = r.judgeAgain(ctx, t, stored.All[i])
		}
	}
	return err
}

func (r *relabelling) derivationsOf(ctx context.Context, name string) (derivations, error) {
	if revised, ok := r.revised[name]; ok {
		return revised, nil
	}
	stored, _, err := catalog.Read[derivations](ctx, r.store, derivationsKey(name))
	return stored, err
}

// inputLabels returns what a derivation has read, under today's labels.
func (r *relabelling) inputLabels(ctx context.Context, d derivation) (map[string]catalog.Relation, error) {
	inputs := map[string]catalog.Relation{}
	for _, name := range d.Analysis.Inputs {
		input, err := r.dataset(ctx, lineage.Unversioned(name))
		if err != nil {
			return nil, err
		}
		labels := input.Relation
		labels.Columns = slices.Concat(labels.Columns, r.lost[input.Name])
		inputs[name] = labels
	}
	return inputs, nil
}

// judgeAgain asks the gate whether rows could be written today, with what was measured then.
func (r *relabelling) judgeAgain(ctx context.Context, t *table, d derivation) error {
	inputs, err := r.inputLabels(ctx, d)
	if err != nil {
		return err
	}
	result := r.directives.marked(
		lineage.Tighten(d.Result, d.Analysis.Label(t.Name, d.Result.Columns, inputs)),
		d.Anonymize,
	)
	input := policy.Input{
		Action: "write", Principal: r.system("labels"), Object: t.Name, Phase: "after",
		Step: d.Step, Inputs: d.Inputs, Measured: d.Measured, Target: asTarget(result, t.Area),
	}
	r.setWaivers(&input, d.Waivers)
	block, output, unbound := r.bind(ctx, r.planner, d.Anonymize, result, t.Area == catalog.Open)
	if block != nil {
		input.Anonymize = block.Policy()
	}
	if t.Area == catalog.Open {
		// A block that can no longer be bound, for want of its hierarchy file, lifts nothing.
		entry, err := r.guard.Judge(ctx, input)
		if err != nil {
			return err
		}
		if entry.Outcome = "relabelled"; !entry.Allowed {
			if len(t.Closed) == 0 {
				r.changed[t.Name] = true
			}
			entry.Outcome, t.Closed = "closed", entry.Violations
			if unbound == nil {
				_, output, _ = r.bind(ctx, r.planner, d.Anonymize, result, false) // it has just been bound
			}
		}
		r.decisions = append(r.decisions, entry)
	}
	if d.Ended > 0 {
		if err := r.tightenHistory(ctx, output, d.Ended); err != nil {
			return err
		}
	}
	return r.tighten(t, output)
}

// tightenHistory relabels the versions before one, which may have columns that the table has lost since.
func (r *relabelling) tightenHistory(ctx context.Context, fresh catalog.Relation, before int64) error {
	all, err := r.versions(ctx, fresh.Name)
	for _, v := range all {
		key := catalog.VersionKey(v.Name, v.Version)
		if known, ok := r.history[key]; ok {
			v = known
		}
		if stricter := lineage.Tighten(
			v.Relation,
			fresh,
		); v.Version < before &&
			digest(stricter) != digest(v.Relation) {
			v.Relation = stricter
			r.history[key] = v
		}
	}
	return err
}

// addSources takes up the classes that the project's files have given to sources since those were loaded.
func (r *relabelling) addSources(ctx context.Context) error {
	var keys []catalog.Key
	sources := slices.Collect(maps.Values(r.definition.Sources))
	for _, s := range sources {
		keys = append(keys, catalog.DatasetKey(sourceID(s)))
	}
	nodes, err := r.store.Get(ctx, keys...)
	for i := 0; i < len(nodes) && err == nil; i++ {
		var stored catalog.Dataset
		if stored, err = catalog.Decode[catalog.Dataset](nodes[i]); stored.Name == "" {
			continue
		}
		declared := catalog.Relation{Name: stored.Name, Columns: slices.Clone(stored.Columns)}
		// Only what is declared counts: a column is not made unclassified after the fact.
		labelSource(&declared, sources[i], stored.ColumnNames(), false)
		declared.Columns = slices.DeleteFunc(
			declared.Columns,
			func(c catalog.Column) bool { return c.Name == personColumn },
		)
		if digest(lineage.Tighten(stored.Relation, declared)) != digest(stored.Relation) {
			var t *table
			if t, err = r.dataset(ctx, stored.Name); err == nil {
				err = r.tighten(t, declared)
			}
		}
	}
	return err
}

func (r *run) followSources(ctx context.Context) error {
	relabelled, err := r.relabel(ctx, r.planner, func(l *relabelling) error { return l.addSources(ctx) })
	r.closed = relabelled.Closed
	return err
}
