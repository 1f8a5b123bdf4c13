package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) architectureCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "architecture",
		Short: "Report what is in place and what is missing, for nine aspects of a data lake",
		Args:  cobra.NoArgs,
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, _ []string) error {
			return list(ctx, a, c, route("architecture"), 0, a.out.aspects)
		}),
	}
}

func (p *printer) aspects(aspects []contract.Aspect) {
	for _, aspect := range aspects {
		p.line("%s", aspect.Name)
		for _, text := range aspect.InPlace {
			p.line("  + %s", text)
		}
		for _, gap := range aspect.Missing {
			p.line("  - %s", gap.What)
			if len(gap.Examples) > 0 {
				p.line("      %s", strings.Join(gap.Examples, ", "))
			}
			p.line("      fix: %s", gap.Fix)
		}
	}
}
