package step

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// Source is where a step's rows come from. Each attempt at a step gets a source of its own, which may keep state
// between its calls. A source that needs more than these two methods also implements Fetcher, Verifier or Stream.
type Source interface {
	// Plan sets the plan's Query, Analysis and Result, and for rows from outside the lake also its Load and the
	// source's part of its Memory. It reads no more than it needs to find the columns. It may be called more than once.
	Plan(ctx context.Context, p *Plan) error
	// Open starts a session in which the plan's Query can run, from options that have the plan's Inputs.
	Open(ctx context.Context, p *Plan, o engine.Options) (*engine.Session, error)
}

// Fetcher is a source that has to be read before anyone can tell whether it has new rows, such as a database.
// Its step is planned twice: with the columns alone, for the gate's permission to read, and again after Fetch.
type Fetcher interface {
	Source
	Fetch(ctx context.Context, p *Plan) error
	// Close frees what was fetched.
	Close()
}

// Verifier is a source that may change while it is being read, such as files.
type Verifier interface {
	Source
	// Verify is called after the rows have been read. It fails if they may not be the ones that were planned for.
	Verify() error
}

// Stream is a source that gives each micro-batch only the rows that are new.
type Stream interface {
	Source
	// HasWork reports whether the micro-batch has anything to commit.
	HasWork(p *Plan) bool
	// BeginBatch is called before the step is staged. It may narrow what is read, or find that there are no rows.
	BeginBatch(ctx context.Context, s *Staged) error
	// AddHeldRows returns a query that also has the rows which earlier releases have withheld.
	AddHeldRows(ctx context.Context, s *Staged, query string) (string, error)
	// HoldWithheldRows is called once a release is allowed. It keeps the withheld rows for the next micro-batch.
	HoldWithheldRows(ctx context.Context, s *Staged) error
}

// InferenceDepth is how closely a source's files are looked at to infer their columns.
type InferenceDepth int

const (
	// Remembered does not look at files that are the ones which were loaded last, and samples any others.
	Remembered InferenceDepth = iota
	// Sampled looks at some rows of the files.
	Sampled
	// EveryRow looks at all their rows.
	EveryRow
)
