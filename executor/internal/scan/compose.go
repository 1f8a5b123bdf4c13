package scan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// unknownColumns names the column that stands for all columns of a model that nothing is known of. Without it, classes
// would have nowhere to flow.
const unknownColumns = "*"

// composeAll fills in the survey's datasets, but for their classes.
func (v *survey) composeAll() {
	for id, stored := range v.known.datasets {
		stored.Columns = slices.Clone(stored.Columns)
		if stored.Scanned != nil && stored.Scanned.Gone.IsZero() {
			stored.Scanned = new(*stored.Scanned)
			stored.Scanned.Gone = v.time // unless it is sighted, and replaced below
		}
		v.datasets[id] = &stored
	}
	for id, r := range v.known.records {
		if catalog.IsExternalID(id) && len(r.Sightings) > 0 {
			v.datasets[id] = v.compose(id, r.inOrder())
		}
	}
	v.ids = slices.Sorted(maps.Keys(v.datasets))
}

func isGone(d *catalog.Dataset) bool { return d.Scanned != nil && !d.Scanned.Gone.IsZero() }

// compose returns the dataset that some sightings describe together.
func (v *survey) compose(id string, sightings []*sighting) *catalog.Dataset {
	stored := v.known.datasets[id]
	d := &catalog.Dataset{Kind: catalog.External, Area: catalog.Protected, Updated: stored.Updated}
	d.Name = id
	d.Scanned = &catalog.Scanned{}
	for _, s := range sightings {
		d.Documentation = cmp.Or(d.Documentation, s.Documentation)
		addFacts(d.Scanned, s)
	}
	for _, system := range v.systemsOf(id) {
		d.Scanned.Systems = append(d.Scanned.Systems, system.Name)
		d.Zone = cmp.Or(d.Zone, system.zoneOf(sightings[0].Name, nameOf(id)))
		// If two systems disagree, the dataset is open, so that no exposure goes unseen.
		if system.isOpen(sightings[0].Name, nameOf(id)) {
			d.Area = catalog.Open
		}
	}
	d.Columns = []catalog.Column{}
	for _, name := range v.columnNames(id, sightings) {
		c := catalog.Column{Name: name}
		for _, s := range sightings {
			if sighted := s.column(name); sighted != nil {
				c.Type = cmp.Or(c.Type, sighted.Type)
				c.Documentation = cmp.Or(c.Documentation, sighted.Documentation)
			}
		}
		d.Columns = append(d.Columns, c)
	}
	v.keepGoneColumns(d, stored)
	return d
}

func addFacts(to *catalog.Scanned, s *sighting) {
	to.Types = sortedSet(append(to.Types, s.Type))
	to.Owners = sortedSet(slices.Concat(to.Owners, s.Owners))
	if to.PrimaryKey == nil {
		to.PrimaryKey = s.PrimaryKey
	}
	if to.ForeignKeys == nil {
		to.ForeignKeys = s.ForeignKeys
	}
	if s.Lineage != nil {
		to.Coarse = cmp.Or(to.Coarse, s.Lineage.Coarse)
	}
}

// columnNames lists the columns that any sighting shows to exist. If none does, it lists those that people have named.
func (v *survey) columnNames(id string, sightings []*sighting) (names []string) {
	var named []string
	for _, s := range sightings {
		if slices.ContainsFunc(s.Columns, func(c sightedColumn) bool { return !c.OnlyDocumented }) {
			names = withMore(names, s.columnNames())
		} else {
			named = withMore(named, s.columnNames())
		}
	}
	if names != nil {
		return names
	}
	for _, system := range v.systemsOf(id) {
		named = withMore(named, system.declaredColumns(sightings[0].Name))
	}
	if slices.ContainsFunc(sightings, (*sighting).isDerived) {
		named = append(named, unknownColumns)
	}
	return named
}

// keepGoneColumns adds the columns that a dataset had, so that what people have said about them stays in view.
func (v *survey) keepGoneColumns(d *catalog.Dataset, stored catalog.Dataset) {
	current := d.ColumnNames()
	for _, c := range stored.Columns {
		if c.Name != unknownColumns && !hasName(current, c.Name) {
			c.Gone = cmp.Or(c.Gone, v.time)
			d.Columns = append(d.Columns, c)
		}
	}
}
