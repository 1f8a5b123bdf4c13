package api

import (
	"time"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
)

type explainStepInput struct {
	Step string `query:"step" required:"true" doc:"Its name, PIPELINE/NAME, or its table"`
}

type diffPolicyInput struct {
	From string `query:"from" required:"true" maxLength:"200"`
	To   string `query:"to" maxLength:"200" doc:"The default is the files in force"`
}

type replayDecisionsInput struct {
	Since time.Time `query:"since"`
}

func routeReview(r router) {
	handle(r, "GET /policy/explain", "explainStep: Get the gate's decision on a step, with all that it rests on",
		func(c call, in *explainStepInput) (contract.Explanation, error) {
			return withEngine(r.server, c, func(c call) (contract.Explanation, error) {
				return c.Reviewer.Explain(c.ctx, c.who, in.Step)
			})
		})
	handle(r, "GET /policy/diff", "diffPolicy: Compare two git revisions of the policies and the definition",
		func(c call, in *diffPolicyInput) (contract.Diff, error) {
			return withEngine(r.server, c, func(c call) (contract.Diff, error) {
				return c.Reviewer.Diff(c.ctx, c.who, in.From, in.To)
			})
		})
	handle(r, "GET /policy/replay", "replayDecisions: Judge past decisions under today's policy",
		func(c call, in *replayDecisionsInput) (service.Replay, error) {
			return c.Replay(c.ctx, c.who, in.Since)
		})
}
