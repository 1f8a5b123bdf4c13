package render

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// constant is a value that DuckDB has computed, so that it does not matter how Spark would compute it.
type constant struct {
	// duck is DuckDB's SQL for the value.
	duck string
	text string
	null bool
	// months, days and micros are an interval's.
	months, days, micros int64
}

// span is an interval's length without its months. In UTC every day has 24 hours.
func (c *constant) span() int64 { return c.days*24*3600e6 + c.micros }

// String returns a Spark literal in which every character that quoting, escapes or variables could act on is escaped.
func String(s string) string {
	var quoted strings.Builder
	for _, c := range s {
		switch {
		case c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' ||
			strings.ContainsRune(" _%.,:+-*<>^[]()|?", c):
			quoted.WriteRune(c)
		case c > 0xFFFF:
			fmt.Fprintf(&quoted, `\U%08X`, c)
		default:
			fmt.Fprintf(&quoted, `\u%04X`, c)
		}
	}
	return "'" + quoted.String() + "'"
}

func raise(message string) string { return "raise_error(" + String(message) + ")" }

func (r *renderer) literal(given node) value {
	k := kindOf(given.child("type"))
	content := given.text("value")
	if parts := given.child("value"); parts["upper"] != nil {
		upper, _ := new(big.Int).SetString(parts.text("upper"), 10)
		lower, _ := new(big.Int).SetString(parts.text("lower"), 10)
		content = upper.Lsh(upper, 64).Add(upper, lower).String()
	}
	switch parts := given.child("value"); {
	case given["is_null"] == true:
		return constantValue(k, "", true)
	case k == text || k == boolean || k == hashed || k.whole() || k.floating():
		return constantValue(k, content, false)
	case k.decimal():
		_, scale := k.digits()
		return constantValue(k, fmt.Sprintf("%se-%d", content, scale), false)
	case k == date:
		content = "DATE '1970-01-01' + " + content
	case k.moment():
		content = "make_timestamptz(" + content + "::BIGINT)"
	case k == interval:
		content = fmt.Sprintf(
			"to_months(%d) + to_days(%d) + to_microseconds(%d)",
			asInt(parts["months"]),
			asInt(parts["days"]),
			asInt(parts["micros"]),
		)
	default:
		refuse("a constant of the type %s", k)
	}
	v, ok := r.evaluate(content, k)
	if !ok {
		refuse("this constant of the type %s", k)
	}
	return v
}

var plainMoment = regexp.MustCompile(`^\d{4}-[\d :.+-]*$`)

// constantValue returns a constant, given DuckDB's text for it.
func constantValue(k kind, spelled string, null bool) value {
	c := &constant{duck: "CAST(" + sqltext.String(spelled) + " AS " + string(k) + ")", text: spelled, null: null}
	v := value{kind: k, constant: c, sql: k.withType(String(spelled))}
	switch {
	case null && k == untyped:
		v.sql, c.duck = "NULL", "NULL"
	case null:
		v.sql = k.null()
		c.duck = "CAST(NULL AS " + string(k) + ")"
	case k == text && utf8.ValidString(spelled):
		v.sql = String(spelled)
	case k == blob:
		content, _ := hex.DecodeString(spelled) // DuckDB has encoded it
		v.sql = fmt.Sprintf("X'%x'", content)
		c.duck = fmt.Sprintf("unhex('%x')", content)
	case k.floating() && strings.HasSuffix(strings.ToLower(spelled), "nan"):
		v.sql = k.withType("'NaN'")
	case k.moment() && !plainMoment.MatchString(spelled):
		refuse("a time that is infinite, or outside the years 1 to 9999")
	case k.spark() == "":
		v.sql = "NULL"
	}
	return v
}

// evaluate asks DuckDB to compute an expression of constants. It reports false for one that raises an error.
func (r *renderer) evaluate(duck string, k kind) (v value, ok bool) {
	asText := "CAST(CAST(" + duck + " AS " + string(k) + ") AS VARCHAR)"
	switch k {
	case blob:
		asText = "hex(" + duck + ")"
	case interval:
		asText = strings.ReplaceAll(
			"year(@) * 12 + month(@) || ' ' || day(@) || ' ' || (hour(@) * 60 + minute(@)) * 60000000 + microsecond(@)",
			"@",
			"("+duck+")",
		)
	}
	spelled, null, err := r.Evaluate(asText)
	if err != nil {
		return v, false
	}
	v = constantValue(k, spelled, null)
	if k == interval && !null {
		v.constant.duck = duck
		_, err = fmt.Sscan(spelled, &v.constant.months, &v.constant.days, &v.constant.micros)
	}
	return v, err == nil
}

// stableFunctions matches the functions without arguments that give the same value for all rows.
var stableFunctions = regexp.MustCompile(`^(pi|now|today|current_date|get_current_timestamp|transaction_timestamp)$`)

// fold computes a call whose arguments are all constants.
func (r *renderer) fold(c call) (value, bool) {
	if len(c.args) == 0 && !stableFunctions.MatchString(c.name) || c.result.spark() == "" && c.result != interval ||
		c.result == hashed ||
		c.name == "sluice_pseudonym" {
		return value{}, false
	}
	var arguments []string
	for _, argument := range c.args {
		if argument.constant == nil {
			return value{}, false
		}
		arguments = append(arguments, argument.constant.duck)
	}
	switch c.name {
	case "__cast":
		return r.evaluate("CAST("+arguments[0]+" AS "+string(c.result)+")", c.result)
	case "__try_cast":
		return r.evaluate("TRY_CAST("+arguments[0]+" AS "+string(c.result)+")", c.result)
	}
	return r.evaluate(sqltext.Name(c.name)+"("+list(arguments)+")", c.result)
}
