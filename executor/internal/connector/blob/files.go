package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/internal/fault"
)

// MaxBytes limits the size of one blob, since the engine holds several copies of it.
const MaxBytes = 128 << 20

// Source says which files become rows, and how.
type Source struct {
	Dir, Glob string
	// Pattern, if set, must match each name. Its named groups are columns.
	Pattern *regexp.Regexp
	Columns []catalog.Column
	// SecretNames keeps the files' names out of errors.
	SecretNames bool
	// NoTime and NoPosition refuse a file that may have a capture time, or a position.
	NoTime, NoPosition bool
}

// Loaded records the files that a table has, by the digest of their names.
type Loaded map[string]version

type version struct {
	Stamp  string `json:"stamp"`
	SHA256 string `json:"sha256"`
}

// Batch is the files that a load takes.
type Batch struct {
	Source
	files []chosen
	// Loaded is what the table has once these files are in it.
	Loaded Loaded
}

type chosen struct {
	source.File
	place  int // its position among all matching files, from 1
	sha256 string
}

// Find returns the files that the glob matches.
func (s Source) Find() ([]source.File, error) {
	files, err := source.Find(s.Dir, s.Glob)
	if err != nil && s.SecretNames {
		return nil, fault.Invalidf(
			"no file matches %s, or one that does cannot be read; check the pattern and the files' permissions",
			s.Glob,
		)
	}
	return files, err
}

// Choose returns all files or, with add, those that are new or have changed since earlier. It hashes only the files
// whose stamp has changed.
func (s Source) Choose(ctx context.Context, earlier Loaded, add bool) (*Batch, error) {
	files, err := s.Find()
	if err != nil {
		return nil, err
	}
	b := &Batch{Source: s, Loaded: Loaded{}}
	if add {
		maps.Copy(b.Loaded, earlier)
	}
	for i, file := range files {
		key := fmt.Sprintf("%.16x", sha256.Sum256([]byte(file.Name)))
		f := chosen{File: file, place: i + 1, sha256: earlier[key].SHA256}
		switch {
		case f.Size > MaxBytes:
			return nil, s.refuse(f, "has over %d MiB; split it, or leave it out of the glob", MaxBytes>>20)
		case !utf8.ValidString(f.Name):
			return nil, s.refuse(f, "has a name that is not UTF-8; rename it")
		case s.Pattern != nil && !s.Pattern.MatchString(f.Name):
			return nil, s.refuse(f, "does not match name_pattern; rename it, or change the pattern or the glob")
		case earlier[key].Stamp != f.Stamp:
			if f.sha256, err = hashFile(ctx, f.Path); err != nil {
				return nil, cmp.Or(ctx.Err(), s.refuse(f, "cannot be read; check its permissions"))
			}
		}
		b.Loaded[key] = version{Stamp: f.Stamp, SHA256: f.sha256}
		if !add || earlier[key].SHA256 != f.sha256 {
			b.files = append(b.files, f)
		}
	}
	return b, nil
}

func hashFile(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	closeErr := file.Close()
	return hex.EncodeToString(sum.Sum(nil)), cmp.Or(err, closeErr, ctx.Err())
}

func (s Source) refuse(f chosen, format string, args ...any) error {
	name := fmt.Sprintf("%q", f.Name)
	if s.SecretNames {
		name = fmt.Sprintf("file %d of %s, in the order of the names,", f.place, s.Glob)
	}
	return fault.Invalidf("%s %s", name, fmt.Sprintf(format, args...))
}

// Len is the number of files.
func (b *Batch) Len() int { return len(b.files) }

// Digest covers the files' names and contents.
func (b *Batch) Digest() string {
	sum := sha256.New()
	for _, f := range b.files {
		sum.Write(fmt.Appendf(nil, "%q %s\n", f.Name, f.sha256))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Open starts a pass that reads one file at a time. Its result gives each row, and then io.EOF.
func (b *Batch) Open() (next func() ([][]byte, error)) {
	left := b.files
	return func() ([][]byte, error) {
		if len(left) == 0 {
			return nil, io.EOF
		}
		f := left[0]
		left = left[1:]
		return b.row(f)
	}
}

func (b *Batch) row(f chosen) ([][]byte, error) {
	content := make([]byte, f.Size)
	file, err := os.Open(f.Path)
	if err == nil {
		_, err = io.ReadFull(file, content)
		err = errors.Join(err, file.Close())
	}
	m := Extract(content)
	const fix = ", and `content` is declared public; strip its metadata, or leave `content` undeclared and load it " +
		"with `area: protected`, or declare %s public too"
	switch {
	case err != nil || m.SHA256 != f.sha256:
		return nil, b.refuse(f, "changed while it was read; run again once it is complete")
	case b.NoPosition && m.MayBeLocated:
		return nil, b.refuse(
			f,
			"has a position, or metadata that cannot be searched for one"+fix,
			"latitude and longitude",
		)
	case b.NoTime && m.MayBeDated:
		return nil, b.refuse(f, "has a capture time, or metadata that cannot be searched for one"+fix, CapturedAt)
	}
	cells := m.cells(f.Name, content)
	if b.Pattern != nil {
		for i, part := range b.Pattern.FindStringSubmatch(f.Name) {
			if part != "" {
				cells[b.Pattern.SubexpNames()[i]] = []byte(part)
			}
		}
	}
	row := make([][]byte, len(b.Columns))
	for i, c := range b.Columns {
		row[i] = cells[c.Name]
	}
	return row, nil
}
