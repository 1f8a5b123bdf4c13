// Package source finds a source's files and works out the SQL that reads them without loss.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/glob"
)

// File is one file of a source.
type File struct {
	Path string // absolute, or "" until it is fetched
	Name string // as the user would write it, relative to the project
	Size int64
	// Stamp changes when the file does, and is computed without reading it.
	Stamp    string
	Modified time.Time

	feed         int      // the index of its feed, if it is read through one
	folderValues []string // of the columns that its folders give
	fetch        func(context.Context, io.Writer) error
	uploaded     bool
	table        string // the id of the Iceberg table that it stands for
}

// WasRenamed reports whether a local file is the one that had a stamp, under any name. A rename keeps the size, the
// modification time and the inode, whereas a copy has another time or inode.
func (f File) WasRenamed(stamp string) bool {
	const changeTime = 2
	now, then := strings.Split(f.Stamp, ":"), strings.Split(stamp, ":")
	if len(now) > changeTime && len(then) > changeTime {
		now[changeTime] = then[changeTime]
	}
	return f.Local() && slices.Equal(now, then)
}

// Same reports whether two files are one, under whatever names, or versions of one Iceberg table.
func (f File) Same(other File) bool {
	if !f.Local() || !other.Local() {
		return f.Name == other.Name || f.table != "" && f.table == other.table
	}
	if f.Size != other.Size {
		return false
	}
	first, errFirst := os.Stat(f.Path)
	second, errSecond := os.Stat(other.Path)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// Local reports whether the file is read where it is.
func (f File) Local() bool { return f.fetch == nil && !f.uploaded }

func (f File) grid() grid.File { return grid.File{Path: f.Path, Name: f.Name} }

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
			return nil, &glob.MatchError{Paths: []string{files[i].Name, path}, Err: files[i].grid().Unreadable(err)}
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
	f.Size, f.Modified = info.Size(), info.ModTime()
	f.Stamp = fmt.Sprintf("%d:%d%s", f.Size, info.ModTime().UnixNano(), systemStamp(opened))
	return nil
}

// Hash returns the hex SHA-256 of a file's first limit bytes, or of all if limit is negative.
func Hash(ctx context.Context, path string, limit int64) (string, error) {
	return hashWith(ctx, sha256.New(), path, limit)
}

// Fingerprint is like Hash and several times as fast, but is not safe against deliberate collisions.
func Fingerprint(ctx context.Context, path string, limit int64) (string, error) {
	return hashWith(ctx, xxh3.New128(), path, limit)
}

func hashWith(ctx context.Context, sum hash.Hash, path string, limit int64) (string, error) {
	opened, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	content := grid.Cancelable(ctx, opened)
	if limit >= 0 {
		content = io.LimitReader(content, limit)
	}
	if _, err := io.CopyBuffer(sum, content, make([]byte, 256<<10)); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
