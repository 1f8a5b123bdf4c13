package query

import (
	"github.com/sluice-data/sluice/executor/internal/engine/worker"
	"github.com/sluice-data/sluice/executor/internal/lake/memfile"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

// workersAhead is how many workers start with a server. More start when queries come together, and are kept.
const workersAhead = 2

// Server is what a server keeps between queries. With the zero value, they run in this process, and nothing is kept.
type Server struct {
	workers   *worker.Pool
	fileLists *tables.FileCache
	unsealed  *memfile.Cache
}

// StartServer starts workers for queries of up to memoryLimit bytes. Half as much is kept unsealed between queries.
func StartServer(memoryLimit int64) (Server, error) {
	if memoryLimit <= 0 {
		return Server{}, fault.Invalidf("workers need a limit to their memory; set QueryMemory")
	}
	workers, err := worker.NewPool(workersAhead, memoryLimit)
	if err != nil {
		return Server{}, err
	}
	return Server{workers: workers, fileLists: &tables.FileCache{}, unsealed: memfile.NewCache(memoryLimit / 2)}, nil
}

// Close stops the workers, and frees what is unsealed.
func (s Server) Close() {
	if s.workers != nil {
		s.workers.Close()
		s.unsealed.Close()
	}
}

// takeEngine returns the engine for one user's query, which the caller must close.
func (s Server) takeEngine() (*worker.Engine, error) {
	if s.workers == nil {
		return worker.InProcess(), nil
	}
	return s.workers.Take()
}
