package service

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// Notifier tells the project's webhooks of events.
type Notifier interface {
	// QueueClearanceRequest adds a notification to the change that records the request.
	QueueClearanceRequest(change *catalog.Change, user, scope string)
	// Webhooks returns how each webhook stands.
	Webhooks(ctx context.Context) ([]contract.Webhook, error)
}

// FreshnessChecker says how tables stand that declare a freshness.
type FreshnessChecker interface {
	// Freshness is about the named tables or, without names, about all.
	Freshness(ctx context.Context, tables ...string) ([]contract.Freshness, error)
}

// Freshness lists the tables that declare a freshness.
func (s *Service) Freshness(
	ctx context.Context, who policy.Principal,
) (page contract.Page[contract.Freshness], err error) {
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	page.Items, err = s.FreshnessChecker.Freshness(ctx)
	return page, err
}

// Webhooks lists the webhooks, with what is queued for each.
func (s *Service) Webhooks(
	ctx context.Context,
	who policy.Principal,
) (page contract.Page[contract.Webhook], err error) {
	if err := s.Guard.Permit(ctx, who, "review_policy", ""); err != nil {
		return page, err
	}
	page.Items, err = s.Notifier.Webhooks(ctx)
	return page, err
}

// addFreshness says how a table stands, if it declares a freshness.
func (s *Service) addFreshness(ctx context.Context, d *contract.Description) error {
	declared, err := s.FreshnessChecker.Freshness(ctx, d.ID)
	if len(declared) > 0 {
		d.Freshness = &declared[0]
	}
	return err
}
