package engine

import (
	"context"
	"errors"
	"os"
)

// keptSession is a session that takes one set of inputs after the other, since starting DuckDB takes several times as
// long as a small query.
//
// It is as confined as any. It may open only a fixed set of descriptors, the placeholders. They lead to the inputs'
// files between enter and leave, and to an empty file otherwise. DuckDB refuses a placeholder that leads to the disk,
// so all those files must be in memory.
type keptSession struct {
	*Session
	empty        *os.File
	placeholders []*os.File
}

// startKept starts a session without inputs, which can later read up to maxFiles files at a time.
func startKept(ctx context.Context, o Options, maxFiles int) (*keptSession, error) {
	var files []*os.File
	closeFiles := func() {
		for _, file := range files {
			_ = file.Close() // it is empty
		}
	}
	for range 1 + maxFiles {
		file, err := newMemoryFile()
		if err != nil {
			closeFiles()
			return nil, err
		}
		files = append(files, file)
	}
	kept := &keptSession{empty: files[0], placeholders: files[1:]}
	for _, placeholder := range kept.placeholders {
		o.morePaths = append(o.morePaths, descriptorPath(placeholder))
	}
	session, err := Open(ctx, o)
	if err != nil {
		closeFiles()
		return nil, err
	}
	for _, file := range files {
		session.toClose = append(session.toClose, file)
	}
	kept.Session = session
	return kept, nil
}

// fitsKept reports whether a kept session with so many placeholders can read the inputs.
func (o *OpenInputs) fitsKept(maxFiles int) bool {
	return newMemoryFile != nil && o.InMemory && len(o.files) <= maxFiles
}

// enter gives the session some files, keys and tables, and no others.
func (k *keptSession) enter(ctx context.Context, o Options, inputs *OpenInputs) error {
	k.options = o
	k.pseudonyms.keys = o.PseudonymKeys
	k.inputs = inputs
	k.paths = nil
	for i, file := range inputs.files {
		if err := redirect(k.placeholders[i], file); err != nil {
			return err
		}
		k.paths = append(k.paths, descriptorPath(k.placeholders[i]))
	}
	return k.declareInputs(ctx)
}

// leave takes the files, the keys and all that was made of the rows away from the session.
func (k *keptSession) leave(ctx context.Context) error {
	errs := []error{k.dropCopies(ctx)}
	for i := range k.paths {
		errs = append(errs, redirect(k.placeholders[i], k.empty))
	}
	k.pseudonyms.keys = nil
	k.statements = nil
	k.scanner.current = nil
	if k.duplicates != nil {
		*k.duplicates = duplicateFinder{}
	}
	k.options = Options{}
	k.inputs = &OpenInputs{}
	k.paths = nil
	return errors.Join(errs...)
}
