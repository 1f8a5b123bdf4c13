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

func saveRequest(sql, table string, protected, force bool) client.Request {
	body := map[string]any{"sql": sql, "to": table, "protected": protected}
	return client.Request{Path: []string{"saves"}, Body: withForce(body, force)}
}

// withForce adds the key only if it is set, since an older server refuses it.
func withForce(body map[string]any, force bool) map[string]any {
	if force {
		body["force"] = true
	}
	return body
}

func forceFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false, "change the table even if somebody else has written it")
}

func (a *app) promoteCommand() *cobra.Command {
	var to string
	var force bool
	cmd := &cobra.Command{
		Use:   "promote TABLE --to ZONE.TABLE",
		Short: "Copy a table into another zone, through the gate",
		Example: "  sluice query \"select ...\" --save explorative.churn\n" +
			"  sluice promote explorative.churn --to distilled.churn",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(tables),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			if !strings.Contains(args[0], ".") {
				return fault.Invalidf("%q is not a table's full name; write ZONE.TABLE", args[0])
			}
			return a.write(ctx, c, saveRequest("FROM "+sqltext.Table(args[0]), to, false, force))
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "the new table, as `ZONE.TABLE`")
	forceFlag(cmd, &force)
	must(cmd.MarkFlagRequired("to"))
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	var version int64
	var backup string
	var force bool
	cmd := &cobra.Command{
		Use:   "restore {TABLE --version N | --backup FILE}",
		Short: "Make an old version's rows a table's current ones, or fill an empty lake from a backup",
		Args: func(cmd *cobra.Command, args []string) error {
			ofTable, ofLake := cmd.Flags().Changed("version"), cmd.Flags().Changed("backup")
			if ofTable && !ofLake && len(args) == 1 || ofLake && !ofTable && len(args) == 0 {
				return nil
			}
			return fault.Invalidf(
				"write `restore TABLE --version N` for one table, or `restore --backup FILE` for a whole lake",
			)
		},
		ValidArgsFunction: a.complete(tables),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.restoreBackup(cmd, backup)
			}
			return a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
				body := withForce(map[string]any{"version": version}, force)
				return a.write(ctx, c, client.Request{Path: []string{"datasets", args[0], "restore"}, Body: body})
			})(cmd, args)
		},
	}
	cmd.Flags().Int64Var(&version, "version", 0, "one that `sluice describe TABLE --versions` lists")
	cmd.Flags().StringVar(&backup, "backup", "", "a `file` that sluice backup has written")
	forceFlag(cmd, &force)
	return cmd
}
