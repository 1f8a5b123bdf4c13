package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/client"
)

func (a *app) runsCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "runs [ID]",
		Short: "List runs, or show one",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			if optionalArg(args) == "" {
				return list(ctx, a, c, route("runs"), limit, a.out.runs)
			}
			return fetch(ctx, a, c, route("runs", args[0]), func(report executor.Report) {
				a.out.runs([]executor.Report{report})
				(&runView{app: a}).all(report)
			})
		}),
	}
	cmd.Flags().IntVar(&limit, "limit", 20, "how many of the newest to list; 0 lists all")
	cmd.AddCommand(&cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel a server's run; what it has committed stands",
		Args:  cobra.ExactArgs(1),
		RunE: a.throughAPI(func(ctx context.Context, c *client.Client, args []string) error {
			return a.done(cancelRun(ctx, c, args[0]), "Cancelled %s.", args[0])
		}),
	})
	return cmd
}

func cancelRun(ctx context.Context, c *client.Client, id string) error {
	_, err := c.Do(ctx, client.Request{Method: http.MethodPost, Path: []string{"runs", id, "cancel"}}, nil)
	return err
}

// runOnServer starts a run and follows it. Ctrl-C cancels it there.
func runOnServer(ctx context.Context, c *client.Client, o executor.RunOptions) (executor.Report, error) {
	body := map[string]any{"pipeline": o.Pipeline, "full": o.Full, "resume": o.Resume, "dry_run": o.DryRun}
	if len(o.Replay) > 0 {
		body["replay"] = o.Replay
	}
	if len(o.Select) > 0 {
		body["select"] = o.Select
	}
	report, err := client.Get[executor.Report](ctx, c, client.Request{Path: []string{"runs"}, Body: body})
	if err != nil {
		return report, err
	}
	id := report.ID
	// The events are read even after Ctrl-C, until the server ends the run. If cancelling fails, the last event still
	// says what became of the run.
	uncancelled := context.WithoutCancel(ctx)
	stop := context.AfterFunc(ctx, func() { _ = cancelRun(uncancelled, c, id) })
	defer stop()
	err = c.Events(uncancelled, route("runs", id, "events"), func(event string, data []byte) (err error) {
		switch event {
		case "step":
			var step executor.StepReport
			if err = json.Unmarshal(data, &step); err == nil {
				o.Done(step)
			}
		case "progress":
			var p struct {
				Step     string
				Fraction float64
			}
			err = json.Unmarshal(data, &p)
			if p.Step != "" {
				o.Progress(p.Step, p.Fraction)
			}
		case "end":
			err = json.Unmarshal(data, &report)
		}
		return err
	})
	if report.Status == executor.Running {
		err = errors.Join(err, fmt.Errorf("the server went silent; `sluice runs %s` shows how the run went", id))
	}
	return report, err
}

func (p *printer) runs(all []executor.Report) {
	rows := [][]string{{"id", "started", "principal", "pipeline", "status"}}
	for _, r := range all {
		status := string(r.Status) + warningCount(r)
		rows = append(rows, []string{r.ID, formatTime(r.Started), r.Principal, cmp.Or(r.Pipeline, "(all)"), status})
	}
	p.table(rows, nil)
}
