package runner

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/step"
)

// A run's result must not depend on which steps happen to run side by side. So two chains keep their order if one
// changes something that the other reads or changes.

const (
	// allReleases stands for what releases have in common: the privacy budget goes to the first, and each is compared
	// with those before it.
	allReleases = "all releases"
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
	otherViews, err := r.viewsFromOutside(ctx, chains)
	if err != nil {
		return nil, err
	}
	// beneath has what each of the run's own views reads.
	beneath := map[string][]string{}
	footprints := make([]footprint, len(chains))
	for i, c := range chains {
		f := &footprints[i]
		for _, t := range c.tasks() {
			reads := slices.Concat(t.TablesRead(), t.After)
			for _, table := range t.TablesRead() {
				reads = append(reads, beneath[table]...)
				if otherViews[table] {
					f.changes = append(f.changes, everything)
				}
			}
			if t.Mode == "view" {
				beneath[t.To] = reads
			}
			f.reads = append(f.reads, reads...)
			f.changes = append(f.changes, r.changedBy(t)...)
		}
		f.reads = append(f.reads, everything)
	}
	return footprints, nil
}

func (r *run) changedBy(t step.Task) []string {
	changed := []string{t.To}
	if t.Source != nil {
		changed = append(changed, "the source "+t.Source.Name)
	}
	if t.Anonymize != nil {
		changed = append(changed, allReleases)
	}
	for _, table := range t.TablesRead() {
		if r.runner.Definition.Retention(table).Loaded {
			changed = append(changed, table) // the task may have to refill it
		}
	}
	if mustRunAlone(t) {
		changed = append(changed, everything)
	}
	return changed
}

// mustRunAlone reports whether a task keeps its place in the run, with nothing beside it. What a command or a sink
// writes may be a later step's source. A stream commits many times, and so cannot start over with more memory.
func mustRunAlone(t step.Task) bool {
	return t.Command != nil || t.Sink != nil || t.Streamed
}

// viewsFromOutside returns the views that the chains read and do not write. Any table may lie beneath those.
func (r *run) viewsFromOutside(ctx context.Context, chains []chain) (map[string]bool, error) {
	isWritten := map[string]bool{}
	var readFirst []string
	for _, c := range chains {
		for _, t := range c.tasks() {
			isOwn := func(table string) bool { return isWritten[table] }
			readFirst = append(readFirst, slices.DeleteFunc(t.TablesRead(), isOwn)...)
			isWritten[t.To] = true
		}
	}
	slices.Sort(readFirst)
	tables, err := r.runner.Lake.Tables(ctx, slices.Compact(readFirst)...)
	if err != nil {
		return nil, err
	}
	views := map[string]bool{}
	for _, table := range tables {
		views[table.Name] = table.View != ""
	}
	return views, nil
}
