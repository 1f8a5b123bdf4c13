package service

import (
	"context"
	"errors"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Profile holds the statistics that were gathered when a table's current version was written.
type Profile struct {
	Version int64           `json:"version"`
	Rows    int64           `json:"rows"`
	Columns []ColumnProfile `json:"columns"`
}

// ColumnProfile is one column's part of a profile.
type ColumnProfile struct {
	Name string `json:"name"`
	catalog.Counts
	Min *string `json:"min,omitempty" doc:"Only for an unrestricted column of an open table that the caller may query"`
	Max *string `json:"max,omitempty"`
}

// Profile returns a table's profile. A column's minimum and maximum are data, so they are included only if the
// principal may query the table.
func (s *Service) Profile(ctx context.Context, who policy.Principal, r contract.Ref) (Profile, error) {
	d, _, err := s.resolveReadable(ctx, who, r)
	if err != nil {
		return Profile{}, err
	}
	var ranges map[string][2]string
	if d.Area == catalog.Open {
		if err = s.Guard.Commit(ctx, s.queryInput(who, d), catalog.Change{}); err == nil {
			ranges, err = s.Tables.Ranges(ctx, d)
		}
		if _, denied := errors.AsType[*policy.DeniedError](err); err != nil && !denied {
			return Profile{}, err
		}
	}
	profile := Profile{Version: d.Version, Rows: d.Rows, Columns: []ColumnProfile{}}
	for _, c := range d.Columns {
		counts, counted := d.Counts[c.Name]
		found := ColumnProfile{Name: c.Name, Counts: counts}
		if ends, ok := ranges[c.Name]; ok && !c.Restricted() && !c.Has(catalog.Pseudonym) {
			found.Min, found.Max = &ends[0], &ends[1]
		}
		if counted {
			profile.Columns = append(profile.Columns, found)
		}
	}
	return profile, nil
}

// queryInput returns the gate's input for a query of one table.
func (s *Service) queryInput(who policy.Principal, d catalog.Dataset) policy.Input {
	return policy.Input{Action: "query", Principal: who, Object: d.Name, Inputs: []policy.Table{s.Guard.Input(d)}}
}

// Files lists the data files of a table's current version.
func (s *Service) Files(
	ctx context.Context,
	who policy.Principal,
	r contract.Ref,
) (page contract.Page[contract.File], err error) {
	d, _, err := s.resolveReadable(ctx, who, r)
	if err != nil {
		return page, err
	}
	page.Items, err = s.files(ctx, d)
	return page, err
}

func (s *Service) files(ctx context.Context, d catalog.Dataset) ([]contract.File, error) {
	if d.Kind != catalog.Table {
		return nil, fault.New(fault.NotFound, "%s is no table of the lake, so it has no data files", d.Name)
	}
	return s.Tables.Files(ctx, d)
}
