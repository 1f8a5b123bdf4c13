package measure

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// riskSums selects, from a table of groups, the sum of their rows' risks in billionths, and the number of unique rows.
const riskSums = "(sum(covered / greatest(subjects, 1)) * 1e9)::BIGINT, (sum(covered) FILTER (subjects <= 1))::BIGINT"

func risk(columns []string, rows, smallest, billionths, unique int64) catalog.Risk {
	if rows == 0 {
		return catalog.Risk{Columns: columns}
	}
	// Rounding drops the last digits, which depend on the order of a sum.
	return catalog.Risk{
		Columns: columns, Highest: 1 / float64(max(smallest, 1)),
		Average: math.Round(float64(billionths)/float64(rows)) / 1e9, Unique: float64(unique) / float64(rows),
	}
}

// publicRisk is the risk for someone who also knows the public columns. Those often make most rows unique,
// and grouping all such rows would be slow. So it groups only the rows whose hash another row has too.
func (r Release) publicRisk(ctx context.Context, e Engine, ofGroups catalog.Risk, rows int64) (*catalog.Risk, error) {
	if len(r.Public) == 0 {
		return &ofGroups, nil
	}
	columns := slices.Clone(ofGroups.Columns)
	for _, c := range r.Public {
		columns = append(columns, c.Name)
	}
	r.Groups = slices.Concat(r.Groups, r.Public)
	duplicates, err := duplicateFilter(ctx, e, r.Staged, "hash("+r.groupKey()+")", rows)
	if err != nil {
		return nil, err
	}
	sizes := fmt.Sprintf("SELECT count(DISTINCT %s) AS subjects, count(*) AS covered FROM %s WHERE %s GROUP BY %s",
		r.Subject, r.Staged, duplicates, r.groupKey())
	counts, err := e.Ints(ctx, fmt.Sprintf("SELECT sum(covered)::BIGINT, min(subjects), %s FROM (%s)", riskSums, sizes))
	if err != nil {
		return nil, err
	}
	alone, smallest := rows-counts[0], counts[1]
	if alone > 0 {
		smallest = 1
	}
	return new(risk(columns, rows, smallest, counts[2]+alone*1e9, counts[3]+alone)), nil
}

// duplicateFinder is an engine that can find repeated hashes faster than SQL does.
type duplicateFinder interface {
	CanFilterDuplicates(rows int64) bool
	DuplicateFilter(ctx context.Context, from, hash string, rows int64) (string, error)
}

// repeatedHashes is the table that duplicateFilter leaves in an engine which is no duplicateFinder.
const repeatedHashes = "measured_repeats"

// duplicateFilter returns a condition that holds for each row whose hash another row has too, and maybe for others.
func duplicateFilter(ctx context.Context, e Engine, from, hash string, rows int64) (string, error) {
	if finder, ok := e.(duplicateFinder); ok && finder.CanFilterDuplicates(rows) {
		return finder.DuplicateFilter(ctx, from, hash, rows)
	}
	// Once the hashes are a table, the engine sees how few they are, and need not partition all rows for the join.
	const create = "CREATE OR REPLACE TEMP TABLE %s AS SELECT %s AS repeated FROM %s GROUP BY ALL HAVING count(*) > 1"
	err := e.Exec(ctx, fmt.Sprintf(create, repeatedHashes, hash, from))
	return hash + " IN (SELECT repeated FROM " + repeatedHashes + ")", err
}

// Whole measures the rows of a release that has its subjects' pseudonyms, by the columns that its report names.
func Whole(ctx context.Context, e Engine, rows string, report *catalog.Release) (*policy.Measured, error) {
	return Of(ctx, e, stored(rows, sqltext.Name(report.Subject), report))
}

// stored locates the columns that a report names in a query for its table's rows.
func stored(rows, subject string, report *catalog.Release) Release {
	selected := []string{subject + " AS who"}
	named := func(names []string) (columns []Column) {
		for _, name := range names {
			c := Column{Name: name, Staged: fmt.Sprint("v", len(selected))}
			columns, selected = append(columns, c), append(selected, sqltext.Name(name)+" AS "+c.Staged)
		}
		return columns
	}
	r := Release{
		Subject:   "who",
		Groups:    named(report.GroupColumns),
		Sensitive: named(slices.Sorted(maps.Keys(report.L))),
		Public:    named(report.PublicColumns()),
	}
	r.Staged = "(SELECT " + strings.Join(selected, ", ") + " FROM (" + rows + "))"
	r.Input = r.Staged
	return r
}
