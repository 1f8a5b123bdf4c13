package storage

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

type memory struct {
	lock  sync.Mutex
	files map[string][]byte
}

// Memory returns a store whose files never reach a disk.
func Memory() Store { return &memory{files: map[string][]byte{}} }

func (*memory) Root() string { return "/memory" }

func (*memory) Locate(location string) string { return location }

func (*memory) Relative(location string) string { return strings.TrimPrefix(location, "/memory/") }

func (*memory) Encryption(string) Encryption { return Encryption{} }

func (*memory) EffectiveEncryption(context.Context, string) (Encryption, error) {
	return Encryption{}, nil
}

func (m *memory) Claim(_ context.Context, location string, content []byte) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	if _, taken := m.files[location]; taken {
		return fs.ErrExist
	}
	m.files[location] = content
	return nil
}

func (*memory) Confirm(context.Context, string) error { return nil }

type memoryWriter struct {
	bytes.Buffer
	store    *memory
	location string
}

func (w *memoryWriter) Close() error {
	w.store.lock.Lock()
	defer w.store.lock.Unlock()
	w.store.files[w.location] = w.Bytes()
	return nil
}

func (m *memory) Create(_ context.Context, location string) (io.WriteCloser, error) {
	return &memoryWriter{store: m, location: location}, nil
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func (m *memory) Open(_ context.Context, location string) (File, error) {
	m.lock.Lock()
	defer m.lock.Unlock()
	content, ok := m.files[location]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return memoryFile{bytes.NewReader(content)}, nil
}

func (m *memory) Remove(_ context.Context, location string) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	delete(m.files, location)
	return nil
}

func (m *memory) RemoveAll(_ context.Context, prefix string) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	maps.DeleteFunc(m.files, func(location string, _ []byte) bool { return strings.HasPrefix(location, prefix+"/") })
	return nil
}

func (m *memory) Move(ctx context.Context, from, to string) error {
	content, err := ReadFile(ctx, m, from)
	if err != nil {
		return err
	}
	return errors.Join(WriteFile(ctx, m, to, content), m.Remove(ctx, from))
}

func (m *memory) List(_ context.Context, prefix string) ([]Entry, error) {
	return m.under(prefix + "/"), nil
}

func (m *memory) under(prefix string) (entries []Entry) {
	m.lock.Lock()
	defer m.lock.Unlock()
	for _, location := range slices.Sorted(maps.Keys(m.files)) {
		if strings.HasPrefix(location, prefix) {
			entries = append(entries, Entry{Location: location, Size: int64(len(m.files[location]))})
		}
	}
	return entries
}
