package engine

import (
	"context"
	"errors"
	"io"

	"github.com/sluice-data/sluice/catalog"
)

// Job is a user's query that the gate has allowed. It can be sent to another process.
type Job struct {
	SQL string
	// Columns are those of the result, as Analyse has found them.
	Columns []catalog.Column
	Inputs  *OpenInputs
	User    User
	// The rest is as in Options.
	Protected     bool
	PseudonymKeys map[string][]byte
	TempDir       string
	MemoryLimit   int64
}

// NewJob opens the inputs for a query, and the caller must close them. The options must have a User.
func NewJob(ctx context.Context, o Options, sql string, columns []catalog.Column) (Job, error) {
	inputs, err := openAll(ctx, o)
	return Job{
		SQL:           sql,
		Columns:       columns,
		Inputs:        inputs,
		User:          *o.User,
		Protected:     o.Protected,
		PseudonymKeys: o.PseudonymKeys,
		TempDir:       o.TempDir,
		MemoryLimit:   o.MemoryLimit,
	}, err
}

func (j Job) options() Options {
	return Options{
		User:          &j.User,
		Protected:     j.Protected,
		PseudonymKeys: j.PseudonymKeys,
		TempDir:       j.TempDir,
		MemoryLimit:   j.MemoryLimit,
	}
}

// Run answers the job in a session of its own. Consume gets the rows, for DecodeRows.
func (j Job) Run(ctx context.Context, consume func(io.Reader) error) error {
	session, err := openOn(ctx, j.options(), j.Inputs)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	return session.encodeRows(ctx, j.SQL, j.Columns, consume)
}

// maxJobFiles is the most files that a job may have to run in a kept session.
const maxJobFiles = 64

// Answerer runs jobs one after the other. It has a keptSession for those whose files are all in memory.
//
// DuckDB's memory limit is fixed at its start, and leaves no room for a job's files. The caller must watch the total.
type Answerer struct {
	memoryLimit int64
	session     *keptSession
	// userMacros has the statements that told the session of its user.
	userMacros string
}

// NewAnswerer starts the session that is kept, for jobs with this memory limit.
func NewAnswerer(ctx context.Context, memoryLimit int64) (*Answerer, error) {
	a := &Answerer{memoryLimit: memoryLimit}
	return a, a.startSession(ctx)
}

func (a *Answerer) startSession(ctx context.Context) (err error) {
	a.userMacros = ""
	a.session, err = startKept(ctx, Options{MemoryLimit: a.memoryLimit}, maxJobFiles)
	return err
}

// Answer is like Job.Run.
func (a *Answerer) Answer(ctx context.Context, job Job, consume func(io.Reader) error) error {
	fits := job.Inputs.fitsKept(maxJobFiles) && !job.Inputs.ReadsBlobs
	if !fits || job.TempDir != "" || job.MemoryLimit != a.memoryLimit {
		return job.Run(ctx, consume)
	}
	if a.session == nil {
		if err := a.startSession(ctx); err != nil {
			return err
		}
	}
	err := a.enter(ctx, job)
	if err == nil {
		err = a.session.encodeRows(ctx, job.SQL, job.Columns, consume)
	}
	leaveErr := a.session.leave(context.WithoutCancel(ctx))
	// Some errors leave DuckDB unusable, and it does not say which.
	if leaveErr != nil || err != nil && ctx.Err() == nil {
		_ = a.session.Close() // it only frees memory
		a.session = nil
	}
	return errors.Join(err, leaveErr)
}

// enter gives the session a job's user, files, keys and tables.
func (a *Answerer) enter(ctx context.Context, job Job) error {
	a.session.options = job.options()
	if macros := job.User.macros(); macros != a.userMacros {
		a.userMacros = ""
		if err := a.session.Exec(ctx, macros); err != nil {
			return err
		}
		a.userMacros = macros
	}
	return a.session.enter(ctx, job.options(), job.Inputs)
}
