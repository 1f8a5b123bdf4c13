package runner

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// A run's result must not depend on which steps happen to run side by side. So two chains keep their order if one
// changes something that the other reads or changes.

const (
	// allReleases stands for what releases have in common: the privacy budget goes to the first, and each is compared
	// with those before it.
	allReleases = "all releases"
	// allLoads stands for the sources, which several steps may share, and for the memory that reading one takes
	// outside the engine.
	allLoads = "all loads"
	// everything is read by each chain, and changed by one whose effects Sluice cannot see.
	everything = "everything"
)

// footprint names what a chain reads and what it changes. Most of the names are those of tables.
type footprint struct{ reads, changes []string }

// predecessorsOf returns, for each of some ordered chains, the indexes of the earlier ones that it must wait for.
func (r *run) predecessorsOf(ctx context.Context, chains []chain) ([][]int, error) {
	footprints, err := r.footprintsOf(ctx, chains)
	if err != nil {
		return nil, err
	}
	predecessors := make([][]int, len(chains))
	lastChanger := map[string]int{}
	readersSinceChange := map[string][]int{}
	for i, f := range footprints {
		for _, name := range slices.Concat(f.reads, f.changes) {
			if changer, found := lastChanger[name]; found {
				predecessors[i] = append(predecessors[i], changer)
			}
		}
		for _, name := range f.changes {
			predecessors[i] = append(predecessors[i], readersSinceChange[name]...)
		}
		for _, name := range f.reads {
			readersSinceChange[name] = append(readersSinceChange[name], i)
		}
		for _, name := range f.changes {
			lastChanger[name] = i
			delete(readersSinceChange, name)
		}
	}
	return predecessors, nil
}

func (r *run) footprintsOf(ctx context.Context, chains []chain) ([]footprint, error) {
	stored, err := r.storedInputs(ctx, chains)
	if err != nil {
		return nil, err
	}
	// beneath maps each view that an earlier chain writes to the tables that it reads.
	beneath := map[string][]string{}
	// hidesInputs reports whether reading a table may read or write any other: an emptied table has to be refilled by
	// its own step, and nothing is known of a view from outside the run.
	hidesInputs := func(name string) bool {
		table := stored[name]
		_, isOwnView := beneath[name]
		return table != nil && (table.Emptied != "" || table.View != "" && !isOwnView)
	}
	tablesWithKeys := r.runner.Definition.TablesWithKeys()
	footprints := make([]footprint, len(chains))
	for i, c := range chains {
		f := &footprints[i]
		for _, t := range c.tasks() {
			inputs := t.TablesRead()
			for _, table := range t.TablesRead() {
				inputs = append(inputs, beneath[table]...)
			}
			if t.Mode == "view" {
				beneath[t.To] = inputs
			}
			f.reads = slices.Concat(f.reads, inputs, t.After)
			if t.Source != nil {
				// A load looks up whether the key of an erased person's invoice, say, is somebody else's by now.
				f.reads = append(f.reads, tablesWithKeys...)
			}
			f.changes = append(f.changes, changedBy(t)...)
			if mustRunAlone(t) || slices.ContainsFunc(inputs, hidesInputs) {
				f.changes = append(f.changes, everything)
			}
		}
		f.reads = append(f.reads, everything)
	}
	return footprints, nil
}

func changedBy(t step.Task) []string {
	changed := []string{t.To}
	if t.Source != nil {
		changed = append(changed, allLoads)
	}
	if t.Anonymize != nil {
		changed = append(changed, allReleases)
	}
	return changed
}

// mustRunAlone reports whether a task keeps its place in the run, with nothing beside it. What a command or a sink
// writes may be a later step's source. A stream commits many times, and so cannot start over with more memory.
func mustRunAlone(t step.Task) bool {
	return t.Command != nil || t.Sink != nil || t.Streamed
}

// storedInputs returns the tables that the chains read, as they are before the run, by their names.
func (r *run) storedInputs(ctx context.Context, chains []chain) (map[string]*lake.Table, error) {
	var names []string
	for _, c := range chains {
		for _, t := range c.tasks() {
			names = append(names, t.TablesRead()...)
		}
	}
	slices.Sort(names)
	tables, err := r.runner.Lake.Tables(ctx, slices.Compact(names)...)
	if err != nil {
		return nil, err
	}
	stored := map[string]*lake.Table{}
	for _, table := range tables {
		stored[table.Name] = table
	}
	return stored, nil
}
