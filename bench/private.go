package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// privateCases are reports that are released both under k and with noise.
var privateCases = []struct{ name, sql, limits string }{
	{"by region", reportCases[0].sql, "bounds: {revenue: [0, 5000], orders: [0, 50]}"},
	{"by month", reportCases[1].sql, "max_groups: 24, bounds: {revenue: [0, 1000]}"},
	{"by month, most cells dropped", reportCases[1].sql, "max_groups: 4, bounds: {revenue: [0, 1000]}"},
	{"with a join", reportCases[2].sql, "max_groups: 2, bounds: {revenue: [0, 5000]}"},
	{"with a restricted measure", reportCases[3].sql, "bounds: {age: [0, 100]}"},
}

// privateReports runs each report with `epsilon`, beside the same report under k.
func privateReports(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		dir, err := w.workload(ctx, s.scale)
		if err != nil {
			return err
		}
		if err := w.run(ctx, new(cost), dir, "run"); err != nil {
			return err
		}
		if err := addPrivateReports(dir, s.rounds); err != nil {
			return err
		}
		for i, c := range privateCases {
			var private, underK cost
			for round := range s.rounds {
				if err := w.run(ctx, &underK, dir, "run", reportName("k", i, round)); err != nil {
					return err
				}
				if err := w.run(ctx, &private, dir, "run", reportName("private", i, round)); err != nil {
					return err
				}
			}
			card.ratio(c.name, "s", median(private.seconds), median(underK.seconds), 1.5)
		}
		return nil
	})
}

func reportName(kind string, report, round int) string {
	return fmt.Sprintf("%s_%d_%d", kind, report, round)
}

// addPrivateReports gives each round tables of its own, since a private table that runs again reuses its noisy cells.
func addPrivateReports(dir string, rounds int) error {
	path := filepath.Join(dir, "sluice.yaml")
	definition, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var added strings.Builder
	const pipeline = "  %s: {steps: [{sql: %q, to: delivery.%[1]s, anonymize: {%[3]s}}]}\n"
	for i, c := range privateCases {
		for round := range rounds {
			fmt.Fprintf(&added, pipeline, reportName("k", i, round), c.sql, "k: 5")
			fmt.Fprintf(&added, pipeline, reportName("private", i, round), c.sql, "epsilon: 1, "+c.limits)
		}
	}
	added.WriteString("policy: {privacy_budget: {customer: {epsilon: 1000000, delta: 1}}}\n")
	return os.WriteFile(path, append(definition, added.String()...), 0o600)
}
