package main

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/contract"
)

func (a *app) dropCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drop TABLE",
		Short: "Delete a table that nothing reads, with all its versions",
		Long: "Delete a table's rows and versions for good, with its quarantine, dead letters and held rows.\n" +
			"Its lineage and its entries in the audit trail stay. It is refused while a step or view reads it.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			request := client.Request{Method: http.MethodDelete, Path: []string{"datasets", args[0]}}
			return fetch(ctx, a, c, request, a.out.dropped)
		}),
	}
}

func (p *printer) dropped(done contract.Dropped) {
	for _, t := range done.Tables {
		p.line("dropped %s: %s, %s", t.Table, count(t.Rows, "row"), count(t.Versions, "version"))
	}
	for _, note := range done.Notes {
		p.line("note: %s", note)
	}
}
