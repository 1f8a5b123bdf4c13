package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Labels is what follows from the labels of a report's inputs.
type Labels struct {
	// Facts describes the report to the gate.
	Facts policy.Report
	// Output is the target, provided that the gate allows the report.
	Output catalog.Relation
}

// Label carries the labels of the report's tables through its pieces. marks has the classes that stewards have given
// to columns of the target.
func (o Outline) Label(tables map[string]catalog.Relation, marks catalog.Relation) Labels {
	var labels Labels
	rowMarks, resultMarks := o.placeMarks(marks)
	// The gate judges each key and measure once, where it is aggregated, and so sees the cells without restrictions.
	judged, stored := maps.Clone(tables), maps.Clone(tables)
	for i, a := range o.Aggregates {
		rows := a.rows(o.Target, judged)
		rows.tighten(rowMarks[i])
		labels.Facts.Aggregates = append(labels.Facts.Aggregates, a.facts(rows))
		judged[a.Table] = a.cells(rows, liftAll)

		rows = a.rows(o.Target, stored)
		rows.tighten(rowMarks[i])
		stored[a.Table] = a.cells(rows, liftAllButIdentifiers)
	}
	result := lineage.Tighten(o.Result.Label(o.Target, o.Columns, judged), resultMarks)
	labels.Facts.Columns = result.Columns
	labels.Facts.Influences = result.Influences
	labels.Facts.Bypasses = o.bypasses()

	labels.Output = lineage.Tighten(o.Result.Label(o.Target, o.Columns, stored), resultMarks)
	labels.Output.Influences = nil
	for i, c := range labels.Output.Columns {
		// A cell's column is in no table, so nothing is a copy of it.
		if c.Origin == "" || strings.HasPrefix(c.Origin, o.Target+".") {
			labels.Output.Columns[i].Origin = catalog.ColumnID(o.Target, c.Name)
		}
	}
	return labels
}

// BlockFacts describes a report's anonymize block to the gate. Each aggregate has a subject of its own.
func BlockFacts(block *definition.Anonymize) *policy.Anonymize {
	smallGroups := "withhold"
	if block.Other {
		smallGroups = "other"
	}
	facts := &policy.Anonymize{
		IsReport:       true,
		SmallGroups:    smallGroups,
		K:              block.K,
		L:              block.L,
		MaxSuppression: block.MaxSuppression,
		MaxShare:       block.ShareLimit(),
		Columns:        map[string]string{},
	}
	if privacy := block.Privacy; privacy != nil {
		facts.Privacy = &policy.Privacy{Epsilon: privacy.Epsilon, Delta: privacy.Delta, MaxGroups: privacy.MaxGroups}
	}
	return facts
}

// placeMarks moves each steward's class down to the columns of the rows that its column is made of, by aggregate.
// There it counts like any other class. The class of a column that is made of none stays on the result.
func (o Outline) placeMarks(marks catalog.Relation) (onRows []map[string][]catalog.Class, onResult catalog.Relation) {
	onRows = make([]map[string][]catalog.Class, len(o.Aggregates))
	for i := range onRows {
		onRows[i] = map[string][]catalog.Class{}
	}
	onResult.Name = o.Target
	for i, column := range o.Columns {
		mark, isMarked := marks.Column(column.Name)
		if !isMarked {
			continue
		}
		isPlaced := false
		for _, ref := range o.Result.Outputs[i].Direct {
			at := o.aggregateWithTable(ref.Table)
			if at < 0 {
				isPlaced = false
				break
			}
			for _, name := range o.Aggregates[at].rowColumnsBehind(ref.Column) {
				onRows[at][name] = append(onRows[at][name], mark.Classes...)
				isPlaced = true
			}
		}
		if !isPlaced {
			onResult.Columns = append(onResult.Columns, mark)
		}
	}
	return onRows, onResult
}

// rowColumnsBehind returns the columns of the rows that a column of the cells is made of.
func (a AggregateOutline) rowColumnsBehind(cellColumn string) []string {
	for _, m := range a.Measures {
		if m.Column == cellColumn {
			return slices.Concat(m.Values, m.Conditions)
		}
	}
	if slices.Contains(a.RowColumns, cellColumn) {
		return []string{cellColumn}
	}
	return nil
}

// bypasses lists how each table with people's rows reaches the result past the cells.
func (o Outline) bypasses() []policy.Bypass {
	var all []policy.Bypass
	for _, table := range o.Bypassing {
		isOwn := func(ref lineage.Ref) bool { return ref.Table == table }
		var columns []string
		for i, output := range o.Result.Outputs {
			if slices.ContainsFunc(slices.Concat(output.Direct, output.Counted), isOwn) {
				columns = append(columns, o.Columns[i].Name)
			}
		}
		if len(columns) == 0 {
			columns = []string{""}
			for _, use := range o.Result.Uses {
				if isOwn(use.Ref) {
					columns[0] = cmp.Or(columns[0], use.Column)
				}
			}
		}
		for _, column := range columns {
			all = append(all, policy.Bypass{Table: lineage.Unversioned(table), Column: column})
		}
	}
	return all
}

// labelledRows are the rows beneath an aggregate. A key's column is called after the key.
type labelledRows struct {
	catalog.Relation
	of AggregateOutline
}

func (a AggregateOutline) rows(target string, tables map[string]catalog.Relation) labelledRows {
	names := map[string]string{split.SubjectColumn: "subject"}
	for _, key := range a.Keys {
		names[key.Column] = key.Name
	}
	columns := make([]catalog.Column, len(a.RowColumns))
	for i, name := range a.RowColumns {
		columns[i].Name = cmp.Or(names[name], name)
	}
	return labelledRows{Relation: a.Rows.Label(target, columns, tables), of: a}
}

// column returns a column by its name in SQL.
func (r labelledRows) column(name string) policy.CellColumn {
	i := slices.Index(r.of.RowColumns, name)
	return policy.CellColumn{Column: r.Columns[i], Rank: len(r.of.Rows.Outputs[i].Direct) == 0}
}

// readBy returns some columns under the name of a measure that reads them. Several measures may read the same.
func (r labelledRows) readBy(m MeasureOutline, names []string) []policy.CellColumn {
	columns := []policy.CellColumn{}
	for _, name := range names {
		column := r.column(name)
		column.Name = m.Name
		column.Paths = maps.Clone(column.Paths)
		for class, path := range column.Paths {
			column.Paths[class] = append(slices.Clip(path[:len(path)-1]), catalog.ColumnID(r.Name, m.Name))
		}
		columns = append(columns, column)
	}
	return columns
}

// tighten adds classes to some columns, by their names in SQL.
func (r labelledRows) tighten(marks map[string][]catalog.Class) {
	for name, classes := range marks {
		column := &r.Columns[slices.Index(r.of.RowColumns, name)]
		alone := catalog.Relation{Name: r.Name, Columns: []catalog.Column{*column}}
		marked := catalog.Relation{Name: r.Name, Columns: []catalog.Column{{Name: column.Name, Classes: classes}}}
		*column = lineage.Tighten(alone, marked).Columns[0]
	}
}

func (a AggregateOutline) facts(rows labelledRows) policy.CellAggregate {
	facts := policy.CellAggregate{
		Subject:    rows.column(split.SubjectColumn).Column,
		Keys:       []policy.CellColumn{},
		Measures:   []policy.CellMeasure{},
		Influences: rows.Influences,
		CanFold:    a.CanFold,
	}
	for _, key := range a.Keys {
		facts.Keys = append(facts.Keys, rows.column(key.Column))
	}
	for _, m := range a.Measures {
		facts.Measures = append(facts.Measures, policy.CellMeasure{
			Name:           m.Name,
			Function:       m.Function,
			Values:         rows.readBy(m, m.Values),
			Conditions:     rows.readBy(m, m.Conditions),
			Quantiles:      m.Quantiles,
			Sorted:         m.Sorted,
			OnlySorts:      m.OnlySorts,
			CountsSubjects: m.CountsSubjects,
		})
	}
	return facts
}

// needsGuard reports whether a measure must be NULL where it would tell of a few people. Everyone in a cell
// contributes alike to the number of its people.
func needsGuard(m policy.CellMeasure) bool {
	return !m.CountsSubjects && slices.ContainsFunc(slices.Concat(m.Values, m.Conditions), policy.CellColumn.Restricted)
}

// lifting says whether a column's restrictions are lifted when it is released in a cell.
type lifting func(catalog.Column) bool

func liftAll(catalog.Column) bool { return true }

// liftAllButIdentifiers leaves their classes to identifiers, which can pass only under a waiver.
func liftAllButIdentifiers(c catalog.Column) bool {
	return !c.Has(catalog.Identifier, catalog.Unclassified)
}

// cells returns the labels of the released cells, in the order of their table's columns.
func (a AggregateOutline) cells(rows labelledRows, lifts lifting) catalog.Relation {
	released := func(c catalog.Column) catalog.Column {
		if lifts(c) {
			return anonymized(c)
		}
		return c
	}
	cells := catalog.Relation{Name: a.Table}
	for _, key := range a.Keys {
		column := released(rows.column(key.Column).Column)
		column.Name = key.Column
		cells.Columns = append(cells.Columns, column)
	}
	for _, m := range a.Measures {
		var parts []catalog.Column
		for _, value := range rows.readBy(m, m.Values) {
			if !isCount(m.Function) {
				parts = append(parts, released(value.Column))
			}
		}
		for _, condition := range rows.readBy(m, m.Conditions) {
			parts = append(parts, anonymized(condition.Column))
		}
		cells.Columns = append(cells.Columns, combined(m.Column, parts))
	}
	cells.Columns = append(cells.Columns, combined(split.SetColumn, nil), combined(split.RemainderColumn, nil))
	return cells
}

// anonymized returns a column with the class anonymized in the place of its restricted ones.
func anonymized(c catalog.Column) catalog.Column {
	paths := map[catalog.Class][]string{}
	for _, class := range slices.Sorted(maps.Keys(c.Paths)) {
		if class.Restricted() {
			paths[catalog.Anonymized] = c.Paths[class]
		} else {
			paths[class] = c.Paths[class]
		}
	}
	return withPaths(c, paths)
}

// combined returns a column that is computed from some others, over the rows of many people.
func combined(name string, parts []catalog.Column) catalog.Column {
	column := catalog.Column{Name: name, TellingNulls: len(parts) > 0}
	paths := map[catalog.Class][]string{}
	for _, part := range parts {
		maps.Copy(paths, part.Paths)
		column.Waivers = append(column.Waivers, part.Waivers...)
		if part.Person != 0 {
			column.Person = catalog.Several
		}
	}
	return withPaths(column, paths)
}

// withPaths gives a column the classes that have a path. Without any, it is public.
func withPaths(c catalog.Column, paths map[catalog.Class][]string) catalog.Column {
	c.Paths = paths
	c.Classes = slices.Sorted(maps.Keys(paths))
	if len(paths) == 0 {
		c.Classes = []catalog.Class{catalog.Public}
	}
	return c
}
