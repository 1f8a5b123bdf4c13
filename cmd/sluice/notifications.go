package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/span"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) freshnessCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "freshness",
		Short: "Show whether the tables have had new data in time, and exit with 1 if one has not",
		Args:  cobra.NoArgs,
		RunE: a.localOrRemote(func([]string) action {
			return func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				all, err := p.CheckFreshness(ctx, who)
				if err == nil {
					a.deliverNotifications(ctx, p)
				}
				return a.showFreshness(all, err)
			}
		}, func(ctx context.Context, c *client.Client, _ []string) error {
			page, err := client.Get[contract.Page[contract.Freshness]](ctx, c, route("freshness"))
			return a.showFreshness(page.Items, err)
		}),
	}
}

// deliverNotifications is for a command that works in the folder, where no server may be running to send them.
func (a *app) deliverNotifications(ctx context.Context, p *executor.Project) {
	for _, note := range p.DeliverNotifications(ctx) {
		a.err.line("note: %s", note)
	}
}

func (a *app) showFreshness(all []contract.Freshness, err error) error {
	anyStale := slices.ContainsFunc(all, func(f contract.Freshness) bool { return f.Stale })
	return failIf(anyStale, show(a, all, err, a.out.freshness))
}

func (p *printer) freshness(all []contract.Freshness) {
	if len(all) == 0 {
		p.line("No table declares a freshness; add one under `tables`, as in `freshness: 24h`.")
		return
	}
	rows := [][]string{{"table", "status", "freshness", "newest data"}}
	for _, f := range all {
		refreshed := "never written"
		if !f.Refreshed.IsZero() {
			refreshed = formatTime(f.Refreshed)
		}
		rows = append(rows, []string{f.Table, freshOrStale(f), span.Format(f.MaxAge()), refreshed})
	}
	p.table(rows, nil)
}

func freshOrStale(f contract.Freshness) string {
	if f.Stale {
		return "stale"
	}
	return "fresh"
}

func (a *app) webhooksCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "webhooks",
		Short: "List the webhooks, with the notifications that wait for each",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			page, err := client.Get[contract.Page[contract.Webhook]](ctx, c, route("webhooks"))
			return show(a, page.Items, err, a.out.webhooks)
		}),
	}
}

func (p *printer) webhooks(all []contract.Webhook) {
	if len(all) == 0 {
		p.line("There are no webhooks; add one under `notify`.")
		return
	}
	rows := [][]string{{"url_env", "on", "queued", ""}}
	for _, w := range all {
		problem := w.Error
		if !w.IsSet {
			problem = "the variable is not set"
		}
		rows = append(rows, []string{w.Variable, strings.Join(w.On, ", "), fmt.Sprint(w.Queued), problem})
	}
	p.table(rows, map[int]bool{2: true})
}
