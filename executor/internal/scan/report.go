package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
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
		if at := slices.IndexFunc(
			known,
			func(s contract.ScannedSystem) bool { return s.Name == system.Name },
		); at >= 0 {
			systems[i] = known[at]
		}
	}
	return systems
}

func (v *survey) status(r *reading, earlier contract.ScannedSystem) contract.ScannedSystem {
	if r.err != nil {
		earlier.Error = r.err.Error()
		return earlier
	}
	name := r.system.Name
	status := contract.ScannedSystem{Name: name, Namespace: r.namespace, Time: r.time}
	status.Added = len(v.known.changes[name].added)
	status.Gone = pathNames(atMost(slices.Sorted(maps.Keys(v.known.changes[name].gone)), maxGone))
	notes := slices.Concat(v.rules[name].unmatched(), v.namespaceNote(r), r.notes)
	hasRestricted := false
	for _, id := range slices.Sorted(maps.Keys(v.known.datasetsOf(name))) {
		status.Datasets++
		hasRestricted = hasRestricted || v.datasets[id].Restricted()
		isDerived, coarse := v.lineageIn(name, id)
		if coarse != "" {
			status.Coarse++
			notes = append(notes, fmt.Sprintf("the lineage of %s is coarse: %s", nameOf(id), coarse))
		} else if isDerived {
			status.Exact++
		}
	}
	if !hasRestricted {
		notes = slices.Insert(notes, 0, "no column has a restricted class, so no exposure can be found; "+
			"declare the personal ones under `columns`")
	}
	status.Notes = notes
	if len(notes) > maxNotes {
		status.Notes = append(notes[:maxNotes], fmt.Sprintf("and %d more notes", len(notes)-maxNotes))
	}
	return status
}

// lineageIn reports whether a system makes a dataset from others, and why that lineage is coarse if it is.
func (v *survey) lineageIn(system, id string) (isDerived bool, coarse string) {
	for _, o := range []origin{databaseOrigin(system), dbtOrigin(system)} {
		if s := v.known.sighting(id, o); s != nil && s.Lineage != nil {
			isDerived = true
			coarse = cmp.Or(coarse, s.Lineage.Coarse)
		}
	}
	return isDerived, coarse
}

// namespaceNote points out a dbt project whose tables a database has under another namespace. Classes do not flow
// between the two, so a slip in the namespace would hide findings.
func (v *survey) namespaceNote(r *reading) []string {
	own := map[string]bool{}
	for id := range v.known.datasetsOf(r.system.Name) {
		if v.known.records[id].origins()[0].isDatabase() {
			return nil
		}
		own[nameOf(id)] = true
	}
	for _, id := range v.ids {
		namespace, name := catalog.SplitID(id)
		if own[name] && namespace != r.namespace && v.sightings(id) != nil {
			const note = "%s is also in %s; if that is the same server, make it this system's `namespace`"
			return []string{fmt.Sprintf(note, name, namespace)}
		}
	}
	return nil
}

// only returns the part of a report that concerns some systems.
func only(report contract.ScanReport, systems ...string) contract.ScanReport {
	isWanted := func(system string) bool { return slices.Contains(systems, system) }
	report.Systems = slices.DeleteFunc(report.Systems, func(s contract.ScannedSystem) bool { return !isWanted(s.Name) })
	report.Findings = slices.DeleteFunc(report.Findings, func(f contract.ScanFinding) bool {
		return len(f.Systems) > 0 && !slices.ContainsFunc(f.Systems, isWanted)
	})
	report.Suggestions = slices.DeleteFunc(
		report.Suggestions,
		func(s contract.Suggestion) bool { return !isWanted(s.System) },
	)
	return report
}
