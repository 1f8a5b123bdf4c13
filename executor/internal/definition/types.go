package definition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const maxDecimalDigits = 38

// columnTypes gives DuckDB's spelling of each type and the names for it, the usual one first.
var columnTypes = []struct {
	engine string
	names  []string
}{
	{"VARCHAR", []string{"string", "text", "varchar", "str"}},
	{"BIGINT", []string{"integer", "int", "bigint", "long", "int64"}},
	{"DOUBLE", []string{"double", "float", "real", "float64", "double precision"}},
	{"BOOLEAN", []string{"boolean", "bool"}},
	{"DATE", []string{"date"}},
	{"TIME", []string{"time"}},
	{"TIMESTAMP", []string{"timestamp", "datetime"}},
	{"TIMESTAMP WITH TIME ZONE", []string{"timestamptz", "timestamp with time zone"}},
	{"UUID", []string{"uuid"}},
	{"BLOB", []string{"blob", "binary"}},
}

var decimalType = regexp.MustCompile(`^(?:decimal|numeric) ?\( ?(\d{1,4}) ?(?:, ?(\d{1,4}) ?)?\)$`)

// EngineType returns DuckDB's spelling of a declared type.
func EngineType(text string) (string, error) {
	name := strings.ToLower(strings.Join(strings.Fields(text), " "))
	if strings.HasPrefix(name, "decimal") || strings.HasPrefix(name, "numeric") {
		return engineDecimal(name)
	}
	usual := []string{"decimal(P,S)"}
	for _, t := range columnTypes {
		for _, synonym := range t.names {
			if name == synonym {
				return t.engine, nil
			}
		}
		usual = append(usual, t.names[0])
	}
	return "", fmt.Errorf("unknown type %q%s", text, suggestChoice(name, usual))
}

// Declarable returns the type that a source would declare for values of a stored type. It is VARCHAR for types that
// cannot be declared.
func Declarable(stored string) string {
	if declared, err := EngineType(stored); err == nil {
		return declared
	}
	return "VARCHAR"
}

func engineDecimal(name string) (string, error) {
	if parts := decimalType.FindStringSubmatch(name); parts != nil {
		precision, _ := strconv.Atoi(parts[1])
		scale, _ := strconv.Atoi(parts[2])
		if precision >= 1 && precision <= maxDecimalDigits && scale <= precision {
			return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), nil
		}
	}
	return "", fmt.Errorf(
		`%q is not a valid decimal type; give 1 to %d digits in all and how many follow the point, `+
			`as in "decimal(9,2)"`,
		name,
		maxDecimalDigits,
	)
}
