// Package source finds a source's files and works out the SQL that reads them without loss.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"github.com/sluice-data/sluice/executor/internal/glob"
	"github.com/sluice-data/sluice/internal/fault"
)

// File is one file of a source.
type File struct {
	Path string // absolute
	Name string // as the user would write it, relative to the project
	Size int64
	// Stamp changes when the file does, and costs no reading.
	Stamp string
}

// Find returns the readable files that a path or a glob stands for, sorted by path. There is at least one.
func Find(dir, pattern string) ([]File, error) {
	paths, err := glob.Expand(dir, pattern)
	if err != nil {
		return nil, fault.Invalidf("%w", err)
	}
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i] = File{Path: path, Name: glob.Name(dir, path)}
		if err := files[i].stat(); err != nil {
			return nil, unreadable(files[i], err)
		}
	}
	return files, nil
}

func (f *File) stat() error {
	opened, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	f.Size = info.Size()
	f.Stamp = fmt.Sprintf("%d:%d%s", f.Size, info.ModTime().UnixNano(), systemStamp(opened))
	return nil
}

func unreadable(f File, err error) error {
	return fault.Invalidf("cannot read %s: %w; check that the file is complete and that you may read it", f.Name, err)
}

// Hash returns the hex SHA-256 of a file's first limit bytes, or of all if limit is negative.
func Hash(ctx context.Context, path string, limit int64) (string, error) {
	opened, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	var content io.Reader = cancelable{ctx, opened}
	if limit >= 0 {
		content = io.LimitReader(content, limit)
	}
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, content, make([]byte, 256<<10)); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

type cancelable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancelable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(buffer)
}
