package pgwire

import (
	"slices"

	"github.com/sluice-data/sluice/internal/pgwire/settings"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
)

// The statuses of a transaction, as ReadyForQuery has them.
const (
	outsideTransaction  = 'I'
	inTransaction       = 'T'
	inFailedTransaction = 'E'
)

// transaction is what a rollback can undo. Nothing is ever written, so that is only settings and cursors.
type transaction struct {
	status byte
	// settings are in force, and committed are those that a rollback restores.
	settings, committed settings.Settings
	savepoints          []savepoint
}

type savepoint struct {
	name          string
	settings      settings.Settings
	portalsOpened int
}

var errNoTransaction = sqlstate.NoTransaction.Errorf("there is no transaction in progress; start one with BEGIN")

// checkTransaction refuses a statement in a failed transaction, unless it is a way out of that.
func (c *conn) checkTransaction(s statement.Statement) error {
	switch s.(type) {
	case statement.End, statement.RollbackTo, statement.Empty:
		return nil
	}
	if c.status == inFailedTransaction {
		return sqlstate.FailedTransaction.Errorf("the transaction is aborted after an error; end it with ROLLBACK")
	}
	return nil
}

func (c *conn) begin(s statement.Begin) error {
	if s.Isolation != "" {
		if _, err := c.settings.Set("transaction_isolation", []string{s.Isolation}, true); err != nil {
			return err
		}
	}
	if c.status == inTransaction {
		c.notify("WARNING", sqlstate.InTransaction.Errorf("there is already a transaction in progress"))
	}
	c.status = inTransaction
	return nil
}

func (c *conn) end(s statement.End) (tag string, err error) {
	if c.status == outsideTransaction {
		if s.Chain {
			return "", errNoTransaction
		}
		c.notify("WARNING", errNoTransaction)
	}
	if s.Commit && c.status != inFailedTransaction {
		tag = "COMMIT"
		c.commit()
	} else {
		tag = "ROLLBACK"
		c.rollBack()
	}
	if s.Chain {
		c.status = inTransaction
	}
	return tag, nil
}

func (c *conn) commit() {
	c.closePortals(func(p *portal) bool { return !p.hold })
	for _, p := range c.portals {
		p.isCommitted = true
	}
	kept := c.settings.WithoutLocal()
	c.transaction = transaction{status: outsideTransaction, settings: kept, committed: kept}
}

func (c *conn) rollBack() {
	c.closePortals(func(p *portal) bool { return !p.isCommitted })
	c.transaction = transaction{status: outsideTransaction, settings: c.committed, committed: c.committed}
}

func (c *conn) failTransaction() {
	if c.status == outsideTransaction {
		c.rollBack()
		return
	}
	c.status = inFailedTransaction
}

func (c *conn) addSavepoint(name string) error {
	if c.status == outsideTransaction {
		return errNoTransaction
	}
	if len(c.savepoints) >= maxSavepoints {
		return sqlstate.OverLimit.Errorf("a transaction may have %d savepoints; release some", maxSavepoints)
	}
	c.savepoints = append(c.savepoints, savepoint{name, c.settings, c.portalsOpened})
	return nil
}

// findSavepoint returns the index of the latest savepoint with a name.
func (c *conn) findSavepoint(name string) (int, error) {
	if c.status == outsideTransaction {
		return 0, errNoTransaction
	}
	for i, point := range slices.Backward(c.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, sqlstate.UnknownSavepoint.Errorf("savepoint %q does not exist; set it with SAVEPOINT first", name)
}

func (c *conn) releaseSavepoint(name string) error {
	i, err := c.findSavepoint(name)
	if err != nil {
		return err
	}
	c.savepoints = c.savepoints[:i]
	return nil
}

func (c *conn) rollBackTo(name string) error {
	i, err := c.findSavepoint(name)
	if err != nil {
		return err
	}
	point := c.savepoints[i]
	c.closePortals(func(p *portal) bool { return p.number > point.portalsOpened })
	c.status = inTransaction
	c.settings = point.settings
	c.savepoints = c.savepoints[:i+1]
	return nil
}
