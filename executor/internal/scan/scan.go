// Package scan catalogs the systems outside the lake, and finds where their personal data goes.
//
// A scan has three parts:
//
//  1. Each database and each dbt project is read into sightings: what it says about each of its datasets. The catalog
//     keeps those, so a system that is not read this time still counts with what it said last.
//  2. The survey puts all sightings together with the definition and the stewards' labels. It lets classes flow along
//     the lineage, and asks the gate about each dataset.
//  3. Whatever has changed is stored, unless the scan is a dry run.
//
// Nothing here changes a label in the lake, or a decision of the gate on a step or a query.
package scan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// Scanner scans under one version of a project's rules.
type Scanner struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
}

// Scan reads one system or all, and reports what the policy objects to. A system that cannot be read has an error in
// the report. The scan fails only if none can.
func (s *Scanner) Scan(
	ctx context.Context, who policy.Principal, request contract.ScanRequest,
) (report contract.ScanReport, err error) {
	input := policy.Input{Action: "scan", Principal: who, Object: request.System}
	if request.DryRun {
		input.Operation = "preview"
	}
	err = s.Guard.Attempt(ctx, input, func() (err error) {
		report, err = s.scan(ctx, who, request)
		return err
	})
	return report, err
}

func (s *Scanner) scan(
	ctx context.Context, who policy.Principal, request contract.ScanRequest,
) (report contract.ScanReport, err error) {
	systems, err := s.choose(request.System)
	if err != nil {
		return report, err
	}
	readings, err := s.read(ctx, systems)
	if err != nil {
		return report, err
	}
	if !request.DryRun {
		if err := s.linkEndpoints(ctx, readings); err != nil {
			return report, err
		}
	}
	err = s.withState(ctx, func(known *state) error {
		known.takeIn(readings, s.Definition)
		found, err := s.survey(ctx, who, known)
		if err != nil {
			return err
		}
		report = found.report(readings)
		if request.DryRun {
			return nil
		}
		return found.store(ctx, report)
	})
	if err != nil {
		return report, err
	}
	report.DryRun = request.DryRun
	if request.System != "" {
		report = only(report, request.System)
	}
	return report, allFailed(readings)
}

// withState calls do with the stored state, and again if another writer gets in its way.
func (s *Scanner) withState(ctx context.Context, do func(*state) error) error {
	isConflict := func(err error) bool { return errors.Is(err, catalog.ErrConflict) }
	return lake.RetryIf(lake.MaxAttempts, isConflict, func() error {
		known, err := loadState(ctx, s.Lake.Catalog)
		if err != nil {
			return err
		}
		return do(known)
	})
}

func (s *Scanner) choose(name string) ([]*definition.System, error) {
	systems := s.Definition.Systems
	if len(systems) == 0 {
		return nil, fault.Invalidf("the project declares no system; add one to sluice.yaml, as in " +
			"`systems: {shop: {database: {url_env: SHOP_URL}}}`")
	}
	if name == "" {
		return systems, nil
	}
	names := systemNames(s.Definition)
	if i := slices.Index(names, name); i >= 0 {
		return systems[i : i+1], nil
	}
	hint := cmp.Or(suggest.Hint(name, names), "; declare it under systems")
	return nil, fault.New(fault.NotFound, "there is no system %q%s", name, hint)
}

func systemNames(declared *definition.Project) (names []string) {
	for _, system := range declared.Systems {
		names = append(names, system.Name)
	}
	return names
}

// LatestScan reports what the scans so far have found, in one system or for "" in all.
func (s *Scanner) LatestScan(
	ctx context.Context, who policy.Principal, system string,
) (report contract.ScanReport, err error) {
	if err := s.Guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return report, err
	}
	if _, err := s.choose(system); err != nil && system != "" {
		return report, err
	}
	report, _, err = catalog.Read[contract.ScanReport](ctx, s.Lake.Catalog, reportKey)
	report.Systems = declaredSystems(s.Definition, report.Systems)
	report.Findings = append([]contract.ScanFinding{}, report.Findings...)
	if system != "" {
		return only(report, system), err
	}
	return only(report, systemNames(s.Definition)...), err
}

// Namespaces lists those of the datasets that have been scanned.
func (s *Scanner) Namespaces(ctx context.Context) ([]string, error) {
	stored, _, err := catalog.Read[namespaceList](ctx, s.Lake.Catalog, namespacesKey)
	return stored.Namespaces, err
}
