package pgwire

import (
	"cmp"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/statement"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// prepared is a prepared statement. The backend is asked about it only when the client needs that, and only once.
type prepared struct {
	statement statement.Statement
	// sql is the query within the statement, if it has one.
	sql string
	// size is roughly the memory that it takes.
	size int

	parameters []parameter
	// isInferred is set once the parameters that the client left open have their types, as far as they can be known.
	isInferred bool
	// columns are set once the client has been told them.
	columns []column
}

type parameter struct {
	dialect.Parameter
	// declared is the OID that the client gave, or 0.
	declared uint32
	actual   values.Type
}

func (p parameter) isOpen() bool { return p.IsUsed && !p.actual.Known() }

func (p parameter) oid() uint32 { return cmp.Or(p.declared, p.actual.TypeOID()) }

func (p parameter) literal(data []byte, inBinary bool) (string, error) {
	if inBinary && data != nil && p.oid() != p.actual.TypeOID() {
		return "", sqlstate.NotSupported.Errorf(
			"a parameter has the type with OID %d, which Sluice does not know; send it as text", p.declared)
	}
	return p.actual.Literal(data, inBinary)
}

func (c *conn) newPrepared(s statement.Statement, sqlBytes int, oids []uint32) (*prepared, error) {
	const parameterBytes = 128
	defer c.turnToParse(sqlBytes)()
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

func (c *conn) remember(name string, s *prepared) error {
	if c.statements[name] != nil {
		return sqlstate.DuplicateStatement.Errorf("prepared statement %q already exists; deallocate it first", name)
	}
	// There is always room for the unnamed statement, which drivers need in order to deallocate the others.
	if name != "" && (len(c.statements) >= maxStatements || c.statementBytes+s.size > maxStatementBytes) {
		return sqlstate.OverLimit.Errorf(
			"a connection may have %d prepared statements, of %d MiB together; deallocate some",
			maxStatements, maxStatementBytes>>20)
	}
	c.statements[name] = s
	c.statementBytes += s.size
	return nil
}

func (c *conn) forget(name string) {
	if s := c.statements[name]; s != nil {
		c.statementBytes -= s.size
		delete(c.statements, name)
	}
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
