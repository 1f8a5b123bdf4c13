package service

import (
	"context"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// PermissionQuestion asks which of some actions the caller may take.
type PermissionQuestion struct {
	Actions []string `query:"actions" required:"true" maxItems:"50" doc:"Such as write_metadata,start_run"`
	Dataset string   `query:"dataset" doc:"The dataset that they would be about"`
	Author  string   `query:"author" maxLength:"200" doc:"Who made or started what they would be about"`
}

// Permissions lists the actions that would be allowed, so that a client can offer only those. Nothing is attempted, so
// the audit trail shows one read and no denials.
func (s *Service) Permissions(
	ctx context.Context,
	who policy.Principal,
	q PermissionQuestion,
) (contract.Page[string], error) {
	page := contract.Page[string]{Items: []string{}}
	if err := s.Guard.Permit(ctx, who, readMetadata, ""); err != nil {
		return page, err
	}
	input := policy.Input{Principal: who}
	if q.Dataset != "" {
		d, _, err := s.resolve(ctx, contract.Ref{Name: q.Dataset})
		if err != nil {
			return page, err
		}
		if input, err = s.inputWithOwners(ctx, who, "", d.Name); err != nil {
			return page, err
		}
	}
	input.Author = q.Author
	for _, action := range q.Actions {
		input.Action = action
		entry, err := s.Guard.Judge(ctx, input)
		if err != nil {
			return page, err
		}
		if entry.Allowed {
			page.Items = append(page.Items, action)
		}
	}
	return page, nil
}
