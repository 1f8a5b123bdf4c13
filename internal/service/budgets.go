package service

import (
	"context"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// Budgets lists the privacy budgets, with what has been spent of each.
func (s *Service) Budgets(ctx context.Context, who policy.Principal) (page contract.Page[contract.Budget], err error) {
	if err := s.Guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return page, err
	}
	page.Items, err = s.Overview.Budgets(ctx)
	return page, err
}
