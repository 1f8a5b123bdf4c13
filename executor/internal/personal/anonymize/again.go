package anonymize

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// Again returns a plan that checks a stored release again after rows were removed from it. The release must have its
// subjects' pseudonyms. The plan changes no value, and withholds the groups that no longer meet k, l and t.
func Again(table catalog.Relation, release catalog.Release) *Plan {
	p := &Plan{
		spec: &definition.Anonymize{
			K: release.RequiredK, L: release.RequiredL, T: release.RequiredT, MaxSuppression: 1,
		},
		result:  table,
		release: true,
	}
	for i, stored := range table.Columns {
		c := &column{Column: stored, index: i, workType: stored.Type}
		c.sql = c.name()
		c.Classes = nil
		if slices.Contains(release.GroupColumns, c.Name) {
			c.Classes = append(c.Classes, catalog.Quasi)
		}
		if _, sensitive := release.L[c.Name]; sensitive {
			c.Classes = append(c.Classes, catalog.Sensitive)
		}
		if len(c.Classes) == 0 && !slices.Contains(release.PublicColumns(), c.Name) {
			c.Classes = append(c.Classes, catalog.Identifier) // so that no risk is measured over it
		}
		p.columns = append(p.columns, c)
		if c.Name == release.Subject {
			p.subject = c
		}
	}
	p.kept = p.columns
	return p
}
