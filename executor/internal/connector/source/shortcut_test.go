package source

import (
	"fmt"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/connector/source/usual"
)

// The texts are values of each type, and those with each of their characters replaced, dropped or doubled.
const spoiltTexts = `
	WITH whole(x) AS (%s),
	marks(mark) AS (SELECT unnest(['', '0', '9', '00', '-', '+', '.', ' ', ':', '/', 'e', 'T', '_', 'é']))
	SELECT x, true AS is_whole FROM whole UNION ALL SELECT NULL, false UNION ALL
	SELECT left(x, place) || mark || substr(x, place + 2), false
	FROM (FROM whole ORDER BY hash(x) LIMIT 150), marks, range(27) places(place) WHERE place <= length(x)`

func TestShortcutsAgreeWithTheChecks(t *testing.T) {
	const doubles = `SELECT unnest([(hash(i) % 10 ** (i % 9) / 100)::VARCHAR, (-1 / 7 - i)::VARCHAR, i::VARCHAR,
		(i / 100)::DECIMAL(9, 2)::VARCHAR, '-0', '999999999999999', '0.00000000000001']) FROM range(3000) t(i)`
	for _, c := range []struct {
		function, dataType, texts string
		unexpected                surprise
	}{
		{usual.Integer, "BIGINT", `SELECT ((hash(i) >> (5 + i % 59))::BIGINT * (1 - i % 2 * 2))::VARCHAR
			FROM range(3000) t(i) UNION ALL SELECT repeat('9', 18)`, noSurprise},
		{usual.Double, "DOUBLE", doubles, noSurprise},
		{usual.UnpaddedDouble, "DOUBLE", doubles, paddedValue},
		{usual.UnshortenedDouble, "DOUBLE", doubles, shortValue},
		{usual.Date, "DATE", `SELECT (DATE '1000-01-01' + 11 * i::INT)::VARCHAR FROM range(298000) t(i)`, noSurprise},
		{usual.Timestamp, "TIMESTAMP", `SELECT make_timestamp((hash(i) >> 12)::BIGINT // (10 ** (i % 7))::BIGINT
			* (10 ** (i % 7))::BIGINT - 2e15::BIGINT)::VARCHAR FROM range(9000) t(i)`, noSurprise},
	} {
		t.Run(c.function, func(t *testing.T) {
			inspector, err := NewInspector(t.Context())
			must(t, err)
			defer func() { must(t, inspector.Close()) }()
			cast := "TRY_CAST(x AS " + c.dataType + ")"
			s := spellings[c.dataType]
			isUnexpected := "coalesce(" + c.unexpected.condition("x") + ", false)"
			isRight := fmt.Sprintf("%s AND %s AND NOT %s AND value::VARCHAR = %s::VARCHAR",
				s.fits("x", cast, false), s.fits("x", cast, true), isUnexpected, cast)
			query := fmt.Sprintf(`SELECT
					coalesce(min(x) FILTER (value IS NOT NULL AND (%s) IS NOT TRUE), ''),
					coalesce(min(x) FILTER (value IS NULL AND is_whole AND NOT %s), '')
				FROM (SELECT *, %s(x) AS value FROM (%s))`,
				isRight, isUnexpected, c.function, fmt.Sprintf(spoiltTexts, c.texts))
			var wrong, missed string
			must(t, inspector.db.QueryRowContext(t.Context(), query).Scan(&wrong, &missed))
			if wrong != "" || missed != "" {
				t.Errorf("it misreads %q, and leaves %q to the checks", wrong, missed)
			}
		})
	}
}
