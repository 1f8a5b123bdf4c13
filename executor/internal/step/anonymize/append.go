package anonymize

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step/measure"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// coverEarlier extends the report on a batch to the whole table. If their columns have changed class
// in between, the two cannot be summed up, and the report's rows show that it covers only the batch.
func (p *Plan) coverEarlier(ctx context.Context, s engine.Runner, report *catalog.Release) error {
	old, batch := p.earlier, *report
	if !sameNames(old.GroupColumns, batch.GroupColumns) || !sameNames(old.PublicColumns(), batch.PublicColumns()) ||
		!sameNames(slices.Collect(maps.Keys(old.L)), slices.Collect(maps.Keys(batch.L))) {
		return nil
	}
	report.RequiredK, report.RequiredL = min(old.RequiredK, batch.RequiredK), min(old.RequiredL, batch.RequiredL)
	report.InputRows, report.WithheldRows, report.FoldedRows = old.InputRows+batch.InputRows, old.WithheldRows+batch.WithheldRows, old.FoldedRows+batch.FoldedRows
	loss := map[string]float64{}
	for name, mean := range batch.ColumnLoss {
		loss[name] = blend(byName(old.ColumnLoss, name), old.InputRows, mean, batch.InputRows)
	}
	setLoss(report, loss)
	boundGroups(report, old)
	if p.spec.Aggregate != nil {
		return nil // each cell stands by itself, so the bounds are exact
	}
	if err := s.Exec(ctx, "CREATE TEMP TABLE batch AS "+p.Select()); err != nil {
		return err
	}
	whole := "FROM " + sqltext.Table(p.result.Name) + " UNION ALL BY NAME FROM batch"
	if report.Bounds = batch.Subject == "" || !strings.EqualFold(old.Subject, batch.Subject); report.Bounds {
		keys := append(each(batch.GroupColumns, sqltext.Name), "true")
		groups, err := s.Ints(
			ctx,
			fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT %s FROM (%s))", strings.Join(keys, ", "), whole),
		)
		if err == nil {
			report.Groups = groups[0]
		}
		return err
	}
	found, err := measure.Whole(ctx, s, whole, report)
	if err != nil {
		return err
	}
	for name, least := range report.L {
		found.Diversity[name] = max(found.Diversity[name], least) // above 2, each is a lower bound
	}
	setGroups(report, found)
	return nil
}

// boundGroups joins the figures of two batches without their rows. A group only grows by an append.
func boundGroups(report, old *catalog.Release) {
	least := func(earlier, now int64) int64 {
		if report.Rows == 0 {
			return earlier
		}
		return min(earlier, now)
	}
	report.K = least(old.K, report.K)
	for name, l := range report.L {
		report.L[name] = least(byName(old.L, name), l)
	}
	join := func(earlier, now catalog.Risk) catalog.Risk {
		before, after := old.InputRows-old.WithheldRows, report.InputRows-report.WithheldRows
		now.Highest = max(earlier.Highest, now.Highest)
		now.Average, now.Unique = blend(
			earlier.Average,
			before,
			now.Average,
			after-before,
		), blend(
			earlier.Unique,
			before,
			now.Unique,
			after-before,
		)
		return now
	}
	if report.Risk = join(old.Risk, report.Risk); report.PublicRisk != nil && old.PublicRisk != nil {
		report.PublicRisk = new(join(*old.PublicRisk, *report.PublicRisk))
	}
	report.Rows, report.Groups = report.Rows+old.Rows, report.Groups+old.Groups
}

func sameNames(a, b []string) bool {
	return slices.Equal(
		slices.Sorted(slices.Values(each(a, strings.ToLower))),
		slices.Sorted(slices.Values(each(b, strings.ToLower))),
	)
}

func byName[T any](figures map[string]T, name string) (figure T) {
	for key, value := range figures {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return figure
}
