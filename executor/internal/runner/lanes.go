package runner

import (
	"context"
	"runtime"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

const (
	// maxDefaultLanes bounds the default on a large machine, since commits take turns however many lanes there are.
	maxDefaultLanes = 8
	// minLaneMemory is the least share of the memory for which a run gets another lane by default.
	minLaneMemory = 500e6
	// bytesPerValue is a rough figure for the memory that a step takes for each value of its inputs.
	bytesPerValue = 32
)

// lanes hands out the runs in which chains run side by side. Each has a planner and sources of its own, and an equal
// share of the memory.
type lanes struct {
	// main is the first lane, and the only one for a chain that runs alone.
	main  *run
	limit int
	// memoryShare is what each lane may take while others are at work.
	memoryShare int64
	// forks are the other lanes, which are made as they are needed.
	forks []*run
	busy  map[*run]bool
}

// newLanes returns as many lanes as the definition's `parallel` says, or else as the machine has room for.
func (r *run) newLanes(ctx context.Context) (*lanes, error) {
	memory, err := r.shared.Memory(ctx)
	if err != nil {
		return nil, err
	}
	limit := r.runner.Definition.Parallel
	if limit == 0 {
		// One more than there are cores, since a step spends some of its time waiting for the disk.
		limit = min(runtime.GOMAXPROCS(0)+1, maxDefaultLanes, max(int(memory/minLaneMemory), 1))
	}
	return &lanes{main: r, limit: limit, memoryShare: memory / int64(limit), busy: map[*run]bool{}}, nil
}

// takeAll returns the main lane with all the memory. No lane may be busy.
func (l *lanes) takeAll() *run {
	l.busy[l.main] = true
	l.main.shared.MemoryShare = 0
	return l.main
}

// takeShare returns an idle lane with its share of the memory, or nil if there is none.
func (l *lanes) takeShare(ctx context.Context) *run {
	lane := l.findIdle()
	if lane == nil && len(l.busy) < l.limit {
		lane = l.addFork(ctx)
	}
	if lane != nil {
		l.busy[lane] = true
		lane.shared.MemoryShare = l.memoryShare
	}
	return lane
}

func (l *lanes) findIdle() *run {
	if !l.busy[l.main] {
		return l.main
	}
	for _, fork := range l.forks {
		if !l.busy[fork] {
			return fork
		}
	}
	return nil
}

// addFork returns a new lane, or nil if its planner does not start. The run then goes on in the lanes that it has.
func (l *lanes) addFork(ctx context.Context) *run {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return nil
	}
	l.main.lock.Lock()
	fork := *l.main
	l.main.lock.Unlock()
	fork.shared = l.main.shared.Fork(planner)
	fork.sources = l.main.newSources()
	l.forks = append(l.forks, &fork)
	return &fork
}

func (l *lanes) giveBack(lane *run) {
	delete(l.busy, lane)
}

func (l *lanes) close(ctx context.Context) {
	for _, fork := range l.forks {
		fork.sources.Close()
		fork.shared.Close(ctx)
		_ = fork.shared.Planner.Close() // it only frees memory
	}
}

// fitsShare guesses from the sizes of its inputs whether a lane's share of the memory is enough for a chain.
// In doubt it is: a chain that runs out of memory gets a second try with all of it.
func (l *lanes) fitsShare(ctx context.Context, c chain) bool {
	var names []string
	for _, t := range c.tasks() {
		names = append(names, t.TablesRead()...)
		if t.Mode == "merge" {
			names = append(names, t.To)
		}
	}
	inputs, err := l.main.runner.Lake.Tables(ctx, names...)
	if err != nil {
		return true
	}
	var values int64
	for _, input := range inputs {
		values += input.Rows * int64(len(input.Columns))
	}
	return values*bytesPerValue <= l.memoryShare
}
