package pgwire

import (
	"context"

	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// runCommand runs a statement that concerns only the connection. It returns its tag, which an empty one lacks.
func (c *conn) runCommand(s statement.Statement) (tag string, err error) {
	switch s := s.(type) {
	case statement.Begin:
		return s.Tag, c.begin(s)
	case statement.End:
		return c.end(s)
	case statement.Savepoint:
		return "SAVEPOINT", c.addSavepoint(s.Name)
	case statement.Release:
		return "RELEASE", c.releaseSavepoint(s.Name)
	case statement.RollbackTo:
		return "ROLLBACK", c.rollBackTo(s.Name)
	case statement.Set:
		c.settings, err = c.settings.Set(s.Name, s.Values, s.Local)
		return "SET", err
	case statement.Reset:
		return "RESET", c.reset(s.Name)
	case statement.Close:
		return c.closeCursor(s.Cursor)
	case statement.Deallocate:
		return c.deallocate(s.Name)
	case statement.DiscardAll:
		return "DISCARD ALL", c.discardAll()
	case statement.Done:
		return s.Tag, nil
	}
	return "", nil
}

func (c *conn) show(ctx context.Context, s statement.Show) (rows, []column, error) {
	if err := c.session.Check(ctx); err != nil {
		return nil, nil, err
	}
	if s.Name != "" {
		setting, err := c.settings.Get(s.Name)
		return &fixedRows{{setting.Value}}, textColumns(setting.Name), err
	}
	var all fixedRows
	for _, setting := range c.settings.All() {
		all = append(all, []any{setting.Name, setting.Value, nil})
	}
	return &all, textColumns("name", "setting", "description"), nil
}

func (c *conn) reset(name string) (err error) {
	if name == "" {
		c.settings = c.settings.Reset()
		return nil
	}
	c.settings, err = c.settings.Set(name, nil, false)
	return err
}

func (c *conn) deallocate(name string) (tag string, err error) {
	if name == "" {
		c.closeAllStatements()
		return "DEALLOCATE ALL", nil
	}
	if c.statements[name] == nil {
		return "", unknownStatement(name)
	}
	c.closeStatement(name)
	return "DEALLOCATE", nil
}

func (c *conn) discardAll() error {
	if c.status != outsideTransaction {
		return sqlstate.InTransaction.Errorf("DISCARD ALL cannot run in a transaction; end that first")
	}
	c.closePortals(everyPortal)
	c.closeAllStatements()
	c.settings = c.settings.Reset()
	return nil
}
