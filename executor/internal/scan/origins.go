package scan

import (
	"slices"
)

// setOrigins gives each outside column that is an unchanged copy of another the earliest one, by which search finds it.
func (v *survey) setOrigins() {
	copied := v.copiedColumns()
	origins := map[string]string{}
	var originOf func(column string) string
	originOf = func(column string) string {
		if _, isKnown := origins[column]; !isKnown {
			origins[column] = column // also ends a cycle
			if from := copied[column]; len(from) == 1 {
				origins[column] = originOf(from[0])
			}
		}
		return origins[column]
	}
	for _, id := range v.ids {
		for i, column := range columnKeys(v.datasets[id]) {
			if origin := originOf(column.ID); origin != column.ID {
				v.datasets[id].Columns[i].Origin = origin
			}
		}
	}
}

// copiedColumns maps each column that only copies others to those.
func (v *survey) copiedColumns() map[string][]string {
	copied := map[string][]string{}
	for _, id := range v.ids {
		for _, s := range v.sightings(id) {
			if s.Lineage == nil {
				continue
			}
			for _, f := range s.Lineage.Flows {
				from, into, exist := v.endsOf(f, id)
				if exist && slices.Contains(s.Lineage.Copies, f.Into) {
					copied[into.ID] = sortedSet(append(copied[into.ID], from.ID))
				}
			}
		}
	}
	return copied
}
