package report

import (
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/lattice"
	"github.com/sluice-data/sluice/policy"
)

// Anonymity returns the measurement of each aggregate, and their sum.
func (s *Staged) Anonymity() *policy.Anonymity {
	sum := &policy.Anonymity{
		GroupColumns: s.plan.keyNames(),
		Diversity:    map[string]int64{},
		Combinations: map[string]int64{},
		ThinCells:    map[string]int64{},
	}
	var riskOfAllRows float64
	for _, found := range s.figures {
		sum.Aggregates = append(sum.Aggregates, found.MeasuredCells)
		sum.SmallestGroup = leastPositive(sum.SmallestGroup, found.SmallestGroup)
		sum.Groups += found.Groups
		sum.InputRows += found.InputRows
		sum.WithheldRows += found.WithheldRows
		sum.FoldedRows += found.FoldedRows
		riskOfAllRows += found.AverageRisk * float64(found.InputRows-found.WithheldRows)
	}
	sum.Risk.Columns = sum.GroupColumns
	if sum.SmallestGroup > 0 {
		sum.Risk.Highest = 1 / float64(sum.SmallestGroup)
		sum.Risk.Average = riskOfAllRows / float64(max(sum.InputRows-sum.WithheldRows, 1))
	}
	return sum
}

// leastPositive returns the smaller of two sizes of groups, where 0 stands for no group.
func leastPositive(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// keyNames lists the keys of all aggregates, each once.
func (o Outline) keyNames() []string {
	names := []string{}
	for _, a := range o.Aggregates {
		for _, name := range a.keyNames() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (a AggregateOutline) keyNames() []string {
	names := []string{}
	for _, key := range a.Keys {
		names = append(names, key.Name)
	}
	return names
}

// Release returns the report on a table of so many rows. If they are appended, earlier is the report on the others.
func (s *Staged) Release(rows int64, earlier *catalog.Release) *catalog.Release {
	found := s.Anonymity()
	release := &catalog.Release{
		GroupColumns: found.GroupColumns,
		RequiredK:    s.plan.block.K,
		RequiredL:    s.plan.block.L,
		K:            found.SmallestGroup,
		L:            map[string]int64{},
		Rows:         rows,
		Groups:       found.Groups,
		InputRows:    found.InputRows,
		WithheldRows: found.WithheldRows,
		FoldedRows:   found.FoldedRows,
		Techniques:   []catalog.Technique{},
		Risk:         found.Risk,
	}
	for i, figures := range s.figures {
		blanked := maps.Clone(figures.BlankedCells)
		maps.DeleteFunc(blanked, func(_ string, count int64) bool { return count == 0 })
		release.Aggregates = append(release.Aggregates, catalog.ReleasedCells{
			Subject:      s.plan.Facts.Aggregates[i].Subject.Subject,
			Keys:         s.plan.Aggregates[i].keyNames(),
			Cells:        figures.Groups,
			K:            figures.SmallestGroup,
			InputRows:    figures.InputRows,
			WithheldRows: figures.WithheldRows,
			FoldedRows:   figures.FoldedRows,
			Blanked:      blanked,
		})
	}
	if earlier != nil && earlier.Privacy == nil && hasSameCells(*release, *earlier) {
		addEarlier(release, *earlier)
	}
	setLoss(release)
	return release
}

// hasSameCells reports whether two batches can share a report. If not, the report's row count shows that it covers
// only the last.
func hasSameCells(a, b catalog.Release) bool {
	return slices.EqualFunc(a.Aggregates, b.Aggregates, func(x, y catalog.ReleasedCells) bool {
		return x.Subject == y.Subject && slices.Equal(x.Keys, y.Keys)
	})
}

// addEarlier extends the report on a batch to its whole table. The cells of two batches never merge, so this is exact.
func addEarlier(release *catalog.Release, earlier catalog.Release) {
	covered, coveredEarlier := release.InputRows-release.WithheldRows, earlier.InputRows-earlier.WithheldRows
	riskOfAllRows := release.Risk.Average*float64(covered) + earlier.Risk.Average*float64(coveredEarlier)
	release.Risk.Average = riskOfAllRows / float64(max(covered+coveredEarlier, 1))
	release.Risk.Highest = max(release.Risk.Highest, earlier.Risk.Highest)
	release.RequiredK = min(release.RequiredK, earlier.RequiredK)
	release.K = leastPositive(release.K, earlier.K)
	release.Rows += earlier.Rows
	release.Groups += earlier.Groups
	release.InputRows += earlier.InputRows
	release.WithheldRows += earlier.WithheldRows
	release.FoldedRows += earlier.FoldedRows
	for i, old := range earlier.Aggregates {
		now := &release.Aggregates[i]
		now.K = leastPositive(now.K, old.K)
		now.Cells += old.Cells
		now.InputRows += old.InputRows
		now.WithheldRows += old.WithheldRows
		now.FoldedRows += old.FoldedRows
		for name, count := range old.Blanked {
			now.Blanked[name] += count
		}
	}
}

// setLoss counts the withheld and the folded rows as lost. What the SQL itself generalizes is not Sluice's to know.
func setLoss(release *catalog.Release) {
	release.ColumnLoss = map[string]float64{}
	for _, a := range release.Aggregates {
		lost := float64(a.WithheldRows+a.FoldedRows) / float64(max(a.InputRows, 1))
		for _, key := range a.Keys {
			release.ColumnLoss[key] = max(release.ColumnLoss[key], lost)
		}
	}
	release.Loss = lattice.Loss(slices.Sorted(maps.Values(release.ColumnLoss)))
}
