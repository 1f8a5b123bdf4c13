package lineage

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/byname"
)

// Merge returns the labels of a table that holds the rows of both relations, as after an append.
// It has the columns of next.
func Merge(previous, next catalog.Relation) catalog.Relation {
	merged := catalog.Relation{
		Name:       next.Name,
		Influences: distinctInfluences(slices.Concat(previous.Influences, next.Influences)),
	}
	var persons [][]int
	sameSource := true
	previousColumns := byname.Index(previous)
	for _, column := range next.Columns {
		old, existed := previousColumns.Column(column.Name)
		persons = append(persons, []int{old.Person, column.Person})
		if existed {
			sameSource = sameSource && old.Origin == column.Origin && strings.HasPrefix(old.Origin, "source.")
			column = mergeColumn(old, column, previous.Name, next.Name)
		}
		merged.Columns = append(merged.Columns, column)
	}
	// A source's current declarations hold for its earlier rows too, if those were copied in the same way.
	oneSource := sameSource && !slices.ContainsFunc(next.Columns, func(c catalog.Column) bool {
		return !fromSameTable(c, next.Columns[0])
	})
	hadOtherPersons := slices.ContainsFunc(previous.Columns, func(c catalog.Column) bool {
		return c.Person > 1 || c.Person < 0
	})
	if oneSource && !hadOtherPersons {
		// A column that the source no longer has still holds values of the person whom each row is about.
		for i, c := range merged.Columns {
			if c.Person == 0 && (c.Restricted() || c.PersonKey() != "") {
				merged.Columns[i].Person = 1
			}
		}
		return merged
	}
	for i, number := range unionPersons(persons) {
		merged.Columns[i].Person = number
	}
	return merged
}

func fromSameTable(a, b catalog.Column) bool {
	first, second := strings.SplitN(a.Origin, ".", 3), strings.SplitN(b.Origin, ".", 3)
	return len(first) == 3 && len(second) == 3 && first[1] == second[1]
}

// mergeColumn returns the labels of a column that holds both old and new values. previous and next name their
// relations.
func mergeColumn(old, column catalog.Column, previous, next string) catalog.Column {
	found := pathsOf(next, column)
	found.addAll(pathsOf(previous, old))
	column.Classes = found.classes()
	column.Paths = found
	column.TellingNulls = column.TellingNulls || old.TellingNulls
	column.Mentioned = column.Mentioned || old.Mentioned
	column.Domains = distinct(slices.Concat(old.Domains, column.Domains))
	column.Waivers = withWaivers(column.Waivers, old.Waivers)
	id := catalog.ColumnID(next, column.Name)
	sameOrigin := old.Origin == column.Origin && old.Origin != id
	declaredSince := sameOrigin && (old.PersonKey()+old.Refers == "" || strings.HasPrefix(old.Origin, "source."))
	if !declaredSince && (old.PersonKey() != column.PersonKey() || old.Refers != column.Refers) {
		column.Subject, column.Key, column.Refers = "", "", ""
	}
	if old.Origin != column.Origin {
		column.Origin = id
	}
	return column
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// withWaivers adds the waivers that are not known yet. A waiver with the same rule and reason counts as known, even if
// it has been renewed.
func withWaivers(known, more []catalog.Waiver) []catalog.Waiver {
	for _, w := range more {
		same := func(k catalog.Waiver) bool { return k.Rule == w.Rule && k.Reason == w.Reason }
		if !slices.ContainsFunc(known, same) {
			known = append(slices.Clip(known), w)
		}
	}
	return known
}

// Tighten returns stored with the classes and influences of fresh added. It never removes any.
func Tighten(stored, fresh catalog.Relation) catalog.Relation {
	stored.Columns = slices.Clone(stored.Columns)
	freshColumns := byname.Index(fresh)
	for i, column := range stored.Columns {
		now, _ := freshColumns.Column(column.Name)
		found := pathsOf(fresh.Name, now)
		maps.Copy(found, pathsOf(stored.Name, column))
		if classes := found.classes(); !slices.Equal(classes, column.Classes) {
			stored.Columns[i].Classes = classes
			stored.Columns[i].Paths = found
		}
	}
	all := distinctInfluences(slices.Concat(stored.Influences, fresh.Influences))
	if len(all) > len(stored.Influences) {
		stored.Influences = all
	}
	return stored
}
