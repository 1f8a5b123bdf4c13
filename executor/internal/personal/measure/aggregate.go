package measure

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// cellSizes selects a row for each cell of an aggregate, with the numbers of subjects and of input rows that it covers.
// A cell that is marked as the remainder but has a value in a `by` column covers none.
func (r Release) cellSizes() string {
	var valueCounts, contributors, thinFlags, keys, keyNames, match strings.Builder
	for i, m := range r.Measures {
		fmt.Fprintf(&valueCounts, ", count(%s) AS values%d", m.Of, i)
		fmt.Fprintf(&contributors, ", count(CASE WHEN values%d > 0 THEN member END) AS contributors%[1]d", i)
		fmt.Fprintf(
			&thinFlags,
			", cell.%s IS NOT NULL AND coalesce(contributors%d, 0) < %d AS thin%[2]d",
			m.Staged,
			i,
			r.K,
		)
	}
	for i, g := range r.Groups {
		fmt.Fprintf(&keys, ", CASE WHEN NOT left_over THEN %s END AS key%d", g.Staged, i)
		fmt.Fprintf(&keyNames, ", key%d", i)
		fmt.Fprintf(&match, " AND cell.%s IS NOT DISTINCT FROM behind.key%d", g.Staged, i)
	}
	bySubject := fmt.Sprintf(
		"SELECT left_over%s, %s AS member, %s AS own%s FROM (%s) GROUP BY ALL",
		&keys,
		r.Subject,
		r.countInputRows(),
		&valueCounts,
		r.markedInput(),
	)
	return fmt.Sprintf(`SELECT coalesce(behind.subjects, 0) AS subjects, behind.covered, left_over%s FROM %s AS cell
		LEFT JOIN (
			SELECT left_over%s, sum(own)::BIGINT AS covered, count(member) AS subjects%s FROM (%s) GROUP BY ALL
		) AS behind
		ON left_over = %s%s`,
		&thinFlags, r.Staged, &keyNames, &contributors, bySubject, cmp.Or(r.Remainder, "false"), &match)
}

// dominatedCells counts, for each measure, the released values that tell of a few people.
func (r Release) dominatedCells(ctx context.Context, e Engine) (map[string]int64, error) {
	if len(r.Measures) == 0 {
		return nil, nil
	}
	set := GroupingSet{}
	for _, g := range r.Groups {
		set.Keys = append(set.Keys, g.Staged)
	}
	found, err := OfCells(ctx, e, Cells{
		Rows:      r.Input,
		Staged:    r.Staged,
		Subject:   r.Subject,
		Sets:      []GroupingSet{set},
		SetColumn: "0",
		Remainder: r.Remainder,
		Measures:  r.Measures,
		K:         r.K,
		MaxShare:  r.MaxShare,
	})
	return found.DominatedCells, err
}

// markedInput selects the input, and marks the rows that are left for the remainder.
func (r Release) markedInput() string {
	if r.Remainder == "" {
		return "SELECT *, false AS left_over FROM " + r.Input
	}
	var match strings.Builder
	for _, g := range r.Groups {
		fmt.Fprintf(&match, " AND named.%[1]s IS NOT DISTINCT FROM given.%[1]s", g.Staged)
	}
	return fmt.Sprintf(
		"SELECT given.*, named.shown IS NULL AS left_over FROM %s AS given LEFT JOIN (SELECT DISTINCT %s FROM %s "+
			"WHERE NOT %s) AS named ON true%s",
		r.Input,
		r.withGroups("true AS shown", staged),
		r.Staged,
		r.Remainder,
		&match,
	)
}

// cellCounts returns more items for a SELECT over cellSizes: the rows that the remainder covers, and for each measure
// the cells with fewer than K contributors. It is "" unless the release is an aggregate.
func (r Release) cellCounts() string {
	if !r.Aggregate {
		return ""
	}
	var counts strings.Builder
	counts.WriteString(", (sum(covered) FILTER (left_over))::BIGINT")
	for i := range r.Measures {
		fmt.Fprintf(&counts, ", count(*) FILTER (thin%d)", i)
	}
	return counts.String()
}
