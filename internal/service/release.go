package service

import (
	"context"

	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Release returns the report on an anonymized table.
func (s *Service) Release(ctx context.Context, who policy.Principal, r contract.Ref) (contract.ReleaseReport, error) {
	d, _, err := s.resolveReadable(ctx, who, r)
	if err != nil {
		return contract.ReleaseReport{}, err
	}
	if d.Release == nil {
		return contract.ReleaseReport{}, fault.New(fault.NotFound,
			"%s has no release report; only a step with an `anonymize` block and an open target writes one", d.Name)
	}
	return contract.ReleaseReport{
		Table:     d.Name,
		Version:   d.Version,
		TableRows: d.Rows,
		Closed:    len(d.Closed) > 0,
		Release:   *d.Release,
	}, nil
}
