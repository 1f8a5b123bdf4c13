package pgwire

import (
	"cmp"
	"context"
	"slices"
	"strconv"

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

func newPrepared(s statement.Statement, sqlBytes int, oids []uint32) (*prepared, error) {
	const parameterBytes = 128
	sql := queryOf(s)
	found, err := dialect.Parameters(sql)
	if err != nil {
		return nil, err
	}
	parameters := make([]parameter, max(len(found), len(oids)))
	for i := range found {
		parameters[i].Parameter = found[i]
	}
	for i, oid := range oids {
		if oid != pgtype.UnknownOID {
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

// inferParameters finds the types of the parameters that the client has left open.
func (c *conn) inferParameters(ctx context.Context, s *prepared) error {
	if s.isInferred || !slices.ContainsFunc(s.parameters, parameter.isOpen) {
		return nil
	}
	// The engine gets only the open ones, numbered without gaps.
	var open []*parameter
	fillings := make([]string, len(s.parameters))
	for i := range s.parameters {
		p := &s.parameters[i]
		fillings[i] = p.actual.Placeholder()
		if p.isOpen() {
			open = append(open, p)
			fillings[i] = "$" + strconv.Itoa(len(open))
		}
	}
	sql, err := dialect.Fill(s.sql, fillings)
	if err != nil {
		return err
	}
	query, err := c.translate(sql, c.tablesOnce(ctx))
	if err != nil {
		return err
	}
	duckTypes := make([]string, len(open))
	if !query.ReadsCatalog {
		inferred, err := c.session.ParameterTypes(ctx, query.SQL)
		if err != nil {
			return err
		}
		copy(duckTypes, inferred)
	}
	for i, p := range open {
		switch {
		case duckTypes[i] != "":
			p.actual = values.Of(duckTypes[i])
		case query.ReadsCatalog:
			p.actual = cmp.Or(p.CatalogType, p.Type)
		default:
			p.actual = p.Type
		}
	}
	s.isInferred = true
	return nil
}

// inferColumns finds the columns of a statement whose parameters have no values yet.
func (c *conn) inferColumns(ctx context.Context, s *prepared) error {
	if _, isQuery := s.statement.(statement.Query); !isQuery {
		p := &portal{statement: s.statement}
		if !returnsRows(s.statement) {
			return nil
		}
		err := c.open(ctx, p)
		s.columns = p.columns
		return err
	}
	if s.columns != nil {
		return c.session.Check(ctx)
	}
	placeholders := make([]string, len(s.parameters))
	for i, p := range s.parameters {
		placeholders[i] = p.actual.Placeholder()
	}
	sql, err := dialect.Fill(s.sql, placeholders)
	if err != nil {
		return err
	}
	s.columns, err = c.describe(ctx, sql)
	return err
}
