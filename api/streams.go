package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/internal/fault"
)

func routeStreams(r router) {
	send := r.operation("POST /sources/{name}/events", "sendEvents: Send a source JSON lines; the answer comes once they are on disk", http.StatusAccepted)
	send.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/x-ndjson": {Schema: &huma.Schema{Type: huma.TypeString}}}}
	register(r, send, func(c call, in *struct {
		Name string `path:"name"`
	}) (out struct{ Body executor.Receipt }, err error) {
		if out.Body, err = c.project.Send(c.ctx, c.who, in.Name, c.body); fault.KindOf(err) == fault.Busy {
			err = newProblem(http.StatusTooManyRequests, err.Error())
		}
		return out, err
	})
}

// keepRunning runs the project's streams and triggers, as the folder's owner.
func (s *server) keepRunning(ctx context.Context) {
	project := s.current.Load()
	owner, _ := project.Principal("") // only a named user can be missing
	project.Follow(ctx, owner, executor.RunOptions{Done: func(step executor.StepReport) {
		// The error stays out of the log, since it may quote the step's SQL.
		if step.Status != executor.OK {
			s.Log.Warn("a step did not pass; `sluice runs` says why", "pipeline", step.Pipeline, "step", step.Name, "status", step.Status)
		}
	}})
}
