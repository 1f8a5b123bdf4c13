package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// optionalArg returns the first argument, or "" if there is none.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "check [PIPELINE]",
		Short:             "Plan and judge the steps, without running them",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(pipelines),
		RunE: a.localOrRemote(func(args []string) action {
			return func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				return a.showCheck(p.Check(ctx, who, optionalArg(args)))
			}
		}, func(ctx context.Context, c *client.Client, args []string) error {
			request := client.Request{
				Path: []string{"validate"},
				Body: map[string]string{"pipeline": optionalArg(args)},
			}
			return a.showCheck(client.Get[executor.Report](ctx, c, request))
		}),
	}
}

func (a *app) showCheck(report executor.Report, err error) error {
	view := &runView{app: a, check: true}
	view.all(report)
	return view.finish(report, err)
}

func (a *app) runCommand() *cobra.Command {
	var o executor.RunOptions
	var follow bool
	watch := func(args []string) *runView {
		o.Pipeline = optionalArg(args)
		return a.watch(&o)
	}
	cmd := &cobra.Command{
		Use:               "run [PIPELINE]",
		Short:             "Run the steps whose inputs, definition or policy have changed",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(pipelines),
		RunE: a.localOrRemote(func(args []string) action {
			return func(ctx context.Context, p *executor.Project, who policy.Principal) error {
				view := watch(args)
				report, err := p.Run(ctx, who, o)
				if !follow || err != nil {
					return view.finish(report, err)
				}
				if a.json {
					a.out.json(report)
					o.Done = func(step executor.StepReport) { a.out.json(step) }
				} else {
					view.notes(report)
				}
				p.Follow(ctx, who, o)
				return nil
			}
		}, func(ctx context.Context, c *client.Client, args []string) error {
			if follow {
				return fault.Invalidf("a server follows its streams and triggers by itself; leave out --follow")
			}
			view := watch(args)
			return view.finish(runOnServer(ctx, c, o))
		}),
	}
	cmd.Flags().BoolVar(&o.Resume, "resume", false, "pass over the steps that passed in the last run, if that failed")
	cmd.Flags().BoolVar(&o.Full, "full", false, "also run unchanged steps; nothing is appended twice")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "measure and judge, but commit nothing")
	cmd.Flags().BoolVar(&follow, "follow", false, "go on with streams and triggers until interrupted")
	cmd.MarkFlagsMutuallyExclusive("follow", "dry-run")
	return cmd
}

func (a *app) ingestCommand() *cobra.Command {
	var in executor.Ingestion
	var o executor.RunOptions
	var area string
	cmd := &cobra.Command{
		Use:   "ingest FILE --to ZONE.TABLE",
		Short: "Load a CSV, xlsx, JSON or Parquet file, with no definition needed",
		Long: "Load a file, or a quoted glob, into a table. Its columns are public in an open area and\n" +
			"unclassified in a protected one. A file of a declared source keeps that source's classes.",
		Example: "  sluice ingest products.csv --to raw.products\n" +
			"  sluice ingest 'crm/*.jsonl' --to raw.contacts --area protected --append",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inProject(cmd, executor.Options{Create: true},
				func(ctx context.Context, p *executor.Project, who policy.Principal) error {
					in.File = args[0]
					in.Area = catalog.Area(area)
					view := a.watch(&o)
					return view.finish(p.Ingest(ctx, who, in, o))
				})
		},
	}
	cmd.Flags().StringVar(&in.To, "to", "", "the table, as `ZONE.TABLE`")
	cmd.Flags().StringVar(&area, "area", "", "open or protected (default: the table's area, or open for a new one)")
	fileFlags(cmd, &in.FileOptions)
	cmd.Flags().BoolVar(&in.Append, "append", false, "add to the table's rows; a file is added only once")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "measure and judge, but commit nothing")
	must(cmd.MarkFlagRequired("to"))
	completeFlag(cmd, "area", "open", "protected")
	return cmd
}

// exitCodeOf returns a run's exit code. A denial takes precedence over bad input, and bad input over any other failure.
func exitCodeOf(report executor.Report) error {
	switch {
	case report.Status == executor.OK:
		return nil
	case report.Status == executor.Denied:
		return exitCode(exitDenied)
	case slices.ContainsFunc(report.Steps, func(s executor.StepReport) bool { return s.Invalid }):
		return exitCode(exitInvalid)
	default:
		return exitCode(exitFailed)
	}
}
