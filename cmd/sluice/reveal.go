package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) revealCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reveal ALIAS",
		Short:   "Name the protected file that a report or a certificate has an alias for",
		Example: "  sluice reveal file-kcdhbnaeplomgfij",
		Args:    cobra.ExactArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			return fetch(ctx, a, c, route("aliases", args[0]), func(r contract.Revealed) { a.out.line("%s", r.Text) })
		}),
	}
}
