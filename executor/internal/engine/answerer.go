package engine

import (
	"context"
	"errors"
	"io"
	"os"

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

// maxKeptFiles is the most files that a job may have to run in a kept session.
const maxKeptFiles = 64

// Answerer runs jobs one after the other. Starting DuckDB takes several times as long as a small query, so it keeps a
// session for the jobs whose files are all in memory.
//
// That session is as confined as any. It may open only a fixed set of descriptors, the placeholders. They lead to a
// job's files while it runs, and to an empty file otherwise.
//
// DuckDB's memory limit is fixed at its start, and leaves no room for a job's files. The caller must watch the total.
type Answerer struct {
	memoryLimit  int64
	session      *Session
	empty        *os.File
	placeholders []*os.File
	// userMacros has the statements that told the session of its user.
	userMacros string
}

// NewAnswerer starts the session that is kept, for jobs with this memory limit.
func NewAnswerer(ctx context.Context, memoryLimit int64) (a *Answerer, err error) {
	a = &Answerer{memoryLimit: memoryLimit}
	if a.empty, err = newMemoryFile(); err != nil {
		return nil, err
	}
	for range maxKeptFiles {
		placeholder, err := newMemoryFile()
		if err != nil {
			return nil, err
		}
		a.placeholders = append(a.placeholders, placeholder)
	}
	return a, a.startSession(ctx)
}

func (a *Answerer) startSession(ctx context.Context) (err error) {
	o := Options{MemoryLimit: a.memoryLimit}
	for _, placeholder := range a.placeholders {
		o.morePaths = append(o.morePaths, descriptorPath(placeholder))
	}
	a.userMacros = ""
	a.session, err = Open(ctx, o)
	return err
}

// Answer is like Job.Run.
func (a *Answerer) Answer(ctx context.Context, job Job, consume func(io.Reader) error) error {
	inputs := job.Inputs
	fits := inputs.InMemory && len(inputs.files) <= maxKeptFiles && !inputs.ReadsBlobs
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
	leaveErr := a.leave(context.WithoutCancel(ctx), job)
	// Some errors leave DuckDB unusable, and it does not say which.
	if leaveErr != nil || err != nil && ctx.Err() == nil {
		_ = a.session.Close() // it only frees memory
		a.session = nil
	}
	return errors.Join(err, leaveErr)
}

// enter gives the session a job's files, keys, user and tables, and no others.
func (a *Answerer) enter(ctx context.Context, job Job) error {
	s := a.session
	s.options = job.options()
	s.pseudonyms.keys = job.PseudonymKeys
	s.statements = nil
	s.inputs = job.Inputs
	s.paths = nil
	for i, file := range job.Inputs.files {
		if err := redirect(a.placeholders[i], file); err != nil {
			return err
		}
		s.paths = append(s.paths, descriptorPath(a.placeholders[i]))
	}
	if macros := job.User.macros(); macros != a.userMacros {
		a.userMacros = ""
		if err := s.Exec(ctx, macros); err != nil {
			return err
		}
		a.userMacros = macros
	}
	return s.declareInputs(ctx)
}

// leave takes the job's files, copies and keys away from the session.
func (a *Answerer) leave(ctx context.Context, job Job) error {
	a.session.pseudonyms.keys = nil
	a.session.options.PseudonymKeys = nil
	errs := []error{a.session.dropCopies(ctx)}
	for i := range job.Inputs.files {
		errs = append(errs, redirect(a.placeholders[i], a.empty))
	}
	return errors.Join(errs...)
}
