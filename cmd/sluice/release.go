package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) releaseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "release TABLE",
		Short:             "Show what was measured of an anonymized table, and what was withheld",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			return fetch(ctx, a, c, route("datasets", args[0], "release"), a.out.release)
		}),
	}
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func (p *printer) release(r contract.ReleaseReport) {
	switch {
	case r.Privacy != nil:
		p.privateRelease(r)
	case len(r.Aggregates) > 0:
		p.releasedCells(r)
	default:
		p.releasedGroups(r)
	}
	if r.TableRows != r.Rows {
		p.line("\nThe table has %s, and the report covers %s. Writing it with `mode: overwrite` measures all.",
			count(r.TableRows, "row"), humanize.Comma(r.Rows))
	}
	if r.Closed {
		p.line("\nIt is closed, since it no longer meets the policy; `sluice describe %s` says why.", r.Table)
	}
}

// releasedCells prints the figures of a report in plain SQL, for each of its cell aggregates.
func (p *printer) releasedCells(r contract.ReleaseReport) {
	p.line("%s, version %d: %s from %s", r.Table, r.Version, count(r.Rows, "row"), count(r.Groups, "cell"))
	for _, a := range r.Aggregates {
		k := fmt.Sprintf("%d (required: %d)", a.K, r.RequiredK)
		if a.Cells == 0 {
			k = fmt.Sprintf("no cell is released (required: %d)", r.RequiredK)
		}
		figures := [][]string{
			{"keys", keyList(a.Keys)},
			{"subject", a.Subject},
			{"cells", humanize.Comma(a.Cells)},
			{"k", k},
			{"withheld", humanize.Comma(a.WithheldRows) + " of " + count(a.InputRows, "row")},
		}
		if a.FoldedRows > 0 {
			figures = append(figures, []string{"in the remainder", count(a.FoldedRows, "row")})
		}
		for _, measure := range slices.Sorted(maps.Keys(a.Blanked)) {
			figures = append(figures, []string{"made NULL", measure + " in " + count(a.Blanked[measure], "cell")})
		}
		p.line("")
		p.table(figures, nil)
	}
}

// keyList names the keys of a cell aggregate.
func keyList(keys []string) string { return cmp.Or(strings.Join(keys, ", "), "none: it is a total") }

// releasedGroups prints the figures of a release of rows, or of an `aggregate` block.
func (p *printer) releasedGroups(r contract.ReleaseReport) {
	p.line("%s, version %d: %s in %s\n", r.Table, r.Version, count(r.Rows, "row"), count(r.Groups, "group"))
	figures := [][]string{{"k", fmt.Sprintf("%d (required: %d)", r.K, r.RequiredK)}}
	for _, column := range slices.Sorted(maps.Keys(r.L)) {
		figures = append(figures,
			[]string{"l of " + column, fmt.Sprintf("%d (required: %d)", r.L[column], r.RequiredL)})
	}
	for _, column := range slices.Sorted(maps.Keys(r.T)) {
		figures = append(figures,
			[]string{"t of " + column, fmt.Sprintf("%.4f (at most: %v)", r.T[column], r.RequiredT)})
	}
	figures = append(figures, []string{"withheld", humanize.Comma(r.WithheldRows) + " of " + count(r.InputRows, "row")})
	if r.FoldedRows > 0 {
		figures = append(figures, []string{"in the remainder", count(r.FoldedRows, "row")})
	}
	p.table(append(figures, []string{"loss", fmt.Sprintf("%.4f", r.Loss)}), nil)
	p.releasedColumns(r.Release)
	risks := [][]string{{"risk for someone who knows", "highest", "average", "unique rows"}}
	addRisk := func(known string, risk catalog.Risk) {
		risks = append(risks, []string{known, percent(risk.Highest), percent(risk.Average), percent(risk.Unique)})
	}
	addRisk(cmp.Or(strings.Join(r.GroupColumns, ", "), "nothing"), r.Risk)
	if len(r.PublicColumns()) > 0 {
		addRisk("also "+strings.Join(r.PublicColumns(), ", "), *r.PublicRisk)
	}
	p.line("")
	p.table(risks, map[int]bool{1: true, 2: true, 3: true})
	if r.Bounds {
		p.line(
			"\nIt was appended to and has no pseudonyms to count subjects by: " +
				"k and l are at least, and the risks at most, these figures.",
		)
	}
}

func (p *printer) releasedColumns(r catalog.Release) {
	rows := [][]string{{"column", "technique", "loss"}}
	unchanged := slices.Clone(r.GroupColumns)
	add := func(column, technique string) {
		row := []string{column, technique}
		if loss, ok := r.ColumnLoss[column]; ok {
			row = append(row, fmt.Sprintf("%.4f", loss))
		}
		rows = append(rows, row)
	}
	for _, t := range r.Techniques {
		technique := t.String()
		if t.Auto {
			technique += " (auto)"
		}
		add(t.Column, technique)
		unchanged = slices.DeleteFunc(unchanged, func(name string) bool { return name == t.Column })
	}
	for _, column := range unchanged {
		add(column, "unchanged")
	}
	if len(rows) > 1 {
		p.line("")
		p.table(rows, nil)
	}
}

// searchedLevels lists the levels that the search has chosen for `auto`, or is "" if there are none.
func searchedLevels(r *catalog.Release) string {
	if r == nil {
		return ""
	}
	var levels []string
	for _, t := range r.Techniques {
		if t.Auto {
			levels = append(levels, fmt.Sprintf("%s {%s}", t.Column, t))
		}
	}
	return strings.Join(levels, ", ")
}
