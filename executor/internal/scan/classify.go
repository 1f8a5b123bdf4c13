package scan

import (
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/lake"
)

// classify gives each outside column its own classes, and those that flow into it. Nothing takes a class away: not
// `public`, and not a function such as a hash, whose effect Sluice has not measured.
func (v *survey) classify() {
	declaredPublic := map[string]bool{}
	sources := v.sourcesByDataset()
	for _, id := range v.ids {
		d := v.datasets[id]
		for _, c := range d.Columns {
			if isGone(d) || !c.Gone.IsZero() {
				v.declareLastClasses(id, c)
			} else {
				declaredPublic[catalog.ColumnID(id, c.Name)] = v.declareClasses(id, c.Name, sources[id])
			}
		}
	}
	v.declareLakeClasses()
	v.graph.spread()
	for _, id := range v.ids {
		d := v.datasets[id]
		for i, c := range d.Columns {
			isPublic, isCurrent := declaredPublic[catalog.ColumnID(id, c.Name)]
			if !isCurrent {
				continue
			}
			d.Columns[i] = v.labelled(id, c)
			if len(d.Columns[i].Classes) == 0 && isPublic {
				d.Columns[i].Classes = []catalog.Class{catalog.Public}
			}
		}
	}
}

// declareClasses gives a column the restricted classes that it has by itself. It reports whether it is declared public.
func (v *survey) declareClasses(dataset, column string, sources []string) (isPublic bool) {
	key := catalog.ColumnKey(dataset, column)
	sightings := v.sightings(dataset)
	declare := func(class catalog.Class, reason string) {
		isPublic = isPublic || class == catalog.Public
		if class.Restricted() {
			v.graph.declare(v.node(key), class, string(class)+", "+reason, holds(sightings, column, class))
		}
	}
	if mark, isMarked := v.known.marks[key.ID]; isMarked {
		declare(mark.Class, "as "+mark.Author+" has labelled it")
	}
	for _, system := range v.systemsOf(dataset) {
		for _, class := range system.classesOf(dotted(sightings[0].Name, column), dotted(nameOf(dataset), column)) {
			declare(class, "as the system "+system.Name+" declares")
		}
	}
	for _, name := range sources {
		for _, class := range v.classesInSource(name, column) {
			declare(class, "as in the source "+name)
		}
	}
	for _, s := range sightings {
		if c := s.column(column); c != nil {
			declare(c.Meta, "as dbt's meta says")
			if c.Detected {
				declare(catalog.Identifier, "as the detector has found in a sample")
			}
		}
	}
	return isPublic
}

// declareLastClasses lets a column that has gone keep its classes, for the tables that still have its values.
func (v *survey) declareLastClasses(dataset string, c catalog.Column) {
	for class, reason := range c.Reasons {
		v.graph.declare(catalog.ColumnID(dataset, c.Name), class, reason, "")
	}
}

// holds says what a column of some class seems to hold, or is "".
func holds(sightings []*sighting, column string, class catalog.Class) string {
	for _, s := range sightings {
		c := s.column(column)
		if c != nil && (c.Guess == class || c.Detected && class == catalog.Identifier) {
			return c.Holds
		}
	}
	return ""
}

// sourcesByDataset maps an outside dataset to the names of the definition's sources that load it.
func (v *survey) sourcesByDataset() map[string][]string {
	sources := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(v.Definition.Sources)) {
		ids := slices.Clone(v.known.endpoints[lake.SourceID(name)])
		for _, other := range v.otherNames[lake.SourceID(name)] {
			ids = append(ids, catalog.ExternalID(other.Namespace, other.Name))
		}
		for _, id := range sortedSet(ids) {
			sources[id] = append(sources[id], name)
		}
	}
	return sources
}

// classesInSource returns the classes that say something about a source's column. Unclassified does not: it is what
// each undeclared column of a protected source gets.
func (v *survey) classesInSource(source, column string) []catalog.Class {
	found := []catalog.Class{classes.Declared(v.Definition.Sources[source], column).Class}
	if loaded := v.inLake[lake.SourceID(source)]; loaded != nil {
		c, _ := loaded.Column(column)
		found = append(found, c.Classes...)
	}
	return slices.DeleteFunc(found, func(c catalog.Class) bool { return !c.Restricted() || c == catalog.Unclassified })
}

// declareLakeClasses lets the classes of the lake's columns flow to what sinks and outside jobs make of them.
func (v *survey) declareLakeClasses() {
	for id, d := range v.inLake {
		for _, c := range d.Columns {
			for _, class := range c.Classes {
				if class.Restricted() || class == catalog.Pseudonym {
					v.graph.declare(catalog.ColumnID(id, c.Name), class, string(class)+", as it is in the lake", "")
				}
			}
		}
	}
}

// labelled returns a column with the classes that the graph gives it.
func (v *survey) labelled(dataset string, c catalog.Column) catalog.Column {
	node := v.node(catalog.ColumnKey(dataset, c.Name))
	labels := v.graph.labels[node]
	c.Classes = append([]catalog.Class{}, slices.Sorted(maps.Keys(labels))...)
	c.Paths = map[catalog.Class][]string{}
	c.Reasons = map[catalog.Class]string{}
	c.Inferred = false
	for class, l := range labels {
		_, isOwn := v.graph.declared[node][class]
		c.Inferred = c.Inferred || !isOwn
		c.Paths[class] = pathNames(l.path)
		c.Reasons[class] = l.reason
	}
	return c
}

// pathNames returns the names of some columns or datasets as people write them, without namespaces.
func pathNames(ids []string) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = catalog.WithoutNamespace(id)
	}
	return names
}
