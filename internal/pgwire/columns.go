package pgwire

import (
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/pgwire/sqlstate"
	"github.com/sluice-data/sluice/internal/pgwire/values"
)

// column is a column of a result, as the client sees it.
type column struct {
	name string
	values.Type
}

// errColumnsChanged starts with PostgreSQL's words, which drivers look for.
var errColumnsChanged = sqlstate.NotSupported.Errorf(
	"cached plan must not change result type: the columns differ from those described; prepare the statement again")

func columnsOf(described []catalog.Column) ([]column, error) {
	if len(described) > math.MaxInt16 {
		return nil, sqlstate.OverLimit.Errorf("a result may have %d columns; select fewer", math.MaxInt16)
	}
	columns := make([]column, len(described))
	for i, c := range described {
		columns[i] = column{strings.ReplaceAll(c.Name, "\x00", ""), values.Of(c.Type)}
	}
	return columns, nil
}

func textColumns(names ...string) []column {
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i] = column{name, values.ByName("text")}
	}
	return columns
}

// fitsDescription reports whether a result can be sent as the columns that were described to the client. A table may
// have changed since. An expression's name may differ, as it has the parameters' values in it.
func fitsDescription(described, actual []column) bool {
	return slices.EqualFunc(described, actual, func(described, actual column) bool {
		return described.CanCarry(actual.Type) &&
			(described.name == actual.name || strings.ContainsAny(described.name, "('"))
	})
}

// formats says which values are in binary. It has one code for each, or one for all, or none if all are text.
type formats []int16

func (f formats) isBinary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == pgproto3.BinaryFormat
}

func (f formats) check(count int) error {
	isUnknown := func(code int16) bool { return code != pgproto3.TextFormat && code != pgproto3.BinaryFormat }
	if len(f) > 1 && len(f) != count || slices.ContainsFunc(f, isUnknown) {
		return sqlstate.ProtocolViolation.Errorf(
			"the formats do not fit the %d values; send 0 or 1 for each, or once for all", count)
	}
	return nil
}

func rowDescription(columns []column, f formats) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, c := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:         []byte(c.name),
			DataTypeOID:  c.TypeOID(),
			DataTypeSize: c.TypeSize(),
			TypeModifier: c.Modifier(),
		}
		if f.isBinary(i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}
