package propose

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// sampleRows bounds the rows that shapes are read from. The detector sees all rows.
const sampleRows = 10_000

// Column is a column of a file or a table, with what is known of its values.
type Column struct {
	catalog.Column
	// Detected is the gate's reason to keep the values from an open area, if it has one.
	Detected string
	// detectedKind is the detector's kind for most of what it has found.
	detectedKind string

	rows, values, distinct int64
	shaped                 [len(shapes)]int64
}

type shape int

const (
	fullName shape = iota
	street
	position
	degrees
	prose
	longValue
)

// shapes are patterns that the text of a whole value is to match.
var shapes = [...]string{
	fullName: `(\p{Lu}\p{L}*\. )*\p{Lu}[\p{L}'-]*\p{Ll},?( (\p{Lu}[\p{L}'.-]*|von|van|de|der)){1,3}`,
	street: `(?is)(\d+\w? [\pL .'-]+ (street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|boulevard|blvd|court|ct|` +
		`place)\b|[\pL .-]*(stra(ß|ss)e|str\.|weg|allee|platz|gasse|ring|damm) ?\d+).*`,
	position:  `[(\[]?-?\d{1,2}\.\d{4,}[,; ] ?-?\d{1,3}\.\d{4,}[)\]]?`,
	degrees:   `-?(1[0-7]\d|\d{1,2})[.,]\d{2,}`,
	prose:     `(?s)\s*(\S+\s+){5,}.*`,
	longValue: `(?s).{7,}`,
}

// has reports whether at least a share of the values have a shape.
func (c Column) has(s shape, share float64) bool {
	return c.values > 0 && float64(c.shaped[s]) >= share*float64(c.values)
}

func (c Column) unique() bool { return c.distinct == c.rows }

func isText(c Column) bool      { return c.Type == "VARCHAR" || coltype.Nested(c.Type) }
func isDegrees(c Column) bool   { return c.values == 0 || c.has(degrees, 0.5) }
func isLongValue(c Column) bool { return c.values == 0 || c.has(longValue, 0.5) && !isMoment(c) }
func isMoment(c Column) bool    { return c.Type == "DATE" || strings.HasPrefix(c.Type, "TIME") }

// Survey counts the shapes in the first rows of a SELECT.
func Survey(ctx context.Context, s *engine.Session, selectSQL string, columns []catalog.Column) ([]Column, error) {
	sample := fmt.Sprintf("CREATE TEMP TABLE sample AS FROM (\n%s\n) LIMIT %d", selectSQL, sampleRows)
	if err := s.Exec(ctx, sample); err != nil {
		return nil, err
	}
	counts := "count(*), count(v), count(DISTINCT v)"
	for _, pattern := range shapes {
		counts += ", count(*) FILTER (regexp_full_match(v, " + sqltext.String(pattern) + "))"
	}
	surveyed := make([]Column, len(columns))
	for i, c := range columns {
		n, err := s.Ints(
			ctx,
			fmt.Sprintf("SELECT %s FROM (SELECT nullif(CAST(#%d AS VARCHAR), '') AS v FROM sample)", counts, i+1),
		)
		if err != nil {
			return nil, err
		}
		surveyed[i] = Column{Column: c, rows: n[0], values: n[1], distinct: n[2], shaped: [len(shapes)]int64(n[3:])}
	}
	return surveyed, nil
}
