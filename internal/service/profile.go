package service

import (
	"context"
	"errors"
	"slices"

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
	ranges, err := s.visibleRanges(ctx, who, d)
	if err != nil {
		return Profile{}, err
	}
	profile := Profile{Version: d.Version, Rows: d.Rows, Columns: []ColumnProfile{}}
	for _, c := range d.Columns {
		counts, counted := d.Counts[c.Name]
		if !counted {
			continue
		}
		found := ColumnProfile{Name: c.Name, Counts: counts}
		if ends, ok := ranges[c.Name]; ok {
			found.Min = &ends[0]
			found.Max = &ends[1]
		}
		profile.Columns = append(profile.Columns, found)
	}
	return profile, nil
}

// visibleRanges returns the least and greatest values that the policy lets a principal see. A violation hides the range
// of its column or, if it names none, all ranges. It is not recorded, since the profile is still shown.
func (s *Service) visibleRanges(
	ctx context.Context,
	who policy.Principal,
	d catalog.Dataset,
) (map[string][2]string, error) {
	decision, err := s.Guard.Judge(ctx, policy.Input{
		Action:    readMetadata,
		Principal: who,
		Object:    d.Name,
		Profile:   &policy.Profile{Area: d.Area, Columns: d.Columns},
	})
	hidesAll := slices.ContainsFunc(decision.Violations, func(v catalog.Violation) bool { return v.Column == "" })
	if err != nil || hidesAll {
		return nil, err
	}
	err = s.Guard.Commit(ctx, s.queryInput(ctx, who, d), catalog.Change{})
	if _, denied := errors.AsType[*policy.DeniedError](err); denied {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	ranges, err := s.Tables.Ranges(ctx, d)
	for _, v := range decision.Violations {
		delete(ranges, v.Column)
	}
	return ranges, err
}

// queryInput returns the gate's input for a query of one table.
func (s *Service) queryInput(ctx context.Context, who policy.Principal, d catalog.Dataset) policy.Input {
	table := s.Guard.Input(d)
	table.Limited = s.Tables.IsLimited(ctx, d)
	return policy.Input{Action: "query", Principal: who, Object: d.Name, Inputs: []policy.Table{table}}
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
