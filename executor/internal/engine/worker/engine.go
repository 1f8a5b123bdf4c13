// Package worker runs users' queries where they can do no harm: in processes of their own, which a server can kill and
// whose memory it watches. DuckDB alone is not enough, since one call of a function can ignore both an interrupt and
// the memory limit. Parsing and binding happen there too, because they already compute constants.
//
// A worker is this same program, started again. It has no catalog, no policy and no key to the lake's files. The server
// asks the gate, and hands over only the files of a query that is allowed, unsealed as far as they are needed.
package worker

import (
	"context"
	"io"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// Engine does the work of one query at a time, in a worker or in this process.
type Engine struct {
	place place
}

// place is where an engine's requests are carried out.
type place interface {
	// call carries out a request. If that gives rows, it passes them to consume.
	call(ctx context.Context, r request, consume func(io.Reader) error) (answer, error)
	// maxRowBytes returns how long a row with these columns may be, as it is encoded.
	maxRowBytes(columns []catalog.Column) int
	close()
}

// InProcess returns an engine for a command's own query, which can harm nobody else.
func InProcess() *Engine { return &Engine{place: &handler{}} }

// Close gives up the engine, which must not be used afterwards.
func (e *Engine) Close() { e.place.close() }

// Parse is engine.Planner.Parse.
func (e *Engine) Parse(ctx context.Context, sql string) (engine.Statement, error) {
	a, err := e.place.call(ctx, request{Operation: parse, SQL: sql}, nil)
	return a.Statement, err
}

// ParseWithParameters is engine.Planner.ParseWithParameters.
func (e *Engine) ParseWithParameters(ctx context.Context, sql string) (engine.Statement, error) {
	a, err := e.place.call(ctx, request{Operation: parseWithParameters, SQL: sql}, nil)
	return a.Statement, err
}

// ParseScratch is engine.Planner.ParseScratch.
func (e *Engine) ParseScratch(ctx context.Context, sql string) (engine.Statement, error) {
	a, err := e.place.call(ctx, request{Operation: parseScratch, SQL: sql}, nil)
	return a.Statement, err
}

// Analyse is engine.Planner.Analyse.
func (e *Engine) Analyse(ctx context.Context, b engine.Binding) (engine.Bound, error) {
	a, err := e.place.call(ctx, request{Operation: analyse, Binding: b}, nil)
	return a.Bound, err
}

// ParameterTypes is engine.Planner.ParameterTypes.
func (e *Engine) ParameterTypes(ctx context.Context, b engine.Binding) ([]string, error) {
	a, err := e.place.call(ctx, request{Operation: typeParameters, Binding: b}, nil)
	return a.ParameterTypes, err
}

// Query runs a job, and passes on its rows as engine.Session.Query does.
func (e *Engine) Query(ctx context.Context, job engine.Job, row func([]any) error) error {
	return e.rows(ctx, request{Operation: runJob, Job: job}, row)
}

// DescribeScratch returns the columns of a job's result, in an engine.Scratch. The job needs no inputs.
func (e *Engine) DescribeScratch(ctx context.Context, setup string, job engine.Job) ([]catalog.Column, error) {
	a, err := e.place.call(ctx, request{Operation: describeScratch, Setup: setup, Job: job}, nil)
	return a.Bound.Columns, err
}

// QueryScratch is like Query, in an engine.Scratch.
func (e *Engine) QueryScratch(ctx context.Context, setup string, job engine.Job, row func([]any) error) error {
	return e.rows(ctx, request{Operation: runScratch, Setup: setup, Job: job}, row)
}

func (e *Engine) rows(ctx context.Context, r request, row func([]any) error) error {
	limit := e.place.maxRowBytes(r.Job.Columns)
	_, err := e.place.call(ctx, r, func(stream io.Reader) error {
		return engine.DecodeRows(ctx, stream, r.Job.Columns, limit, row)
	})
	return err
}
