package executor

import (
	"context"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// CheckFreshness returns how each table stands that declares a freshness, and queues a notification for each that has
// gone stale.
func (p *Project) CheckFreshness(ctx context.Context, who policy.Principal) ([]contract.Freshness, error) {
	if err := p.parts.guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return nil, err
	}
	return p.parts.runner.CheckFreshness(ctx)
}

// DeliverNotifications sends what is queued for the webhooks, and returns a note for each that has not taken it all.
// Run and Follow do so themselves.
func (p *Project) DeliverNotifications(ctx context.Context) (notes []string) {
	return p.parts.notifier.Deliver(ctx)
}

// checkFreshness reports each table once when it goes stale, or is found so.
func (f *follower) checkFreshness(ctx context.Context, current *parts) error {
	all, err := current.runner.CheckFreshness(ctx)
	for _, table := range all {
		if table.Stale && !f.isStale[table.Table] {
			name := contract.FreshnessPrefix + table.Table
			f.report(ctx, StepReport{Name: name, Status: Failed, Error: table.String()})
		}
		f.isStale[table.Table] = table.Stale
	}
	return err
}

func (f *follower) sendNotifications(ctx context.Context, current *parts) error {
	current.notifier.StartDue(ctx, &f.sending, func(variable string, err error) {
		f.report(ctx, StepReport{Name: contract.WebhookPrefix + variable, Status: Failed, Error: err.Error()})
	})
	return nil
}
