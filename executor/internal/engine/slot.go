package engine

import (
	"cmp"
	"context"
	"errors"
)

const (
	// maxSlotFiles is the most files that a micro-batch may read in a slot's session.
	maxSlotFiles = 16
	// slotInputShare sets 1/32 of the memory limit aside for a micro-batch's inputs. Their real size cannot be
	// subtracted, since DuckDB's own limit is fixed at its start.
	slotInputShare = 32
)

// Slot keeps one step's DuckDB from one micro-batch to the next, with none of the rows, files or keys.
// A micro-batch that it does not admit gets a session of its own. The zero value is empty.
type Slot struct {
	session  *keptSession
	settings slotSettings
	// inputs are those of the micro-batch that has the session, or nil.
	inputs *OpenInputs
}

// slotSettings are the options that DuckDB takes only at its start.
type slotSettings struct {
	memoryLimit int64
	tempDir     string
	readsBlobs  bool
}

func settingsOf(o Options) slotSettings {
	settings := slotSettings{memoryLimit: o.MemoryLimit - o.MemoryLimit/slotInputShare, readsBlobs: o.readsBlobs()}
	if o.maySpill() {
		settings.tempDir = o.TempDir
	}
	return settings
}

// admits reports whether the slot is free, and can serve a session. A nil slot cannot.
func (s *Slot) admits(o Options, inputs *OpenInputs) bool {
	if s == nil || s.inputs != nil {
		return false
	}
	readsOnlyTables := len(o.Files) == 0 && o.Attach == nil && o.Feed == nil && o.KeyFeed == nil
	fitsInMemory := o.MemoryLimit == 0 || inputs.UnsealedBytes <= o.MemoryLimit/slotInputShare
	return readsOnlyTables && o.User == nil && fitsInMemory && inputs.fitsKept(maxSlotFiles)
}

// open lends out the slot's session, which then owns the inputs.
func (s *Slot) open(ctx context.Context, o Options, inputs *OpenInputs) (*Session, error) {
	if err := s.startUnlessRunning(ctx, settingsOf(o)); err != nil {
		return nil, errors.Join(err, inputs.Close())
	}
	s.inputs = inputs
	if err := s.session.enter(ctx, o, inputs); err != nil {
		err = errors.Join(err, s.takeBack())
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s.session.Session, nil
}

func (s *Slot) startUnlessRunning(ctx context.Context, settings slotSettings) (err error) {
	if s.session != nil && s.settings == settings {
		return nil
	}
	if err := s.Close(); err != nil {
		return err
	}
	o := Options{
		MemoryLimit:  settings.memoryLimit,
		TempDir:      settings.tempDir,
		Observer:     s.observe,
		expectsBlobs: settings.readsBlobs,
	}
	if s.session, err = startKept(ctx, o, maxSlotFiles); err != nil {
		return err
	}
	s.settings = settings
	s.session.slot = s
	return nil
}

// observe passes the hashes on to the current micro-batch's Observer. DuckDB is given a function only once.
func (s *Slot) observe(null uint64, hashes [][]uint64) {
	s.session.options.Observer(null, hashes)
}

// takeBack ends a micro-batch. All that a step creates is temporary, and so goes with the connection.
func (s *Slot) takeBack() error {
	if s.inputs == nil {
		return nil
	}
	ctx := context.Background()
	err := errors.Join(s.session.leave(ctx), s.session.duck.reconnect(ctx), s.inputs.Close())
	s.inputs = nil
	if err != nil || s.session.hasFailed {
		return errors.Join(err, s.Close())
	}
	return nil
}

// Close frees the slot's DuckDB. No micro-batch may have it.
func (s *Slot) Close() error {
	if s.session == nil {
		return nil
	}
	session := s.session
	s.session = nil
	session.slot = nil
	return session.Close()
}
