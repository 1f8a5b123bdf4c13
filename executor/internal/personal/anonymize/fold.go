package anonymize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
)

// otherColumn marks the row of an aggregate into which small groups are folded, and whose `by` columns are NULL. It is
// a column of its own because no special value would suit every type.
const (
	otherColumn = "is_other"
	otherAlias  = "remainder"
)

// folds reports whether small groups are folded into one row, rather than withheld.
func (p *Plan) folds() bool { return p.spec.Aggregate != nil && p.spec.Aggregate.Other }

func (p *Plan) checkFolding() error {
	if !p.folds() {
		return nil
	}
	if len(p.kept) == 0 {
		return fault.Invalidf(
			"%s: without `by` there is one group, and nothing to fold; add `by`, or remove `small_groups`",
			p.spec.At,
		)
	}
	names := mapToStrings(p.spec.Aggregate.Measures, func(m definition.Measure) string { return m.Name })
	names = append(names, p.spec.Aggregate.By...)
	if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, otherColumn) }) {
		return fault.Invalidf(
			"%s: `small_groups: other` adds the column %s, and the aggregate has one already; rename that",
			p.spec.At,
			otherColumn,
		)
	}
	return nil
}

func (c *column) foldedName() string { return "folded_" + c.name() }

// folded selects the work table, with the rows of small groups marked as folded and their group columns NULL. If the
// small groups have too few subjects even together, the smallest other group is folded too, which has k by itself.
func (p *Plan) folded() string {
	by := strings.Join(mapToStrings(p.kept, (*column).name), ", ")
	blanked := mapToStrings(p.kept, func(c *column) string {
		return fmt.Sprintf("CASE WHEN NOT folded THEN %s END AS %s", c.name(), c.foldedName())
	})
	return fmt.Sprintf(`WITH
		cells AS MATERIALIZED (
			SELECT %[1]s, count(DISTINCT subject) AS subjects, count(*) AS covered FROM %[2]s GROUP BY %[1]s),
		small AS (FROM cells WHERE subjects < %[3]d),
		short AS (SELECT count(*) > 0 AND count(DISTINCT subject) < %[3]d FROM %[2]s SEMI JOIN small ON %[4]s),
		taken AS (FROM small UNION ALL (
			FROM cells WHERE subjects >= %[3]d AND (FROM short) ORDER BY subjects, covered, %[1]s LIMIT 1))
		SELECT *, %[6]s FROM (SELECT %[2]s.*, taken.covered IS NOT NULL AS folded FROM %[2]s LEFT JOIN taken ON %[5]s)`,
		by, workTable, p.spec.K, p.sameGroup("small"), p.sameGroup("taken"), strings.Join(blanked, ", "))
}
