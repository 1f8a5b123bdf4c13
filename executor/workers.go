package executor

import (
	"github.com/sluice-data/sluice/executor/internal/engine/worker"
	"github.com/sluice-data/sluice/internal/fault"
)

// workersAhead is how many workers start with a project. More start when queries come together, and are kept.
const workersAhead = 2

// WorkerMain must be called first of all by a program that sets Options.QueryWorkers, since a worker is that program,
// started again. In a worker it never returns, and otherwise it does nothing.
func WorkerMain() { worker.Main() }

func startWorkers(queryMemory int64) (*worker.Pool, error) {
	if queryMemory <= 0 {
		return nil, fault.Invalidf("workers need a limit to their memory; set QueryMemory")
	}
	return worker.NewPool(workersAhead, queryMemory)
}
