package scan

import (
	"slices"

	"github.com/sluice-data/sluice/executor/internal/connector/database"
)

// formerModel is the type of a table that dbt has built, and no longer knows.
const formerModel = "former dbt model"

// reconcile squares what dbt says with what the database has. dbt drops neither the table of a model that is deleted,
// nor a column that a model no longer gives before it is next built. Until the database has lost those, they keep the
// lineage by which their values came.
func (d *dbtReader) reconcile(sightings map[string]*sighting) {
	for id, r := range d.known.records {
		origins := r.origins()
		if len(origins) == 0 || !origins[0].isDatabase() {
			continue
		}
		built, earlier, now := r.Sightings[origins[0]], r.Sightings[d.origin], sightings[id]
		if now != nil && now.Lineage == nil && d.current[origins[0]] {
			doubtMissingColumns(now, built)
		}
		isExcluded := matchesAny(d.system.Exclude, built.Name, nameOf(id))
		if earlier == nil || earlier.Lineage == nil || built.Type != string(database.Table) || isExcluded {
			continue
		}
		if now == nil {
			now = &sighting{Name: earlier.Name, Type: formerModel}
			sightings[id] = now
		}
		keepBuiltColumns(now, earlier, built)
	}
}

// doubtMissingColumns takes the database's word over that of catalog.json, which may be old.
func doubtMissingColumns(s, built *sighting) {
	for i, c := range s.Columns {
		s.Columns[i].OnlyDocumented = c.OnlyDocumented || built.column(c.Name) == nil
	}
}

// keepBuiltColumns adds the columns of an earlier sighting that the table still has and the model no longer gives,
// with their flows.
func keepBuiltColumns(now, earlier, built *sighting) {
	kept := jobLineage{Job: earlier.Lineage.Job}
	if now.Lineage != nil {
		kept = *now.Lineage
	}
	given := kept.Flows
	isLeft := func(column string) bool {
		hasFlow := slices.ContainsFunc(given, func(f flow) bool { return f.Into == column })
		isReplaced := now.Lineage != nil && now.column(column) != nil && (hasFlow || !now.Accumulates)
		return built.column(column) != nil && !isReplaced
	}
	for _, f := range earlier.Lineage.Flows {
		if isLeft(f.Into) {
			kept.Flows = append(slices.Clip(kept.Flows), f)
			kept.Inputs = sortedSet(append(slices.Clip(kept.Inputs), f.Table))
		}
	}
	for _, c := range earlier.Columns {
		if now.column(c.Name) == nil && built.column(c.Name) != nil {
			c.OnlyDocumented = true
			now.Columns = append(now.Columns, c)
		}
	}
	now.Lineage = &kept
}
