package database

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
)

const timestampTZ = "TIMESTAMP WITH TIME ZONE"

func isTemporal(duckType string) bool {
	return duckType == "DATE" || duckType == "TIMESTAMP" || duckType == timestampTZ
}

// decimal returns the lake's type for a decimal, which is VARCHAR if its decimals cannot hold the values.
func decimal(precision, scale int64) string {
	if precision < 1 || precision > maxDecimalDigits || scale > precision {
		return "VARCHAR"
	}
	return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
}

// adapter returns a cell as the engine reads it, or false if its type would not keep it.
type adapter func(cell []byte) ([]byte, bool)

func adapterFor(duckType string) adapter {
	t, _ := coltype.Parse(duckType) // it is one of ours
	switch t.Kind {
	case "BLOB":
		return func(cell []byte) ([]byte, bool) { return cell, true }
	case "INTEGER", "BIGINT", coltype.Decimal:
		// The engine would round.
		return func(cell []byte) ([]byte, bool) {
			whole, fraction, _ := bytes.Cut(cell, []byte("."))
			digits := len(bytes.Trim(whole, "+-0123456789"))+len(bytes.Trim(fraction, "0123456789")) == 0
			return cell, digits && len(bytes.TrimRight(fraction, "0")) <= t.Scale
		}
	case "TIME":
		// PostgreSQL and the engine know 24:00:00, but Iceberg's times end before it.
		return func(cell []byte) ([]byte, bool) {
			return cell, utf8.Valid(cell) && !bytes.HasPrefix(cell, []byte("24:"))
		}
	case "DATE", "TIMESTAMP", timestampTZ:
		return func(cell []byte) ([]byte, bool) {
			moment, beforeChrist := bytes.CutSuffix(cell, []byte(" BC"))
			day, clock, _ := bytes.Cut(moment, []byte(" "))
			if beforeChrist {
				cell = bytes.TrimSpace(fmt.Appendf(nil, "%s (BC) %s", day, clock))
			}
			dropsClock := t.Kind == "DATE" && (len(bytes.Trim(clock, "0:.+")) > 0 || bytes.ContainsRune(day, 'T'))
			return cell, utf8.Valid(cell) && !dropsClock && !bytes.Contains(day, []byte("-00")) // MySQL's zero dates
		}
	}
	return func(cell []byte) ([]byte, bool) { return cell, utf8.Valid(cell) }
}
