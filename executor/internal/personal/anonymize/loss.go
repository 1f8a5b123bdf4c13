package anonymize

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/lattice"
	"github.com/sluice-data/sluice/policy"
)

// coverage selects each label of a generalized column, and how many leaves it covers. The leaves are
// the lines of its hierarchy or, with none, the values that the step's result has.
func (c *column) coverage() string {
	if c.local {
		return "FROM " + c.coverageTable()
	}
	if c.hierarchy != nil {
		return "SELECT general AS label, count(*) AS covers FROM " + c.hierarchyTable() + " GROUP BY general"
	}
	return fmt.Sprintf(
		"SELECT %[1]s AS label, count(DISTINCT leaf_%[1]s) AS covers FROM %[2]s WHERE %[1]s IS NOT NULL GROUP BY %[1]s",
		c.name(),
		workTable,
	)
}

// columnLoss returns the mean cost of a cell in each group column. A row that is withheld or folded costs 1.
func (p *Plan) columnLoss(ctx context.Context, s engine.Querier, found *policy.Anonymity) (map[string]float64, error) {
	released, loss := passingTable, map[string]float64{}
	if p.spec.Aggregate != nil {
		released = stagedTable
	}
	for _, c := range p.groups() {
		cost := float64(found.WithheldRows + found.FoldedRows)
		if c.coarsened() {
			// The coverage is named once, since Spark computes a WITH query for each use.
			const query = `SELECT sum(labelled * (covers - 1))::BIGINT, sum(covers)::BIGINT FROM (%s)
				LEFT JOIN (SELECT %[3]s, sum(covered)::BIGINT AS labelled FROM %[2]s GROUP BY %[3]s) ON label = %[3]s`
			sums, err := s.Ints(ctx, fmt.Sprintf(query, c.coverage(), released, c.name()))
			if err != nil {
				return nil, err
			}
			leaves := sums[1]
			if c.local {
				leaves = c.leaves // its labels overlap, so they do not add up to the leaves
			}
			cost += float64(sums[0]) / float64(max(leaves-1, 1))
		}
		loss[c.Name] = cost / float64(max(found.InputRows, 1))
	}
	return loss, nil
}

func setLoss(report *catalog.Release, byColumn map[string]float64) {
	report.ColumnLoss = byColumn
	report.Loss = lattice.Loss(slices.Sorted(maps.Values(byColumn)))
}

// weightedMean combines two means, given how many rows each is taken over.
func weightedMean(a float64, rowsOfA int64, b float64, rowsOfB int64) float64 {
	return (a*float64(rowsOfA) + b*float64(rowsOfB)) / float64(max(rowsOfA+rowsOfB, 1))
}
