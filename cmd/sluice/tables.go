package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// write has the API run one step, and shows its report.
func (a *app) write(ctx context.Context, c *client.Client, r client.Request) error {
	view := &runView{app: a}
	report, err := client.Get[executor.Report](ctx, c, r)
	view.all(report)
	return view.finish(report, err)
}

func saving(sql, table string, protected bool) client.Request {
	return client.Request{Path: []string{"saves"}, Body: map[string]any{"sql": sql, "to": table, "protected": protected}}
}

func (a *app) promoteCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:               "promote TABLE --to ZONE.TABLE",
		Short:             "Copy a table into another zone, through the gate",
		Example:           "  sluice query \"select ...\" --save explorative.churn\n  sluice promote explorative.churn --to distilled.churn",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			if !strings.Contains(args[0], ".") {
				return fault.Invalidf("%q is not a table's full name; write ZONE.TABLE", args[0])
			}
			return a.write(ctx, c, saving("FROM "+sqltext.Table(args[0]), to, false))
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "the new table, as `ZONE.TABLE`")
	must(cmd.MarkFlagRequired("to"))
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	var version int64
	cmd := &cobra.Command{
		Use:               "restore TABLE --version N",
		Short:             "Make an old version's rows the table's current ones",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			return a.write(ctx, c, client.Request{Path: []string{"datasets", args[0], "restore"}, Body: map[string]int64{"version": version}})
		}),
	}
	cmd.Flags().Int64Var(&version, "version", 0, "one that `sluice describe TABLE --versions` lists")
	must(cmd.MarkFlagRequired("version"))
	return cmd
}
