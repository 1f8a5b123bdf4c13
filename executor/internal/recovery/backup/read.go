package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/format"
)

// Reader is a backup that has been read through once, and found whole.
type Reader struct {
	Manifest
	archive *zip.ReadCloser
}

// Open refuses a backup that is damaged, cut off or too new.
func Open(ctx context.Context, path string) (*Reader, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, fault.Invalidf("%w; name a file from `sluice backup`", err)
	}
	if err != nil {
		return nil, fault.Invalidf(
			"%s is cut off, damaged or no backup (%w); use another copy, or another backup",
			path,
			err,
		)
	}
	r := &Reader{archive: archive}
	if err := r.check(ctx, path); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Reader) check(ctx context.Context, path string) error {
	damaged := func(entry string, err error) error {
		return fault.Invalidf(
			"%s is damaged or no backup (%s: %w); use another copy, or another backup",
			path,
			entry,
			err,
		)
	}
	content, err := fs.ReadFile(r.archive, manifestName)
	if err == nil {
		err = json.Unmarshal(content, &r.Manifest)
	}
	switch {
	case r.Format == formatName && r.Version > format.Newest:
		return fault.Invalidf(
			"%s has format version %d, and this Sluice reads up to %d; upgrade Sluice",
			path,
			r.Version,
			format.Newest,
		)
	case err != nil:
		return damaged(manifestName, err)
	case r.Format != formatName || r.Version < 1:
		return damaged(manifestName, errors.New("it is not Sluice's"))
	}
	entries := []string{catalogName}
	for _, f := range r.Files {
		parts := strings.Split(f.Path, "/")
		area := catalog.Area(parts[0])
		isOfTable := len(parts) == 5 && (area == catalog.Open || area == catalog.Protected)
		if !fs.ValidPath(f.Path) || !isOfTable && !storage.IsAuditArchive(f.Path) {
			return damaged(f.Path, errors.New("it is no place in a lake"))
		}
		entries = append(entries, f.entry())
	}
	discard := func(in io.Reader) error {
		_, err := io.Copy(io.Discard, in)
		return err
	}
	for _, name := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Reading an entry to its end verifies its checksum.
		if err := r.read(name, discard); err != nil {
			return damaged(name, err)
		}
	}
	return nil
}

func (r *Reader) read(name string, use func(io.Reader) error) error {
	in, err := r.archive.Open(name)
	if err != nil {
		return err
	}
	err = use(in)
	return errors.Join(err, in.Close())
}

// Catalog calls use with the catalog's export.
func (r *Reader) Catalog(use func(io.Reader) error) error { return r.read(catalogName, use) }

// Content calls use with a file's content.
func (r *Reader) Content(f File, use func(io.Reader) error) error { return r.read(f.entry(), use) }

// Close closes the backup's file.
func (r *Reader) Close() error { return r.archive.Close() }
