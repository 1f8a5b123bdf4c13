package sqlite

import (
	"errors"
	"fmt"

	"github.com/mattn/go-sqlite3"
)

// resultCode returns SQLite's result code in err, or 0.
func resultCode(err error) sqlite3.ErrNo {
	failure, _ := errors.AsType[sqlite3.Error](err)
	return failure.Code
}

// explain adds the file and the remedy to an error of SQLite.
func (s *store) explain(err error) error {
	switch resultCode(err) {
	case 0:
		return err
	case sqlite3.ErrNotADB, sqlite3.ErrCorrupt:
		return fmt.Errorf("%s is damaged or not a Sluice catalog (%w); restore it from a backup", s.path, err)
	case sqlite3.ErrBusy:
		return fmt.Errorf("another process has kept the catalog %s locked for %v (%w); end it and try again",
			s.path, retryTimeout, err)
	case sqlite3.ErrCantOpen, sqlite3.ErrReadonly, sqlite3.ErrPerm:
		return fmt.Errorf("catalog %s: %w; check that the file and its folder are writable", s.path, err)
	case sqlite3.ErrFull:
		return fmt.Errorf("catalog %s: %w; free some disk space", s.path, err)
	}
	return fmt.Errorf("catalog %s: %w", s.path, err)
}
