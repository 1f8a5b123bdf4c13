package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
)

type local struct{ root string }

// Local returns the store in a folder of this machine. The folder is created with the first file.
// A lake may be moved or copied anywhere, as long as that folder keeps its own name.
func Local(dir string) (Store, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("finding the lake folder %s: %w", dir, err)
	}
	return local{root}, nil
}

func (l local) Root() string { return l.root }

func (l local) Relative(location string) string { return strings.TrimPrefix(location, l.root+"/") }

func (local) Encryption(string) Encryption { return Encryption{} }

func (local) EffectiveEncryption(context.Context, string) (Encryption, error) {
	return Encryption{}, nil
}

func (l local) Locate(location string) string {
	if objects.Is(location) {
		path, _ := Layout{}.relative(location)
		return filepath.Join(l.root, filepath.Clean("/"+path))
	}
	location = filepath.Clean("/" + location)
	if location == l.root || strings.HasPrefix(location, l.root+"/") {
		return location
	}
	// The location lies under an earlier root, and must be cut after that root's name. The name may also be that of a
	// zone, a table or a folder above the lake, so take the first cut that leads to an existing folder.
	here := filepath.Join(l.root, location)
	elements := strings.Split(location, "/")
	for i, element := range elements {
		if element != filepath.Base(l.root) {
			continue
		}
		here = filepath.Join(l.root, filepath.Join(elements[i+1:]...))
		if _, err := os.Stat(filepath.Dir(here)); err == nil {
			break
		}
	}
	return here
}

func (local) Confirm(context.Context, string) error { return nil }

func (l local) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	path := l.Locate(location)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return newDurableWriter(ctx, file, filepath.Dir(l.root)), nil
}

// Claim writes a temporary file and links it into place, since a rename would replace the file of whoever was first.
func (l local) Claim(ctx context.Context, location string, content []byte) error {
	path := l.Locate(location)
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text())
	err := WriteFile(ctx, l, draft, content)
	if err == nil {
		err = os.Link(draft, path)
	}
	removeErr := unlessMissing(os.Remove(draft))
	syncErr := SyncDir(filepath.Dir(path))
	return cmp.Or(err, removeErr, syncErr)
}

// localFile keeps the methods of os.File, so that the engine can read it in place.
type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

func (l local) Open(ctx context.Context, location string) (File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := os.Open(l.Locate(location))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localFile{file, info.Size()}, nil
}

func (l local) Remove(ctx context.Context, location string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return unlessMissing(os.Remove(l.Locate(location)))
}

func (l local) RemoveAll(_ context.Context, prefix string) error {
	return os.RemoveAll(l.Locate(prefix))
}

func (l local) Move(ctx context.Context, from, to string) error {
	to = l.Locate(to)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if err := os.Rename(l.Locate(from), to); err != nil {
		return err
	}
	file, err := os.Open(to)
	if err != nil {
		return err
	}
	return newDurableWriter(ctx, file, filepath.Dir(l.root)).Close()
}

func (l local) List(ctx context.Context, prefix string) ([]Entry, error) {
	var entries []Entry
	err := filepath.WalkDir(l.Locate(prefix)+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return unlessMissing(err)
		}
		info, err := entry.Info()
		if err != nil {
			return unlessMissing(err)
		}
		entries = append(entries, Entry{Location: path, Size: info.Size(), Modified: info.ModTime()})
		return ctx.Err()
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Location, b.Location) })
	return entries, err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
