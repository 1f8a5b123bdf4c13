package api

import (
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-data/sluice/api/internal/params"
	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

type runRequest struct {
	Pipeline string   `json:"pipeline,omitempty" maxLength:"200" doc:"The default is all those of the project's files"`
	Select   []string `json:"select,omitempty" maxItems:"1000" doc:"Steps or tables, each as NAME, NAME+, +NAME or +NAME+"`
	Replay   []string `json:"replay,omitempty" maxItems:"1000" doc:"Stream steps that start again from their input's first row"`
	Full     bool     `json:"full,omitempty"`
	Resume   bool     `json:"resume,omitempty"`
	DryRun   bool     `json:"dry_run,omitempty"`
}

type startedRun struct {
	Location string `header:"Location"`
	Body     executor.Report
}

func routeRuns(r router) {
	register(r, r.operation("POST /runs", "startRun: Start a run, which is judged as the caller", http.StatusAccepted),
		func(c call, in *struct{ Body runRequest }) (startedRun, error) {
			input := policy.Input{Action: "start_run", Principal: c.who, Object: in.Body.Pipeline}
			if in.Body.DryRun {
				input.Operation = "preview"
			}
			if c.reloadErr != nil {
				return startedRun{}, c.Guard.Fail(c.ctx, input, c.reloadErr)
			}
			if err := c.Guard.Start(c.ctx, input); err != nil {
				return startedRun{}, err
			}
			report, err := r.runs.start(c, executor.RunOptions{
				Pipeline: in.Body.Pipeline,
				Select:   in.Body.Select,
				Replay:   in.Body.Replay,
				Full:     in.Body.Full,
				Resume:   in.Body.Resume,
				DryRun:   in.Body.DryRun,
			})
			if err != nil {
				return startedRun{}, c.Guard.Fail(c.ctx, input, err)
			}
			return startedRun{Location: prefix + "/runs/" + report.ID, Body: report}, nil
		})
	handle(r, "GET /runs", "listRuns: List runs, the newest first",
		func(c call, in *contract.Paging) (page contract.Page[executor.Report], err error) {
			before, err := in.After()
			if err != nil {
				return page, err
			}
			page.Items, err = c.project.Runs(c.ctx, c.who, before, in.Limit+1)
			if len(page.Items) > in.Limit {
				page.Items = page.Items[:in.Limit]
				page.NextCursor = contract.Cursor(page.Items[in.Limit-1].ID)
			}
			return page, err
		})
	handle(r, "GET /runs/{id}", "getRun: Get a run's report",
		func(c call, in *params.Numbered) (executor.Report, error) {
			state, err := r.runs.state(c, in.ID)
			return state.report, err
		})
	handleEmpty(r, "POST /runs/{id}/cancel", "cancelRun: Cancel a run; what it has committed stands",
		func(c call, in *params.Numbered) error {
			report, err := c.project.Report(c.ctx, c.who, in.ID)
			if err != nil {
				return err
			}
			input := policy.Input{Action: "cancel_run", Principal: c.who, Object: in.ID, Author: report.Principal}
			live := r.runs.find(in.ID)
			if report.Status != executor.Running {
				return c.Guard.Fail(c.ctx, input, fault.New(fault.Conflict, "the run has ended already"))
			}
			if live == nil {
				elsewhere := fault.New(fault.Conflict, "the run belongs to another process; cancel it there")
				return c.Guard.Fail(c.ctx, input, elsewhere)
			}
			if err := c.Guard.Finish(c.ctx, input, catalog.Change{}); err != nil {
				return err
			}
			live.cancel()
			return nil
		})

	follow := r.eventsOperation("GET /runs/{id}/events",
		"followRun: Follow a run as server-sent events: step, progress, and at last end with its report")
	register(r, follow, func(c call, in *params.Numbered) (huma.StreamResponse, error) {
		state, err := r.runs.state(c, in.ID)
		return huma.StreamResponse{Body: func(stream huma.Context) { r.follow(c, state, stream) }}, err
	})
}

// pollInterval is how often a followed run is read from the catalog if it is not live in this process.
const pollInterval = 2 * time.Second

// follow sends a run's steps and progress as events, until the run ends or the client leaves.
func (s *server) follow(c call, state runState, stream huma.Context) {
	out := beginEvents(stream)
	sent := 0
	for {
		for ; sent < len(state.report.Steps); sent++ {
			if out.send("step", state.report.Steps[sent]) != nil {
				return
			}
		}
		if state.report.Status != executor.Running {
			_ = out.send("end", state.report) // the reader may be gone
			return
		}
		if out.send("progress", state.progress) != nil {
			return
		}
		var err error
		if state, err = s.runs.next(c, state); err != nil {
			return
		}
	}
}
