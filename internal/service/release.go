package service

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// ReleaseReport is the report on a table's current version.
type ReleaseReport struct {
	Table     string `json:"table"`
	Version   int64  `json:"version"`
	TableRows int64  `json:"table_rows" doc:"Differs from rows if the table has changed in a way that was not measured"`
	Closed    bool   `json:"closed,omitempty" doc:"The table no longer meets the policy"`
	catalog.Release
}

// Release returns the report on an anonymized table.
func (s *Service) Release(ctx context.Context, who policy.Principal, r Ref) (ReleaseReport, error) {
	d, _, err := s.open(ctx, who, r)
	if err != nil {
		return ReleaseReport{}, err
	}
	if d.Release == nil {
		return ReleaseReport{}, fault.New(
			fault.NotFound,
			"%s has no release report; only a step with an `anonymize` block and an open target writes one",
			d.Name,
		)
	}
	return ReleaseReport{
		Table:     d.Name,
		Version:   d.Version,
		TableRows: d.Rows,
		Closed:    len(d.Closed) > 0,
		Release:   *d.Release,
	}, nil
}
