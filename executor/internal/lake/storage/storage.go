// Package storage is the one way in which the lake's files are written, read and removed.
package storage

import (
	"context"
	"errors"
	"io"
	"time"
)

// Store holds files that are written once and never changed.
//
// A location is absolute. One that was recorded before the lake was moved or copied
// means the file at the same place under the current root, never the original.
type Store interface {
	// Root is the location under which all files lie.
	Root() string
	// Locate returns where the file with a recorded location is now.
	Locate(location string) string
	// Relative returns a located file's path from its area on: AREA/ZONE/TABLE/...
	Relative(location string) string
	// Encryption returns what the storage is asked to do with a file at a location.
	Encryption(location string) Encryption
	// EffectiveEncryption returns Encryption, or the default of the location's bucket if that is stronger.
	EffectiveEncryption(ctx context.Context, location string) (Encryption, error)
	// Confirm fails if a file that another program has written lacks the effective encryption.
	Confirm(ctx context.Context, location string) error
	// Claim atomically creates a file that other processes may try to create too. It fails with fs.ErrExist if one was
	// first.
	Claim(ctx context.Context, location string, content []byte) error
	// Create starts a file that must not exist yet. It is durable once Close has succeeded.
	Create(ctx context.Context, location string) (io.WriteCloser, error)
	// Open fails with fs.ErrNotExist if there is no such file.
	Open(ctx context.Context, location string) (File, error)
	// Remove succeeds if there is no such file.
	Remove(ctx context.Context, location string) error
	// RemoveAll removes a folder, with all that is under it.
	RemoveAll(ctx context.Context, prefix string) error
	// Move gives a file that another program has written a new location, where it is durable once Move has succeeded.
	Move(ctx context.Context, from, to string) error
	// List returns the files at any depth under a folder, sorted by location.
	List(ctx context.Context, prefix string) ([]Entry, error)
}

// File is a stored file, open for reading. ReadAt may be called concurrently.
type File interface {
	io.ReaderAt
	io.ReadSeekCloser
	Size() int64
}

// Entry is a file in a listing.
type Entry struct {
	Location string
	Size     int64 // the space that it takes, which for a sealed file is more than its content
	Modified time.Time
}

// WriteFile stores a whole file.
func WriteFile(ctx context.Context, store Store, location string, content []byte) error {
	w, err := store.Create(ctx, location)
	if err != nil {
		return err
	}
	_, err = w.Write(content)
	return errors.Join(err, w.Close())
}

// ReadFile reads a whole file.
func ReadFile(ctx context.Context, store Store, location string) ([]byte, error) {
	file, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	content := make([]byte, file.Size())
	_, err = io.ReadFull(file, content)
	return content, errors.Join(err, file.Close())
}
