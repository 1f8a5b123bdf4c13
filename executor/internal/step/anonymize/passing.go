package anonymize

import (
	"fmt"
	"slices"
	"strings"
)

// glanceTable has each group with a lower bound on its subjects, which is far cheaper than their count.
const glanceTable = "glance"

// glanceLimit is the largest k for which the bound, of 62 bits, settles most groups.
const glanceLimit = 32

// atLeastK is true only if k subjects have a row that meets the condition: each sets one bit, by their hash.
func (p *Plan) atLeastK(condition string) string {
	return fmt.Sprintf(
		"coalesce(bit_count(bit_or(CASE WHEN subject IS NOT NULL AND %s THEN 1::BIGINT << (hash(subject) %% 62)::BIGINT END)) >= %d, false)",
		condition,
		p.spec.K,
	)
}

// fillGroups makes a table of what exact selects from the work table. The groups for which sure holds get their measures
// at a glance, and only the others' rows are given to exact. With no such condition, all are.
func (p *Plan) fillGroups(table string, measures, sure []string, exact func(from string) string) []string {
	create := "CREATE TEMP TABLE " + table + " AS "
	if len(sure) == 0 || p.spec.K > glanceLimit {
		return []string{create + exact(workTable)}
	}
	keys := each(p.groups(), (*column).name)
	selected := slices.Concat(keys, measures, []string{"count(*) AS covered", strings.Join(sure, " AND ") + " AS sure"})
	doubtful := fmt.Sprintf(
		"%s SEMI JOIN (FROM %s WHERE NOT sure AND covered >= %d) AS doubtful ON %s",
		workTable,
		glanceTable,
		p.spec.K,
		p.sameGroup("doubtful"),
	)
	return []string{
		fmt.Sprintf(
			"CREATE TEMP TABLE %s AS SELECT %s FROM %s GROUP BY (%s)",
			glanceTable,
			strings.Join(selected, ", "),
			workTable,
			strings.Join(keys, ", "),
		),
		fmt.Sprintf("%sSELECT * EXCLUDE (sure) FROM %s WHERE sure UNION ALL %s", create, glanceTable, exact(doubtful)),
	}
}

func (p *Plan) fillPassing() []string {
	var sure []string
	if len(p.sensitive()) == 0 {
		sure = append(sure, p.atLeastK("true"))
	}
	return p.fillGroups(passingTable, nil, sure, p.passingGroups)
}

// keepPassing spares every later pass its join if no row is withheld.
func (p *Plan) keepPassing(withheld int64) string {
	view := "CREATE TEMP VIEW " + stagedTable + " AS FROM " + workTable
	if withheld == 0 {
		return view
	}
	return view + " SEMI JOIN " + passingTable + " ON " + p.sameGroup(passingTable)
}

// sameGroup is the condition that joins the work table to a table of groups.
func (p *Plan) sameGroup(table string) string {
	return "true" + strings.Join(each(p.groups(), func(c *column) string {
		return fmt.Sprintf(" AND %s.%s IS NOT DISTINCT FROM %s.%[2]s", workTable, c.name(), table)
	}), "")
}

// passingGroups selects the groups that meet k and l. For l, each subject speaks for one of their
// values; and two subjects who do not share one single value can always speak for two.
func (p *Plan) passingGroups(from string) string {
	groups := each(p.groups(), (*column).name)
	perSubject := append(slices.Clone(groups), "subject")
	conditions := []string{fmt.Sprintf("count(subject) >= %d", p.spec.K)}
	selected := append(slices.Clone(perSubject), "count(*) AS own")
	for _, c := range p.sensitive() {
		selected = append(
			selected,
			fmt.Sprintf(
				"arg_min(%[2]s, hash(subject, %[1]s)) AS one_%[1]s, min(%[2]s) AS low_%[1]s, max(%[2]s) AS high_%[1]s",
				c.name(),
				"CASE WHEN subject IS NOT NULL THEN "+c.name()+" END",
			),
		)
		conditions = append(conditions, fmt.Sprintf(
			"(count(DISTINCT one_%[1]s) >= %[2]d OR %[2]d <= 2 AND count(one_%[1]s) >= 2 AND min(low_%[1]s) <> max(high_%[1]s))",
			c.name(),
			p.spec.L,
		))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s GROUP BY %s) GROUP BY (%s) HAVING %s",
		strings.Join(append(slices.Clone(groups), "sum(own) AS covered"), ", "), strings.Join(selected, ", "), from,
		strings.Join(perSubject, ", "), strings.Join(groups, ", "), strings.Join(conditions, " AND "))
}
