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

// Permissions lets a client offer only what would be allowed. Nothing is attempted, so the trail shows one read and no denials.
func (s *Service) Permissions(
	ctx context.Context,
	who policy.Principal,
	q PermissionQuestion,
) (contract.Page[string], error) {
	page, input := contract.Page[string]{Items: []string{}}, policy.Input{Principal: who}
	err := s.Guard.Permit(ctx, who, readMetadata, "")
	if err == nil && q.Dataset != "" {
		d, _, missing := s.resolve(ctx, contract.Ref{Name: q.Dataset})
		if missing != nil {
			return page, missing
		}
		input, err = s.owned(ctx, who, "", d.Name)
	}
	if err != nil {
		return page, err
	}
	for _, action := range q.Actions {
		input.Action, input.Author = action, q.Author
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
