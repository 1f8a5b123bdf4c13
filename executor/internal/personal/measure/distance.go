package measure

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// orderedType matches the stored types whose values lie on a line: numbers, dates and times.
var orderedType = regexp.MustCompile(`^(INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|DATE|TIME[A-Z_ ]*)$`)

// histograms names the tables that both distances are taken from. Its arguments are a query for the whole table's rows,
// one for the rows whose groups are judged, and the list of their group columns. A value's place counts from 1, and
// NULL comes last.
const histograms = `WITH whole AS MATERIALIZED (
		SELECT *, whole_upto::DOUBLE / whole_rows AS whole_share,
			sum(whole_upto) OVER (ORDER BY place) - whole_upto AS area_before
		FROM (
			SELECT secret, count(*) AS in_whole, row_number() OVER rising AS place,
				sum(count(*)) OVER rising AS whole_upto, sum(count(*)) OVER () AS whole_rows,
				count(*) OVER () AS places
			FROM (%[1]s) GROUP BY secret WINDOW rising AS (ORDER BY secret NULLS LAST))),
	grouped AS (
		SELECT *, dense_rank() OVER (ORDER BY %[3]s) AS class, sum(in_group) OVER (PARTITION BY %[3]s) AS group_rows
		FROM (SELECT %[3]s, secret, count(*) AS in_group FROM (%[2]s) GROUP BY ALL)),
	paired AS MATERIALIZED (
		SELECT class, group_rows, in_group, whole.*
		FROM grouped JOIN whole ON grouped.secret IS NOT DISTINCT FROM whole.secret)`

// equalDistances selects each group's distance if all values are equally far apart: the share that it has too much of.
const equalDistances = `SELECT sum(greatest(in_group / group_rows - in_whole / whole_rows, 0)) AS distance
	FROM paired GROUP BY class`

// orderedDistances selects each group's distance if neighbouring values are one step apart: the area between its
// cumulative shares and the whole's. Visiting every place for every group would take quadratic time. But the group's
// share is flat in the stretch from one of its values to the next, and the whole's crosses it there at most once. So
// the area on each side of the crossing is a difference of the running sums in area_before.
const orderedDistances = `SELECT sum(area) / greatest(any_value(places) - 1, 1) AS distance FROM (
		SELECT class, places, area_before / whole_rows AS area
		FROM paired QUALIFY place = min(place) OVER (PARTITION BY class)
		UNION ALL
		SELECT class, places,
			share * (2 * middle - low - high) + (area_low + area_high - 2 * area_middle) / whole_rows
		FROM (
			SELECT stretch.*, least(greatest(crossing.place, low), high) AS middle,
				least(greatest(crossing.area_before, area_low), area_high) AS area_middle
			FROM (
				SELECT class, places, whole_rows, sum(in_group) OVER rising::DOUBLE / group_rows AS share,
					place AS low, lead(place, 1, places) OVER rising AS high, area_before AS area_low,
					coalesce(lead(area_before) OVER rising, (SELECT max(area_before) FROM whole)) AS area_high
				FROM paired WINDOW rising AS (PARTITION BY class ORDER BY place)
			) AS stretch
			ASOF JOIN whole AS crossing ON stretch.share <= crossing.whole_share))
	GROUP BY class`

// distances measures t-closeness: for each sensitive column, the greatest earth mover's distance between a group's rows
// and all rows. An append's groups count twice, by themselves and with the earlier rows, since a reader who has seen
// both versions can tell the new rows apart.
func (r Release) distances(ctx context.Context, e Engine) (found map[string]float64, err error) {
	if !r.WithDistances {
		return nil, nil
	}
	found = map[string]float64{}
	for _, c := range r.Sensitive {
		whole := r.secrets(c, r.Staged, staged)
		judged := []string{whole}
		if r.Earlier != "" {
			batch := r.secrets(c, r.Staged, func(c Column) string { return c.Written })
			earlier := r.secrets(c, r.Earlier, func(c Column) string { return sqltext.Name(c.Name) })
			whole = batch + " UNION ALL " + earlier
			judged = []string{batch, whole}
		}
		for _, rows := range judged {
			billionths, err := queryInt(ctx, e, r.greatestDistance(c, whole, rows))
			if err != nil {
				return nil, err
			}
			found[c.Name] = max(found[c.Name], float64(billionths)/1e9)
		}
	}
	return found, nil
}

// secrets selects each row's group columns, under the names of keyNames, and its value of a sensitive column.
func (r Release) secrets(sensitive Column, from string, expression func(Column) string) string {
	values := r.withGroups("true", expression) + ", " + expression(sensitive)
	return fmt.Sprintf("FROM (SELECT %s FROM %s) AS secrets(%s, secret)", values, from, r.keyNames())
}

// keyNames names a constant and each group column.
func (r Release) keyNames() string {
	names := make([]string, len(r.Groups)+1)
	for i := range names {
		names[i] = fmt.Sprint("key", i)
	}
	return strings.Join(names, ", ")
}

// greatestDistance selects, in billionths, how far the farthest group of some rows is from the whole.
func (r Release) greatestDistance(sensitive Column, whole, rows string) string {
	byGroup := equalDistances
	if orderedType.MatchString(sensitive.Type) {
		byGroup = orderedDistances
	}
	return fmt.Sprintf(histograms, whole, rows, r.keyNames()) +
		" SELECT (max(distance) * 1e9)::BIGINT FROM (" + byGroup + ")"
}

// WholeDistances measures the t-closeness of a table's rows, by the columns that its report names. It returns nil if
// the report requires no t.
func WholeDistances(
	ctx context.Context, e Engine, rows string, report *catalog.Release, table catalog.Relation,
) (map[string]float64, error) {
	r := stored(rows, "NULL", report)
	r.WithDistances = report.RequiredT > 0
	for i, c := range r.Sensitive {
		declared, _ := table.Column(c.Name)
		r.Sensitive[i].Type = declared.Type
	}
	return r.distances(ctx, e)
}
