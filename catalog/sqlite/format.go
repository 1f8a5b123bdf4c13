package sqlite

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/format"
)

const applicationID = 0x536c6365 // "Slce"

//go:embed schema.sql
var schema string

// prepareFile sets up a blank file. It checks the format before it writes, so that a foreign or newer file stays
// untouched.
func (s *store) prepareFile(ctx context.Context) error {
	var blank bool
	err := s.transact(ctx, s.reader, func(tx *sql.Tx) (err error) {
		blank, err = s.checkFormat(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	err = s.retry(ctx, func() error {
		_, err := s.writer.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		return err
	})
	if err != nil || !blank {
		return err
	}
	return s.transact(ctx, s.writer, func(tx *sql.Tx) error {
		// Another process may have been quicker.
		if blank, err := s.checkFormat(ctx, tx); err != nil || !blank {
			return err
		}
		pragmas := fmt.Sprintf(" PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, format.First)
		_, err := tx.ExecContext(ctx, schema+pragmas)
		return err
	})
}

func (s *store) checkFormat(ctx context.Context, tx *sql.Tx) (blank bool, err error) {
	var application, version, objects int
	err = tx.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &objects)
	switch {
	case err != nil:
		return false, err
	case application == 0 && version == 0 && objects == 0:
		return true, nil
	case application != applicationID || version < 1:
		return false, fault.Invalidf("%s is an SQLite database, but not a Sluice catalog; move it out of the way",
			s.path)
	case version > format.Newest:
		return false, fault.Invalidf(
			"the catalog %s has format version %d and needs a newer Sluice; this one reads version %d, so upgrade it",
			s.path,
			version,
			format.Newest,
		)
	}
	return false, nil
}

// raiseFormat gives the file the format version that some new nodes need, unless it has a higher one.
func (q *session) raiseFormat(nodes []catalog.Node) error {
	needed := format.Of(nodes...)
	if needed == format.First {
		return nil
	}
	var version int
	if err := q.row("SELECT user_version FROM pragma_user_version", nil, &version); err != nil || version >= needed {
		return err
	}
	return q.exec(fmt.Sprint("PRAGMA user_version = ", needed))
}
