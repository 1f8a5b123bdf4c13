package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) budgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "budget",
		Short: "Show what differentially private reports have spent of each privacy budget",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			page, err := client.Get[contract.Page[contract.Budget]](ctx, c, route("budgets"))
			return show(a, page.Items, err, a.out.budgets)
		}),
	}
}

func (p *printer) budgets(all []contract.Budget) {
	if len(all) == 0 {
		p.line("Nothing has been spent. Until `policy.privacy_budget` declares a budget, " +
			"each kind of subject has the built-in one, for all time.")
	}
	for i, b := range all {
		if i > 0 {
			p.line("")
		}
		p.budget(b)
	}
}

func (p *printer) budget(b contract.Budget) {
	period := "for all time"
	if b.Per != "" {
		period = "per " + b.Per
	}
	if !b.Declared {
		period += ", since none is declared for them"
	}
	p.line("%s: a budget of epsilon %v and delta %v %s\n", b.Subject, b.Epsilon, b.Delta, period)
	p.table([][]string{
		{"", "spent", "left", "ever spent"},
		{"epsilon", figure(b.SpentEpsilon), figure(max(b.Epsilon-b.SpentEpsilon, 0)), figure(b.LifetimeEpsilon)},
		{"delta", figure(b.SpentDelta), figure(max(b.Delta-b.SpentDelta, 0)), figure(b.LifetimeDelta)},
	}, map[int]bool{1: true, 2: true, 3: true})
	if len(b.Spending) == 0 {
		return
	}
	rows := [][]string{{"spent at", "table", "version", "epsilon", "delta", "counts until"}}
	for _, s := range b.Spending {
		version, until := fmt.Sprint(s.Version), "always"
		if s.Version == 0 {
			version = "none yet"
		}
		if !s.CountsUntil.IsZero() {
			until = formatTime(s.CountsUntil)
		}
		rows = append(rows, []string{formatTime(s.Time), s.Table, version, figure(s.Epsilon), figure(s.Delta), until})
	}
	p.line("")
	p.table(rows, map[int]bool{2: true, 3: true, 4: true})
}

// figure prints a number without the error that a subtraction leaves in its last digits.
func figure(number float64) string { return strconv.FormatFloat(number, 'g', 10, 64) }
