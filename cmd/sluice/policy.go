package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) policyCommand() *cobra.Command {
	return group(
		"policy",
		"Test, explain and review the policy",
		a.policyTestCommand(),
		a.explainCommand(),
		a.diffCommand(),
		a.replayCommand(),
	)
}

// failIf returns err or, if there is none and failed is set, the exit code 1. It is for a command that has already
// shown its result.
func failIf(failed bool, err error) error {
	if err == nil && failed {
		return exitCode(exitFailed)
	}
	return err
}

func (a *app) policyTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test",
		Short: "Run the Rego tests in the project's policies folder",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.inProject(cmd, executor.Options{},
				func(ctx context.Context, p *executor.Project, _ policy.Principal) error {
					results, err := p.Service().Reviewer.TestPolicy(ctx)
					failed := slices.ContainsFunc(results,
						func(r policy.TestResult) bool { return r.Status == "failed" })
					return failIf(failed, show(a, results, err, a.out.testResults))
				})
		},
	}
}

func (p *printer) testResults(results []policy.TestResult) {
	for _, r := range results {
		p.line("%-7s  %s (%s)", r.Status, r.Name, r.Location)
		if r.Status == "failed" && r.Error+r.Output != "" {
			p.line("    %s", strings.TrimSpace(r.Output+r.Error))
		}
	}
}

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain STEP",
		Short: "Show why the gate allows or denies a step; with --json, its whole input",
		Args:  cobra.ExactArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			r := client.Request{Path: []string{"policy", "explain"}, Query: map[string]string{"step": args[0]}}
			return fetch(ctx, a, c, r, a.out.explanation)
		}),
	}
}

func (p *printer) explanation(e contract.Explanation) {
	p.line("%s: %s", e.Step, e.Status)
	var in policy.Input
	if json.Unmarshal(e.Input, &in) != nil || in.Target == nil {
		p.line("    %s", e.Error)
		return
	}
	p.violations(e.Violations)
	p.warnings(e.Warnings)
	for _, v := range e.Waived {
		p.line("    waived: %s: %s", v.Rule, cmp.Or(v.Reason, v.Message))
	}
	p.line("\n%s (%s) writes %s (%s) from:",
		in.Principal.Name, strings.Join(in.Principal.Roles, ", "), in.Target.Name, in.Target.Area)
	for _, t := range in.Inputs {
		p.line("  %s (%s)", t.Name, t.Area)
	}
	if in.Source != "" {
		p.line("  the source %s", in.Source)
	}
	p.line("")
	isReport := in.Anonymize != nil && in.Anonymize.IsReport
	p.explainedColumns(in, e.Output, !isReport)
	p.influences(in.Target.Influences)
	switch block := in.Anonymize; {
	case isReport:
		p.cellAggregates(in.Report.Aggregates, block)
	case block != nil && in.Target.Area == catalog.Open:
		p.line(
			"\nOnce it has run, each group must have %d subjects (by %s) and %d values of each sensitive column, "+
				"with at most %g%% of the rows withheld.",
			block.K,
			cmp.Or(block.Subject, "no column"),
			block.L,
			100*block.MaxSuppression,
		)
		if block.T > 0 {
			p.line("Its sensitive values must be within t = %v of the whole table's.", block.T)
		}
	}
}

// explainedColumns prints the classes of a step's result, before and after it is anonymized.
func (p *printer) explainedColumns(in policy.Input, output []catalog.Column, withTechniques bool) {
	block := cmp.Or(in.Anonymize, &policy.Anonymize{})
	var rows [][]string
	add := func(name, classes, technique, stored, from string) {
		if withTechniques {
			rows = append(rows, []string{name, classes, technique, stored, from})
		} else {
			rows = append(rows, []string{name, classes, stored, from})
		}
	}
	add("column", "classes", "technique", "stored as", "from")
	for _, c := range in.Target.Columns {
		stored, _ := catalog.Relation{Columns: output}.Column(c.Name)
		from := strings.Join(c.Paths[c.Classes[0]], " -> ")
		add(c.Name, classList(c.Classes), block.Columns[c.Name], cmp.Or(classList(stored.Classes), "-"), from)
	}
	p.table(rows, nil)
}

// cellAggregates prints where a report's people are counted, and what its cells must meet.
func (p *printer) cellAggregates(aggregates []policy.CellAggregate, block *policy.Anonymize) {
	if len(aggregates) == 0 {
		return
	}
	rows := [][]string{{"cells by", "subject", "measures"}}
	for _, a := range aggregates {
		var keys, measures []string
		for _, key := range a.Keys {
			keys = append(keys, key.Name)
		}
		for _, measure := range a.Measures {
			measures = append(measures, fmt.Sprintf("%s (%s)", measure.Name, measure.Function))
		}
		rows = append(rows, []string{keyList(keys), cmp.Or(a.Subject.Subject, "-"), strings.Join(measures, ", ")})
	}
	p.line("")
	p.table(rows, nil)
	if privacy := block.Privacy; privacy != nil {
		p.line("\nThe cells get noise with epsilon %v, and each subject counts in at most %s.",
			privacy.Epsilon, count(int64(privacy.MaxGroups), "cell"))
		return
	}
	p.line("\nOnce it has run, each cell must have %d subjects, with at most %g%% of an aggregate's rows withheld.",
		block.K, 100*block.MaxSuppression)
	p.line("A restricted measure is NULL where fewer contribute to it, or two make up over %.4g%% of it.",
		100*block.MaxShare)
}

func (a *app) replayCommand() *cobra.Command {
	var since string
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Judge past decisions under today's policy; exit with 1 if any goes the other way",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			start, err := pastTime(since)
			if err != nil {
				return err
			}
			request := client.Request{Path: []string{"policy", "replay"}, Query: map[string]string{"since": start}}
			r, err := client.Get[service.Replay](ctx, c, request)
			return failIf(r.Reversed > 0, show(a, r, err, a.out.replay))
		}),
	}
	cmd.Flags().StringVar(&since, "since", "", "only decisions since this `time`, such as 30d or 2025-06-01")
	return cmd
}

func (p *printer) replay(r service.Replay) {
	for _, e := range r.Examples {
		verdict := "denied"
		if e.AllowedNow {
			verdict = "allowed"
		}
		p.line("now %-7s  %s: %s %s (%s, the last #%d)",
			verdict, e.Principal, e.Action, e.Object, count(e.Times, "time"), e.Sequence)
		p.violations(e.Violations)
	}
	p.line("%d of %s would go the other way.", r.Reversed, count(r.Decisions, "decision"))
}
