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
	}
	for i, earlier := range report.Systems {
		at := slices.IndexFunc(readings, func(r *reading) bool { return r.system.Name == earlier.Name })
		if at >= 0 {
			report.Systems[i] = v.status(readings[at], earlier)
		}
	}
	earlier := map[string]bool{}
	for _, f := range v.known.report.Findings {
		earlier[identity(f)] = true
	}
	for i, f := range report.Findings {
		report.Findings[i].New = !earlier[identity(f)]
	}
	return report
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
	report.Findings = slices.DeleteFunc(report.Findings, func(f contract.ScanFinding) bool {
		return len(f.Systems) > 0 && !slices.ContainsFunc(f.Systems, isWanted)
	})
	report.Suggestions = slices.DeleteFunc(report.Suggestions, func(s contract.Suggestion) bool {
		return !isWanted(s.System)
	})
	return report
}
