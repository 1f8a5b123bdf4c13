package scan

import (
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
)

// The most that a report holds.
const (
	maxFindings    = 10_000
	maxSuggestions = 1000
	maxOrigins     = 100
	maxNotes       = 100
	maxGone        = 1000
)

// report returns the report on all systems. One that has not been read keeps its entry from the report before.
func (v *survey) report(readings []*reading) contract.ScanReport {
	report := contract.ScanReport{
		Systems:     declaredSystems(v.Definition, v.known.report.Systems),
		Findings:    append([]contract.ScanFinding{}, atMost(v.findings, maxFindings)...),
		Omitted:     max(len(v.findings)-maxFindings, 0),
		Suggestions: atMost(v.suggestions, maxSuggestions),
		Waived:      atMost(v.waived, maxFindings),
	}
	for i, earlier := range report.Systems {
		at := slices.IndexFunc(readings, func(r *reading) bool { return r.system.Name == earlier.Name })
		if at >= 0 {
			report.Systems[i] = v.status(readings[at], earlier)
		}
	}
	markNew(report, v.known.report)
	return report
}

// markNew marks a finding as new if the earlier report did not have it, had it waived, or lacked one of its origins.
//
// A waived finding is new only if it has gained an origin while its waiver has stayed the same. If the waiver was added
// or reworded, a steward has just looked at the finding.
func markNew(report, before contract.ScanReport) {
	earlier := map[string]contract.ScanFinding{}
	for _, f := range slices.Concat(before.Findings, before.Waived) {
		earlier[identity(f)] = f
	}
	for i, f := range report.Findings {
		known, isKnown := earlier[identity(f)]
		report.Findings[i].New = !isKnown || known.Waiver != "" || hasNewOrigin(f, known)
	}
	for i, f := range report.Waived {
		known, isKnown := earlier[identity(f)]
		report.Waived[i].New = isKnown && known.Waiver == f.Waiver && hasNewOrigin(f, known)
	}
}

func hasNewOrigin(f, before contract.ScanFinding) bool {
	isAdded := func(origin contract.ScanOrigin) bool { return !slices.Contains(before.Origins, origin) }
	return slices.ContainsFunc(f.Origins, isAdded)
}

func atMost[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

// identity is the same for two findings that are about the same thing, even if the data has come another way.
func identity(f contract.ScanFinding) string {
	about := f.Column
	if about == "" {
		about = f.Message
	}
	return fmt.Sprintf("%q", []string{f.Rule, f.Namespace, f.Dataset, about})
}

// declaredSystems returns an entry for each of the definition's systems: the known one, or else an empty one.
func declaredSystems(declared *definition.Project, known []contract.ScannedSystem) []contract.ScannedSystem {
	systems := make([]contract.ScannedSystem, len(declared.Systems))
	for i, system := range declared.Systems {
		systems[i].Name = system.Name
		at := slices.IndexFunc(known, func(s contract.ScannedSystem) bool { return s.Name == system.Name })
		if at >= 0 {
			systems[i] = known[at]
		}
	}
	return systems
}

// only returns the part of a report that concerns some systems.
func only(report contract.ScanReport, systems ...string) contract.ScanReport {
	isWanted := func(system string) bool { return slices.Contains(systems, system) }
	report.Systems = slices.DeleteFunc(report.Systems, func(s contract.ScannedSystem) bool { return !isWanted(s.Name) })
	isElsewhere := func(f contract.ScanFinding) bool {
		return len(f.Systems) > 0 && !slices.ContainsFunc(f.Systems, isWanted)
	}
	report.Findings = slices.DeleteFunc(report.Findings, isElsewhere)
	report.Waived = slices.DeleteFunc(report.Waived, isElsewhere)
	report.Suggestions = slices.DeleteFunc(report.Suggestions, func(s contract.Suggestion) bool {
		return !isWanted(s.System)
	})
	return report
}
