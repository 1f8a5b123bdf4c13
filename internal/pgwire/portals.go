package pgwire

import (
	"context"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// portal is a statement that has its parameters and can be executed, perhaps a few rows at a time. A cursor is one too.
type portal struct {
	statement statement.Statement
	// sql is the query within the statement, with the parameters in it.
	sql     string
	formats formats
	// described are the columns that the client got from Describe of the prepared statement, if it has sent one.
	described []column

	// rows and columns are set once the portal is open.
	rows    rows
	columns []column

	// size is roughly the memory that it keeps of its statement, which may be deallocated before it.
	size int
	// number is its place among all portals that the connection has opened, from 1.
	number int
	// A cursor WITH HOLD is kept by a commit, and from then on by a rollback too.
	hold, isCommitted bool
}

func (p *portal) close() {
	if p.rows != nil {
		p.rows.close()
	}
}

func queryOf(s statement.Statement) string {
	switch s := s.(type) {
	case statement.Query:
		return s.SQL
	case statement.Declare:
		return s.Query.SQL
	case statement.Copy:
		return s.Query.SQL
	}
	return ""
}

func returnsRows(s statement.Statement) bool {
	switch s := s.(type) {
	case statement.Query, statement.Show:
		return true
	case statement.Fetch:
		return !s.Move
	}
	return false
}

func (c *conn) addPortal(name string, p *portal) error {
	if c.portals[name] != nil {
		return sqlstate.DuplicateCursor.Errorf("cursor %q already exists; close it, or choose another name", name)
	}
	// There is always room for the unnamed portal, which drivers need in order to close the others.
	if name != "" && !c.hasRoomFor(p) {
		return sqlstate.OverLimit.Errorf(
			"a connection may have %d open cursors, with %d MiB of SQL together; close some",
			maxPortals, maxPortalBytes>>20)
	}
	c.portalsOpened++
	p.number = c.portalsOpened
	c.portals[name] = p
	return nil
}

func (c *conn) hasRoomFor(p *portal) bool {
	count, bytes := 1, p.size
	for name, other := range c.portals {
		if name != "" {
			count++
			bytes += other.size
		}
	}
	return count <= maxPortals && bytes <= maxPortalBytes
}

func (c *conn) usablePortal(name string) (*portal, error) {
	p := c.portals[statement.CutName(name)]
	if p == nil {
		return nil, sqlstate.UnknownCursor.Errorf(
			"cursor %q does not exist; a cursor ends with its transaction, unless it is declared WITH HOLD", name)
	}
	return p, c.checkTransaction(p.statement)
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		delete(c.portals, name)
		p.close()
	}
}

func everyPortal(*portal) bool { return true }

func (c *conn) closePortals(which func(*portal) bool) {
	for name, p := range c.portals {
		if which(p) {
			c.closePortal(name)
		}
	}
}

// open starts what gives a portal its rows, unless that has been done.
func (c *conn) open(ctx context.Context, p *portal) (err error) {
	if p.rows != nil {
		return nil
	}
	var source rows
	switch s := p.statement.(type) {
	case statement.Show:
		source, p.columns, err = c.show(ctx, s)
	case statement.Fetch:
		source, p.columns, err = c.fetch(ctx, s)
	default:
		source, p.columns, err = c.startResult(ctx, p.sql)
	}
	if err != nil {
		return err
	}
	if err := p.checkColumns(); err != nil {
		source.close()
		return err
	}
	p.rows = source
	return nil
}

func (p *portal) checkColumns() error {
	if p.described != nil {
		if !fitsDescription(p.described, p.columns) {
			return errColumnsChanged
		}
		p.columns = p.described
	}
	return p.formats.check(len(p.columns))
}
