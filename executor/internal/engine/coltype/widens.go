package coltype

import (
	"slices"
	"strings"
)

// Widens reports whether every value of the stored type from fits the stored type to without loss.
func Widens(from, to string) bool {
	narrow, err := Parse(from)
	if err != nil {
		return false
	}
	wide, err := Parse(to)
	return err == nil && narrow.widens(wide)
}

func (t Type) widens(to Type) bool {
	switch t.Kind + " to " + to.Kind {
	case "INTEGER to BIGINT", "INTEGER to DOUBLE", "FLOAT to DOUBLE":
		return true
	case "INTEGER to DECIMAL":
		return to.wholeDigits() >= 10
	case "BIGINT to DECIMAL":
		return to.wholeDigits() >= 19
	case "DECIMAL to INTEGER":
		return t.Scale == 0 && t.Precision < 10
	case "DECIMAL to BIGINT":
		return t.Scale == 0 && t.Precision < 19
	case "DECIMAL to DECIMAL":
		return to.Scale >= t.Scale && to.wholeDigits() >= t.wholeDigits()
	}
	return t.Kind == to.Kind && slices.EqualFunc(t.Fields, to.Fields, func(a, b Field) bool {
		return strings.EqualFold(a.Name, b.Name) && a.Type.widens(b.Type)
	})
}

func (t Type) wholeDigits() int { return t.Precision - t.Scale }

// MostlyWidens reports whether the type to holds all but the most extreme values of the type from, as a DOUBLE holds
// the integers up to 2^53. Only a look at the values tells whether a column can make that change.
func MostlyWidens(from, to string) bool {
	return from == "BIGINT" && to == "DOUBLE" || from == "DATE" && to == "TIMESTAMP"
}

// SpellsAlike reports whether a number of one stored type has the same text in the other.
func SpellsAlike(from, to string) bool {
	narrow, narrowErr := Parse(from)
	wide, wideErr := Parse(to)
	isExact := wide.Kind == "INTEGER" || wide.Kind == "BIGINT" || wide.Kind == "DECIMAL"
	return narrowErr == nil && wideErr == nil && isExact && narrow.Scale == wide.Scale
}
