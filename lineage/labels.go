package lineage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/byname"
)

// Label returns the result of the analysed query as a relation called name, with the labels that
// follow from those of its inputs. The columns give the result's names and types.
func (a Analysis) Label(name string, columns []catalog.Column, inputs map[string]catalog.Relation) catalog.Relation {
	result := catalog.Relation{Name: name}
	indexed := make(map[string]byname.Relation, len(inputs))
	for table, input := range inputs {
		indexed[table] = byname.Index(input)
	}
	for i, out := range a.Outputs {
		result.Columns = append(result.Columns, out.label(name, columns[i], indexed))
	}
	for _, input := range a.Inputs {
		result.Influences = append(result.Influences, inputs[input].Influences...)
	}
	for _, u := range a.Uses {
		result.Influences = append(result.Influences, u.influences(indexed[u.Table])...)
	}
	for i := range result.Influences {
		result.Influences[i].Path = extendPath(result.Influences[i].Path, name)
	}
	result.Influences = distinctInfluences(result.Influences)
	return result
}

// paths maps each class of a column to the shortest chain of columns by which the class arrived.
type paths map[catalog.Class][]string

// pathsOf returns the path of each of a column's classes. A class that is declared on the column itself starts a new
// path.
func pathsOf(table string, column catalog.Column) paths {
	found := paths{}
	for _, class := range column.Classes {
		if path, ok := column.Paths[class]; ok {
			found[class] = path
		} else if class != catalog.Public {
			found[class] = []string{catalog.ColumnID(table, column.Name)}
		}
	}
	return found
}

func (p paths) add(class catalog.Class, path []string) {
	if known, ok := p[class]; !ok || len(path) < len(known) {
		p[class] = path
	}
}

func (p paths) addAll(other paths) {
	for class, path := range other {
		p.add(class, path)
	}
}

func (p paths) classes() []catalog.Class {
	if len(p) == 0 {
		return []catalog.Class{catalog.Public}
	}
	return slices.Sorted(maps.Keys(p))
}

// maxPath limits a path's length, so that labels do not grow with a long pipeline. The catalog's graph has every hop.
const maxPath = 16

// extendPath appends an id to a path. If the path already has that id, the loop is cut out. A path that is too long
// loses
// its middle.
func extendPath(path []string, id string) []string {
	if i := slices.Index(path, id); i >= 0 {
		path = path[:i]
	}
	if len(path) >= maxPath {
		path = slices.Concat(path[:maxPath/2], []string{"..."}, path[len(path)-maxPath/2+2:])
	}
	return append(slices.Clip(path), id)
}

// label returns a result column with the labels that follow from its inputs.
func (o Output) label(table string, column catalog.Column, inputs map[string]byname.Relation) catalog.Column {
	id := catalog.ColumnID(table, column.Name)
	found := paths{}
	// The order matters: a class is explained by a direct flow if there is one.
	for _, source := range []struct {
		refs       []Ref
		allClasses bool
	}{{o.Direct, true}, {o.Shared, true}, {o.Keys, false}} {
		more := paths{}
		for _, ref := range source.refs {
			more.addAll(ref.paths(inputs[ref.Table]))
		}
		for class, path := range more {
			passedOn := source.allClasses || class == catalog.Quasi || class == catalog.Sensitive
			if _, known := found[class]; !known && passedOn {
				found[class] = extendPath(path, id)
			}
		}
	}
	labelled := catalog.Column{
		Name:         column.Name,
		Type:         column.Type,
		Classes:      found.classes(),
		Paths:        found,
		Origin:       id,
		TellingNulls: o.TellingNulls,
		Person:       o.Person,
		Mentioned:    o.Mentioned,
	}
	for _, ref := range o.Direct {
		from, _ := inputs[ref.Table].Column(ref.Column)
		labelled.TellingNulls = labelled.TellingNulls || from.TellingNulls
		labelled.Waivers = withWaivers(labelled.Waivers, from.Waivers)
	}
	for i, ref := range o.Copies {
		from, _ := inputs[ref.Table].Column(ref.Column)
		if i == 0 {
			labelled.Subject = from.Subject
			labelled.Key = from.Key
			labelled.Refers = from.Refers
			labelled.Origin = from.Origin
		}
		// A mix of different keys is no key. If it mixed a key with its pseudonym, one person would count as two.
		if from.PersonKey() != labelled.PersonKey() || from.Refers != labelled.Refers ||
			i > 0 && !slices.Equal(from.Domains, labelled.Domains) {
			labelled.Subject, labelled.Key, labelled.Refers = "", "", ""
		}
		labelled.Domains = distinct(slices.Concat(labelled.Domains, from.Domains))
		if from.Origin != labelled.Origin {
			labelled.Origin = id
		}
	}
	if o.Hashed {
		labelled.Domains = distinct(append(labelled.Domains, HashDomain))
	}
	// Once a referenced thing, such as a product, has been joined to a person, its rows carry that person's data. The
	// column then no longer serves as a reference by which other persons can look the thing up.
	if o.Keyed && labelled.Referenced() {
		labelled.Refers = ""
	}
	return labelled
}

// paths returns the classes of the referenced column or aspect, each with its path.
func (r Ref) paths(input byname.Relation) paths {
	found := paths{}
	switch r.Aspect {
	case "":
		column, _ := input.Column(r.Column)
		return pathsOf(input.Name, column)
	case aspectPosition:
		// Someone who knows the source can tell whose row it is by its position.
		if input.Restricted() {
			found.add(catalog.Identifier, []string{"row order of " + input.Name})
		}
	default:
		for _, influence := range input.Influences {
			if r.covers(influence) {
				found.add(influence.Class, influence.Path)
			}
		}
	}
	return found
}

// covers reports whether an influence on a table is part of this aspect of it.
func (r Ref) covers(influence catalog.Influence) bool {
	if r.Aspect == aspectOrder {
		return influence.Kind == useSort
	}
	return r.Aspect == aspectChoice && (influence.Kind == useFilter || influence.Kind == useJoin)
}

// influences returns what a use of a column, or of an input's order, reveals about restricted data.
func (u Use) influences(input byname.Relation) []catalog.Influence {
	var found []catalog.Influence
	if u.Aspect == aspectOrder {
		for _, influence := range input.Influences {
			if u.covers(influence) {
				influence.Kind = u.Kind
				found = append(found, influence)
			}
		}
	}
	if u.Aspect != "" {
		return found
	}
	column, _ := input.Column(u.Column)
	kind := u.Kind
	if column.TellingNulls && kind == useNullCheck {
		kind = useFilter
	}
	for class, path := range pathsOf(input.Name, column) {
		if class.Restricted() || class == catalog.Pseudonym && kind == useJoin {
			found = append(found, catalog.Influence{
				Column: catalog.ColumnID(input.Name, column.Name),
				Origin: column.Origin,
				Class:  class,
				Kind:   kind,
				Path:   path,
			})
		}
	}
	return found
}

// distinctInfluences keeps one influence for each origin, class and kind: the one with the shortest path.
func distinctInfluences(influences []catalog.Influence) []catalog.Influence {
	same := func(a, b catalog.Influence) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Kind, b.Kind))
	}
	slices.SortFunc(influences, func(a, b catalog.Influence) int {
		return cmp.Or(
			same(a, b),
			cmp.Compare(len(a.Path), len(b.Path)),
			slices.Compare(a.Path, b.Path),
			cmp.Compare(a.Column, b.Column),
		)
	})
	return slices.CompactFunc(influences, func(a, b catalog.Influence) bool { return same(a, b) == 0 })
}
