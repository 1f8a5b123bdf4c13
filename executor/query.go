package executor

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/worker"
	"github.com/sluice-data/sluice/policy"
)

// Rows receives a query's result. Its columns have distinct names, and its values are ready for encoding/json.
type Rows interface {
	Header(columns []catalog.Column) error
	Row(values []any) error
}

// Query runs one SELECT over the tables that the principal may read.
func (p *Project) Query(ctx context.Context, who policy.Principal, sql string, rows Rows) error {
	return p.parts.reader.Query(ctx, who, sql, rows)
}

// WorkerMain must be called first of all by a program that sets Options.QueryWorkers, since a worker is that program,
// started again. In a worker it never returns, and otherwise it does nothing.
func WorkerMain() { worker.Main() }
