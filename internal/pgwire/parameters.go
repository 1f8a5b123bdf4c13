package pgwire

import (
	"cmp"
	"context"
	"regexp"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/internal/pgwire/dialect"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// parameter is one of a prepared statement's. The backend takes none, so each value goes into the SQL as a literal.
type parameter struct {
	dialect.Parameter
	// declared is the OID that the client gave, or 0.
	declared uint32
	actual   values.Type
	// isInNumberPlace is set if the client sends it as text, and the query compares it with an exact number.
	isInNumberPlace bool
}

func (p parameter) isOpen() bool { return p.IsUsed && !p.actual.Known() }

func (p parameter) isText() bool { return p.IsUsed && p.actual.IsText() }

func (p parameter) oid() uint32 { return cmp.Or(p.declared, p.actual.TypeOID()) }

// fractionPattern matches a number that has a point or an exponent.
var fractionPattern = regexp.MustCompile(`^\s*[-+]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)\s*$`)

// mayBeRounded reports whether a value is a text that DuckDB would round to the type of a number that it is compared
// with, so that id = '1.4' would hold for 1.
func (p parameter) mayBeRounded(data []byte) bool { return p.isText() && fractionPattern.Match(data) }

func (p parameter) filling(data []byte, inBinary bool) (dialect.Filling, error) {
	if inBinary && data != nil && p.oid() != p.actual.TypeOID() {
		return dialect.Filling{}, sqlstate.NotSupported.Errorf(
			"a parameter has the type with OID %d, which Sluice does not know; send it as text", p.declared)
	}
	t := p.actual
	if p.isInNumberPlace && p.mayBeRounded(data) {
		t = values.ByName("numeric")
		inBinary = false
	}
	literal, err := t.Literal(data, inBinary)
	return dialect.Filling{SQL: literal, Type: t, IsNull: data == nil}, err
}

// fillValues returns a statement's query with the values in it.
func (c *conn) fillValues(ctx context.Context, s *prepared, m *pgproto3.Bind) (string, error) {
	bytes := len(s.sql)
	mayRound := false
	for i, value := range m.Parameters {
		bytes += len(value)
		mayRound = mayRound || s.parameters[i].mayBeRounded(value)
	}
	if mayRound {
		if err := c.findNumberPlaces(ctx, s); err != nil {
			return "", err
		}
	}
	defer c.lockParsing(bytes)()
	fillings := make([]dialect.Filling, len(s.parameters))
	length := 0
	for i, parameter := range s.parameters {
		var err error
		fillings[i], err = parameter.filling(m.Parameters[i], formats(m.ParameterFormatCodes).isBinary(i))
		if err != nil {
			return "", err
		}
		length += len(fillings[i].SQL)
		if length > dialect.MaxSQLBytes {
			return "", dialect.ErrTooLong
		}
	}
	return dialect.Fill(s.sql, fillings)
}
