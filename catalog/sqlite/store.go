// Package sqlite keeps the catalog in one SQLite file, which several processes can share.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/sluice-data/sluice/catalog"
)

// SQLite cannot be interrupted while it waits for a lock. So it waits only for busyTimeout, and the store retries until
// retryTimeout has passed.
const (
	busyTimeout  = 100 * time.Millisecond
	retryTimeout = 2 * time.Minute
)

// idleReaders is how many reading connections stay open. A new one has to read the schema, and starts without a cache.
const idleReaders = 8

const driverName = "sluice-catalog"

func init() {
	// Indexing a node's words touches so many pages that the statement's journal would spill to a file.
	sql.Register(driverName, &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		_, err := c.Exec("PRAGMA temp_store = MEMORY", nil)
		return err
	}})
}

type store struct {
	path string
	// writer has one connection, so that writers of one process queue rather than poll.
	reader, writer *sql.DB
}

// Open opens the catalog at path, and creates it and its folder if they are missing.
func Open(ctx context.Context, path string) (catalog.Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("create the catalog's folder: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, fmt.Errorf("create the catalog's folder: %w", err)
	}
	s := &store{path: path}
	if s.reader, err = connect(path, "deferred"); err != nil {
		return nil, err
	}
	if s.writer, err = connect(path, "immediate"); err != nil {
		return nil, errors.Join(err, s.reader.Close())
	}
	s.reader.SetMaxIdleConns(idleReaders)
	s.writer.SetMaxOpenConns(1)
	if err := s.prepareFile(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connect(path, locking string) (*sql.DB, error) {
	options := url.Values{
		"_busy_timeout":  {fmt.Sprint(busyTimeout.Milliseconds())},
		"_synchronous":   {"FULL"},
		"_secure_delete": {"ON"}, // what is erased or rotated must not linger in free pages
		"_txlock":        {locking},
		"_cache_size":    {"-32768"}, // in KiB
		// Preparing a statement takes longer than running most of them.
		"_stmt_cache_size": {"64"},
	}
	location := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: options.Encode(),
	}
	return sql.Open(driverName, location.String())
}

func (s *store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// transact runs work in one transaction, and from the start again if the file was locked.
func (s *store) transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	return s.retry(ctx, func() error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := work(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

func (s *store) retry(ctx context.Context, attempt func() error) error {
	deadline := time.Now().Add(retryTimeout)
	for {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if resultCode(err) != sqlite3.ErrBusy || time.Now().After(deadline) {
			return s.explain(err)
		}
		// Some locks, such as the one that turns on WAL, fail at once instead of waiting.
		time.Sleep(time.Millisecond)
	}
}
