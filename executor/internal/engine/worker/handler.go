package worker

import (
	"context"
	"io"
	"math"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// maxDeclared bounds the empty tables that a worker's planner keeps for later queries.
const maxDeclared = 500

// handler carries out requests in its own process, one after the other.
type handler struct {
	planner *engine.Planner
	// answerer is set in a worker, which has many jobs to come.
	answerer  *engine.Answerer
	plans     plans
	scratches scratches
}

func (h *handler) call(ctx context.Context, r request, consume func(io.Reader) error) (answer, error) {
	switch r.Operation {
	case runJob:
		if h.answerer == nil {
			return answer{}, r.Job.Run(ctx, consume)
		}
		return answer{}, h.answerer.Answer(ctx, r.Job, consume)
	case describeScratch, runScratch:
		return h.scratches.call(ctx, r, consume)
	default:
		return h.planOnce(ctx, r)
	}
}

// planOnce is like plan, but a worker answers a repeated request from memory.
func (h *handler) planOnce(ctx context.Context, r request) (answer, error) {
	if a, isKnown := h.plans.find(r); isKnown {
		return a, nil
	}
	a, err := h.plan(ctx, r)
	// Callers change the answers that they get. A worker sends them a copy, whereas in process they would get this one.
	isWorker := h.answerer != nil
	if err == nil && isWorker {
		h.plans.remember(r, a)
	}
	// Closing a planner shows whether an error has left it unusable.
	if err != nil || h.planner.Declared() > maxDeclared {
		h.closePlanner()
	}
	return a, err
}

func (h *handler) plan(ctx context.Context, r request) (a answer, err error) {
	if err := h.startPlanner(ctx); err != nil {
		return answer{}, err
	}
	switch r.Operation {
	case parse:
		a.Statement, err = h.planner.Parse(ctx, r.SQL)
	case parseWithParameters:
		a.Statement, err = h.planner.ParseWithParameters(ctx, r.SQL)
	case parseScratch:
		a.Statement, err = h.planner.ParseScratch(ctx, r.SQL)
	case analyse:
		a.Bound, err = h.planner.Analyse(ctx, r.Binding)
	case typeParameters:
		a.ParameterTypes, err = h.planner.ParameterTypes(ctx, r.Binding)
	}
	return a, err
}

func (h *handler) startPlanner(ctx context.Context) (err error) {
	if h.planner != nil {
		return nil
	}
	if h.planner, err = engine.NewPlanner(ctx); err != nil {
		return err
	}
	return h.planner.DeclareUser(ctx)
}

func (*handler) maxRowBytes([]catalog.Column) int { return math.MaxInt }

func (h *handler) close() {
	h.closePlanner()
	h.scratches.close()
}

func (h *handler) closePlanner() {
	if h.planner != nil {
		_ = h.planner.Close() // it only frees memory
		h.planner = nil
	}
}
