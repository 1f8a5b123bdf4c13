package database

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/fault"
)

// mySQLColumnTypes maps the lake's types to MySQL's. Its TIMESTAMP ends in 2038, so times with a zone are stored as
// datetime in UTC.
var mySQLColumnTypes = map[string]string{
	"VARCHAR":   "longtext CHARACTER SET utf8mb4",
	"BLOB":      "longblob",
	"UUID":      "char(36)",
	"TIME":      "time(6)",
	"TIMESTAMP": "datetime(6)",
	timestampTZ: "datetime(6)",
}

func (*mySQL) columnType(t coltype.Type) string {
	if len(t.Fields) > 0 {
		return mySQLColumnTypes["VARCHAR"] // its JSON would round long numbers
	}
	return cmp.Or(mySQLColumnTypes[t.Kind], t.String())
}

func (m *mySQL) prepare(ctx context.Context, table string) error {
	return m.each(ctx, "SHOW CREATE TABLE "+table, func(cells [][]byte) error {
		if !bytes.Contains(cells[1], []byte("\n) ENGINE=InnoDB")) {
			return safeError{
				fault.Invalidf(
					"%s is no InnoDB table, so a failure could leave it half written; "+
						"convert it with ALTER TABLE ... ENGINE=InnoDB",
					table,
				),
			}
		}
		return nil
	})
}

// One INSERT ends once it has this many values, or this many bytes.
const insertValues, insertBytes = 10000, 1 << 20

func (m *mySQL) insert(ctx context.Context, w Writing) error {
	into := w.target(m)
	row := "(?" + strings.Repeat(", ?", len(w.Columns)-1) + ")"
	size := 0
	var arguments []any
	flush := func() (err error) {
		if rows := len(arguments) / len(w.Columns); rows > 0 {
			_, err = m.conn.ExecContext(
				ctx,
				"INSERT INTO "+into+" VALUES "+row+strings.Repeat(", "+row, rows-1),
				arguments...)
		}
		arguments, size = arguments[:0], 0
		return err
	}
	err := w.Each(func(values []any) error {
		for i, value := range values {
			argument, length, err := mySQLArgument(value, w.Columns[i].Type)
			if err != nil {
				return err
			}
			arguments = append(arguments, argument)
			size += length
		}
		if len(arguments) < insertValues && size < insertBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func mySQLArgument(value any, duckType string) (argument any, length int, err error) {
	switch value.(type) {
	case nil, bool, int64, float64:
		return value, 8, nil
	}
	cell, err := cellOf(value, duckType)
	if duckType == "TIMESTAMP" || duckType == timestampTZ {
		cell = bytes.TrimSuffix(cell, []byte("Z"))
	}
	return cell, len(cell), err
}
