package executor

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/steptest"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// Test runs the unit tests of the steps that the options choose. It neither reads nor changes the lake's tables.
// Its report quotes the definition, so it is only for those who may review that.
func (p *Project) Test(ctx context.Context, who policy.Principal, o CheckOptions) (contract.TestReport, error) {
	var report contract.TestReport
	if err := p.parts.guard.Permit(ctx, who, "review_policy", o.Pipeline); err != nil {
		return report, err
	}
	err := p.inScratchLake(ctx, func(scratch *parts) (err error) {
		report, err = steptest.Run(ctx, scratch.runner, o.Pipeline, o.Select)
		return err
	})
	return report, err
}
