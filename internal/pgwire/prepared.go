package pgwire

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// prepared is a prepared statement. The backend is asked about it only when the client needs that.
type prepared struct {
	statement statement.Statement
	// sql is the query within the statement, if it has one.
	sql string
	// size is roughly the memory that it takes.
	size int

	parameters []parameter
	// isInferred is set once the parameters that the client left open have their types, as far as they can be known.
	isInferred bool
	// knowsNumberPlaces is set once isInNumberPlace has been worked out for each text parameter.
	knowsNumberPlaces bool
	// columns are set once the client has been told them.
	columns []column
}

func (c *conn) newPrepared(s statement.Statement, sqlBytes int, oids []uint32) (*prepared, error) {
	const parameterBytes = 128
	defer c.lockParsing(sqlBytes)()
	sql := queryOf(s)
	found, err := dialect.Parameters(sql, len(oids))
	if err != nil {
		return nil, err
	}
	parameters := make([]parameter, len(found))
	for i := range found {
		parameters[i] = parameter{Parameter: found[i], actual: found[i].Stated}
	}
	for i, oid := range oids {
		if oid != 0 && oid != pgtype.UnknownOID {
			parameters[i].declared, parameters[i].actual = oid, values.ByOID(oid)
		}
	}
	size := sqlBytes + parameterBytes*len(parameters)
	return &prepared{statement: s, sql: sql, size: size, parameters: parameters}, nil
}

var errTooManyStatements = sqlstate.OverLimit.Errorf(
	"a connection may have %d prepared statements, of %d MiB together; deallocate some",
	maxStatements, maxStatementBytes>>20)

func (c *conn) addStatement(name string, s *prepared) error {
	if c.statements[name] != nil {
		return sqlstate.DuplicateStatement.Errorf("prepared statement %q already exists; deallocate it first", name)
	}
	// There is always room for the unnamed statement, which drivers need in order to deallocate the others.
	if name != "" && (len(c.statements) >= maxStatements || c.statementBytes+s.size > maxStatementBytes) {
		return errTooManyStatements
	}
	c.statements[name] = s
	c.statementBytes += s.size
	return nil
}

// storeColumns keeps the columns that are described to the client. They count towards the statement's size, since a
// few stars can stand for thousands of them.
func (c *conn) storeColumns(name string, columns []column) error {
	s := c.statements[name]
	growth := sizeOfColumns(columns) - sizeOfColumns(s.columns)
	if name != "" && c.statementBytes+growth > maxStatementBytes {
		return errTooManyStatements
	}
	s.columns = columns
	s.size += growth
	c.statementBytes += growth
	return nil
}

func sizeOfColumns(columns []column) (bytes int) {
	const columnBytes = 48
	for _, c := range columns {
		bytes += columnBytes + len(c.name)
	}
	return bytes
}

func (c *conn) closeStatement(name string) {
	if s := c.statements[name]; s != nil {
		c.statementBytes -= s.size
		delete(c.statements, name)
	}
}

func (c *conn) closeAllStatements() {
	clear(c.statements)
	c.statementBytes = 0
}

func (c *conn) usableStatement(name string) (*prepared, error) {
	s := c.statements[name]
	if s == nil {
		return nil, unknownStatement(name)
	}
	return s, c.checkTransaction(s.statement)
}

func unknownStatement(name string) error {
	return sqlstate.UnknownStatement.Errorf("prepared statement %q does not exist; prepare it first", name)
}
