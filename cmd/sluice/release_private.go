package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// privateRelease prints the figures of a differentially private report, for each of its groupings.
func (p *printer) privateRelease(r contract.ReleaseReport) {
	p.line(
		"%s, version %d: %s from %s, with noise\n",
		r.Table,
		r.Version,
		count(r.Rows, "row"),
		count(r.Groups, "cell"),
	)
	p.table([][]string{
		{"epsilon", figure(r.Privacy.Epsilon)},
		{"delta", figure(r.Privacy.Delta)},
		{"max_groups", fmt.Sprint(r.Privacy.MaxGroups)},
	}, nil)
	for _, g := range r.Privacy.Groupings {
		figures := [][]string{{"keys", keyList(g.Keys)}, {"subject", g.Subject}, {"cells", humanize.Comma(g.Cells)}}
		if g.Threshold > 0 {
			figures = append(
				figures,
				[]string{"threshold", humanize.Comma(g.Threshold) + " people, counted with noise"},
			)
		}
		p.line("")
		p.table(figures, nil)
		if len(g.Measures) == 0 {
			continue
		}
		measures := [][]string{{"measure", "function", "bounds", "95% interval"}}
		for _, m := range g.Measures {
			bounds := humanize.Commaf(m.Low) + " to " + humanize.Commaf(m.High)
			measures = append(measures, []string{m.Name, m.Function, bounds, interval(m)})
		}
		p.line("")
		p.table(measures, nil)
	}
	p.line("\nThe intervals cover the noise, and not what the bounds and max_groups have cut off.")
}

// interval says how far a measure's values are from those without noise.
func interval(m catalog.NoisyMeasure) string {
	if m.LeastMargin == m.Margin {
		return plusMinus(m.Margin)
	}
	return plusMinus(m.LeastMargin) + " to " + plusMinus(m.Margin)
}

// plusMinus prints a margin in whole units or, if it is small, with three digits.
func plusMinus(margin float64) string {
	if margin < 100 {
		return "±" + strconv.FormatFloat(margin, 'g', 3, 64)
	}
	return "±" + humanize.Comma(int64(math.Ceil(margin)))
}

// noiseSummary says in one line what noise a step's release has, or is "" if it has none.
func noiseSummary(r *catalog.Release) string {
	if r == nil || r.Privacy == nil {
		return ""
	}
	parts := []string{"epsilon " + figure(r.Privacy.Epsilon)}
	if len(r.Privacy.Groupings) > 1 {
		return parts[0] + "; `sluice release` has the intervals of each grouping"
	}
	grouping := r.Privacy.Groupings[0]
	if grouping.Threshold > 0 {
		parts = append(parts, "cells of about "+humanize.Comma(grouping.Threshold)+" people or more")
	}
	var intervals []string
	for _, m := range grouping.Measures {
		intervals = append(intervals, m.Name+" "+interval(m))
	}
	if len(intervals) > 0 {
		parts = append(parts, "95% intervals: "+strings.Join(intervals, ", "))
	}
	return strings.Join(parts, "; ")
}
