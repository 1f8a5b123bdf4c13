package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func (a *app) queryCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:               "query SQL",
		Short:             "Run one SELECT over the tables that you may read",
		Example:           `  sluice query "select * from delivery.revenue order by 1" --format csv`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.json = a.json || format == "json"; a.json {
				format = "json"
			}
			rows, ok := newResultWriter(format, a.out)
			if !ok {
				return fault.Invalidf("there is no format %q; use table, csv or json", format)
			}
			return a.inProject(cmd.Context(), false, func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				if err := p.Query(ctx, who, args[0], rows); err != nil {
					return err
				}
				return rows.finish()
			})
		},
	}
	cmd.Flags().StringVar(&format, "format", "table", "table, csv or json")
	completeFlag(cmd, "format", "table", "csv", "json")
	return cmd
}
