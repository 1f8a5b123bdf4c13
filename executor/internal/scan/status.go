package scan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// status returns the report's entry for a system that the scan has tried to read.
func (v *survey) status(r *reading, earlier contract.ScannedSystem) contract.ScannedSystem {
	if r.err != nil {
		earlier.Error = r.err.Error()
		return earlier
	}
	name := r.system.Name
	ids := slices.Sorted(maps.Keys(v.known.datasetsOf(name)))
	status := contract.ScannedSystem{
		Name:      name,
		Namespace: r.namespace,
		Time:      r.time,
		Datasets:  len(ids),
		Added:     len(v.known.changes[name].added),
		Gone:      pathNames(atMost(slices.Sorted(maps.Keys(v.known.changes[name].gone)), maxGone)),
	}
	gaps := slices.Concat(v.declarationGaps(name, ids), v.goneColumnGaps(name), v.namespaceGap(r), r.gaps)
	notes := v.rules[name].idleWaivers()
	for _, id := range ids {
		own := v.sightingsIn(name, id)
		gaps = append(gaps, v.datasetGaps(id, own)...)
		isCoarse := func(s *sighting) bool { return s.Lineage != nil && s.Lineage.Coarse != "" }
		if i := slices.IndexFunc(own, isCoarse); i >= 0 {
			status.Coarse++
			notes = append(notes, fmt.Sprintf("the lineage of %s is coarse: %s", nameOf(id), own[i].Lineage.Coarse))
		} else if slices.ContainsFunc(own, (*sighting).isDerived) {
			status.Exact++
		}
	}
	status.Gaps = shortened(gaps)
	status.Notes = shortened(notes)
	return status
}

func shortened(notes []string) []string {
	if len(notes) <= maxNotes {
		return notes
	}
	return append(notes[:maxNotes], fmt.Sprintf("and %d more", len(notes)-maxNotes))
}

// sightingsIn returns what one system has sighted of a dataset.
func (v *survey) sightingsIn(system, id string) (own []*sighting) {
	for _, o := range []origin{databaseOrigin(system), dbtOrigin(system)} {
		if s := v.known.sighting(id, o); s != nil {
			own = append(own, s)
		}
	}
	return own
}

// declarationGaps says what a system's declaration lacks, or has misspelt, so that exposures cannot be found.
func (v *survey) declarationGaps(system string, ids []string) []string {
	var tables, columns []string
	hasOpen, hasRestricted := false, false
	for _, id := range ids {
		d, table := v.datasets[id], v.sightings(id)[0].Name
		hasOpen = hasOpen || d.Area == catalog.Open
		hasRestricted = hasRestricted || d.Restricted()
		tables = append(tables, table)
		for _, c := range d.Columns {
			if c.Gone.IsZero() {
				columns = append(columns, dotted(table, c.Name))
			}
		}
	}
	gaps := v.rules[system].unmatched(tables, columns)
	saysNoneIsOpen := v.rules[system].Open != nil && len(v.rules[system].Open) == 0
	if !hasOpen && !saysNoneIsOpen {
		gaps = append(gaps, "no table counts as open, so none can expose anything; list those that are under `open`, "+
			"or write `open: []`")
	}
	if !hasRestricted {
		gaps = append(gaps, "no column has a restricted class; declare the personal ones under `columns`")
	}
	return gaps
}

// goneColumnGaps has a gap for each column that a steward has labelled and that has since gone from the system. It may
// only have been renamed, and then its values flow on without the label.
func (v *survey) goneColumnGaps(system string) (gaps []string) {
	for _, id := range slices.Sorted(maps.Keys(v.known.marks)) {
		dataset, name := catalog.SplitColumnID(id)
		d, mark := v.datasets[dataset], v.known.marks[id]
		if d == nil || d.Scanned == nil || !slices.Contains(d.Scanned.Systems, system) {
			continue
		}
		if c, _ := d.ExactColumn(name); isGone(d) || !c.Gone.IsZero() {
			const gap = "%s has gone, and %s had labelled it %s; if it was renamed, label the new name, " +
				"and in any case `sluice reclassify` the old one as none"
			gaps = append(gaps, fmt.Sprintf(gap, catalog.WithoutNamespace(id), mark.Author, mark.Class))
		}
	}
	return gaps
}

// datasetGaps says how a dataset may hold personal data that has no class.
func (v *survey) datasetGaps(id string, sightings []*sighting) (gaps []string) {
	var unscanned []string
	readsUnknown := false
	for _, s := range sightings {
		if s.IsPersonal && !v.datasets[id].Restricted() {
			gaps = append(gaps, "dbt marks "+nameOf(id)+" as personal, and none of its columns; give those a class")
		}
		if s.Lineage == nil {
			continue
		}
		readsUnknown = readsUnknown || s.Lineage.CallsUnknown || s.Lineage.Coarse != "" && len(s.Lineage.Inputs) == 0
		for _, input := range s.Lineage.Inputs {
			if v.datasets[input] == nil {
				unscanned = append(unscanned, nameOf(input))
			}
		}
	}
	if unscanned != nil {
		const gap = "%s reads %s, which is excluded or in no system, so no class comes from there"
		gaps = append(gaps, fmt.Sprintf(gap, nameOf(id), listSome(sortedSet(unscanned))))
	}
	if readsUnknown {
		gaps = append(gaps, nameOf(id)+" may read tables that its SQL does not show; declare its personal columns")
	}
	return gaps
}

// namespaceGap points out a dbt project whose tables a database has under another namespace. Classes do not flow
// between the two, so a slip in the namespace would hide findings.
func (v *survey) namespaceGap(r *reading) []string {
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
