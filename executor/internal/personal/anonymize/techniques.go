package anonymize

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

var (
	wholeTypes    = regexp.MustCompile(`^(INTEGER|BIGINT|DECIMAL\(\d+, ?0\))$`)
	fractionTypes = regexp.MustCompile(`^(FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\))$`)
	momentTypes   = regexp.MustCompile(`^(DATE|TIMESTAMP[A-Z_ ]*)$`)
)

// generalize sets the column's SQL and type from its technique. NULL stays NULL under all of them.
func (c *column) generalize(o Options) (err error) {
	value := c.name()
	t := c.technique
	c.sql, c.workType = value, "VARCHAR"
	if coltype.Nested(c.Type) && t.Kind != "" && t.Kind != drop && t.Kind != redact && t.Kind != pseudonymize &&
		t.Kind != scrub {
		return fmt.Errorf("`%s` cannot generalize a nested value; select its fields one by one", t.Kind)
	}
	if (t.Kind == "bucket" || t.Kind == "ranges" || t.Kind == "round") && !wholeTypes.MatchString(c.Type) &&
		!fractionTypes.MatchString(c.Type) {
		return fmt.Errorf(
			"`%s` needs a number, and this is %s; cast it in the step's SQL, or use `prefix` for text and "+
				"`truncate` for dates",
			t.Kind,
			c.Type,
		)
	}
	switch t.Kind {
	case "", drop, pseudonymize:
		c.workType = c.Type
	case redact:
		c.sql = fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN '***' END", value)
	case scrub:
		c.sql = engine.Scrubbed(value, c.Name)
		if c.Type != "VARCHAR" {
			return fmt.Errorf(
				"`scrub` needs text, and this is %s; declare `type: string` in its source, "+
					"cast it in the step's SQL, or use `redact`",
				c.Type,
			)
		}
	case "prefix", "bucket":
		c.sql = c.levelSQL(t)
	case "truncate":
		if c.Type != "TIME" && !momentTypes.MatchString(c.Type) {
			return fmt.Errorf(
				"`truncate` needs a date or time, and this is %s; declare `type: "+
					"date` in its source, or cast it in the step's SQL",
				c.Type,
			)
		}
		c.sql = c.levelSQL(t)
		if !c.local {
			c.workType = c.Type
		}
	case "ranges":
		c.sql = ranged(value, c.Type, t.Ranges)
	case "round":
		// Adding zero turns -0 into 0. A -0 would reveal the sign of a value that rounds to zero.
		c.sql = fmt.Sprintf("round(%s, %d) + 0", value, t.Round)
		c.workType, err = storedType(c.sql, catalog.Column{Name: value, Type: c.Type}, o)
	case "hierarchy":
		c.hierarchy, err = readHierarchy(o.Dir, t)
		c.sql = c.levelSQL(t)
	default:
		err = errors.New("unknown technique " + t.Kind)
	}
	return err
}

// levelSQL returns the column's SQL under one of the techniques that have levels. Its type is the same at every level.
func (c *column) levelSQL(t definition.Technique) string {
	switch t.Kind {
	case "prefix":
		return fmt.Sprintf(
			"left(%[1]s::VARCHAR, %[2]d) || repeat('*', greatest(length(%[1]s::VARCHAR) - %[2]d, 0))",
			c.name(),
			t.Prefix,
		)
	case "truncate":
		if c.local {
			return period(c.name(), c.Type, t.Truncate)
		}
		return truncated(c.name(), c.Type, t.Truncate)
	case "bucket":
		return bucketed(c.name(), c.Type, t.Bucket)
	}
	if c.local {
		return fmt.Sprintf("%s.general[%d]", c.hierarchyTable(), t.Level+1)
	}
	return c.hierarchyTable() + ".general"
}

func truncated(value, duckType, unit string) string {
	if duckType == "TIME" {
		value = "(DATE '2000-01-01' + " + value + ")"
	}
	if strings.Contains(unit, " ") {
		return fmt.Sprintf("time_bucket(%s::INTERVAL, %s)::%s", sqltext.String(unit), value, duckType)
	}
	return fmt.Sprintf("date_trunc(%s, %s)::%s", sqltext.String(unit), value, duckType)
}

// period labels a date or time with the first and the last day or second of its unit, as in "1987-01-01/1987-12-31".
// Where levels are mixed, a truncated value alone would pass for an exact one.
func period(value, duckType, unit string) string {
	first := truncated(value, duckType, unit)
	tick := "second"
	if duckType == "DATE" {
		tick = "day"
	}
	if unit == tick {
		return first + "::VARCHAR"
	}
	if !strings.Contains(unit, " ") {
		unit = "1 " + unit
	}
	last := fmt.Sprintf("(%s + %s::INTERVAL - INTERVAL 1 %s)::%s", first, sqltext.String(unit), tick, duckType)
	return fmt.Sprintf("%s::VARCHAR || '/' || %s::VARCHAR", first, last)
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// bucketed labels whole numbers "30-39", and others "30-<40".
func bucketed(value, duckType string, width float64) string {
	w := number(width)
	if wholeTypes.MatchString(duckType) && width == math.Trunc(width) {
		low := fmt.Sprintf("(%[1]s::HUGEINT - (%[1]s::HUGEINT %% %[2]s + %[2]s) %% %[2]s)", value, w)
		return fmt.Sprintf("%[1]s::VARCHAR || '-' || (%[1]s + %[2]s - 1)::VARCHAR", low, w)
	}
	_, decimals, _ := strings.Cut(w, ".")
	// Dividing doubles can miss by one bucket, as 0.3 / 0.1 does. Comparing in the value's own type settles that.
	near := fmt.Sprintf("(floor(%s::DOUBLE / %s) * %[2]s)::DECIMAL(30, %d)", value, w, len(decimals))
	inOwnType := ""
	if duckType == "FLOAT" || duckType == "DOUBLE" {
		inOwnType = "::" + duckType
	}
	low := fmt.Sprintf(
		"(CASE WHEN %[1]s < %[2]s%[4]s THEN %[2]s - %[3]s WHEN %[1]s >= (%[2]s + %[3]s)%[4]s THEN %[2]s + %[3]s "+
			"ELSE %[2]s END)", value, near, w, inOwnType)
	return fmt.Sprintf(
		"CASE WHEN isfinite(%[3]s::DOUBLE) THEN %[1]s::VARCHAR || '-<' || (%[1]s + %[2]s)::VARCHAR WHEN "+
			"isnan(%[3]s::DOUBLE) THEN 'nan' WHEN %[3]s > 0 THEN 'inf' WHEN %[3]s < 0 THEN '-inf' END",
		low,
		w,
		value,
	)
}

// ranged labels whole numbers "<18", "18-25" and "26+"; others have "18-<26" in the middle.
func ranged(value, duckType string, bounds []float64) string {
	var cases strings.Builder
	fmt.Fprintf(&cases, "CASE WHEN %s < %s THEN '<%[2]s'", value, number(bounds[0]))
	for i, high := range bounds[1:] {
		label := number(bounds[i]) + "-<" + number(high)
		if wholeTypes.MatchString(duckType) {
			label = number(math.Ceil(bounds[i])) + "-" + number(math.Ceil(high)-1)
		}
		fmt.Fprintf(&cases, " WHEN %s < %s THEN '%s'", value, number(high), label)
	}
	fmt.Fprintf(&cases, " WHEN %s IS NOT NULL THEN '%s+' END", value, number(bounds[len(bounds)-1]))
	return cases.String()
}
