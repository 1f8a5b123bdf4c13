package report

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/split"
	"github.com/sluice-data/sluice/lineage"
)

// Outline is a report's lineage, piece by piece. It has no SQL, and so no literal. The catalog keeps it with the table,
// so that the report can be labelled and judged again when a label changes.
type Outline struct {
	Target     string             `json:"target"`
	Aggregates []AggregateOutline `json:"aggregates"`
	// Result is the lineage of the target's Columns, from the cells and from any other tables.
	Result  lineage.Analysis `json:"result"`
	Columns []catalog.Column `json:"columns"`
	// Bypassing has those of the other tables that have people's rows.
	Bypassing []string `json:"bypassing,omitempty"`
}

// AggregateOutline is one cell aggregate.
type AggregateOutline struct {
	// Table is the name of its cells in later pieces.
	Table string `json:"table"`
	// Rows is the lineage of the rows beneath it, and RowColumns has the names of their columns.
	Rows       lineage.Analysis `json:"rows"`
	RowColumns []string         `json:"row_columns"`
	Keys       []KeyOutline     `json:"keys"`
	Measures   []MeasureOutline `json:"measures"`
	CanFold    bool             `json:"can_fold,omitempty"`
}

// KeyOutline is what is kept of a split.Key.
type KeyOutline struct {
	Name   string `json:"name"`
	Column string `json:"column"`
}

// MeasureOutline is what is kept of a split.Measure.
type MeasureOutline struct {
	Name           string    `json:"name"`
	Column         string    `json:"column"`
	Function       string    `json:"function"`
	Values         []string  `json:"values,omitempty"`
	Conditions     []string  `json:"conditions,omitempty"`
	Quantiles      []float64 `json:"quantiles,omitempty"`
	Sorted         bool      `json:"sorted,omitempty"`
	OnlySorts      bool      `json:"only_sorts,omitempty"`
	CountsSubjects bool      `json:"counts_subjects,omitempty"`
}

func outlineOf(a split.Aggregate, rows lineage.Analysis, rowColumns []catalog.Column) AggregateOutline {
	outline := AggregateOutline{
		Table:      a.PlannedName(),
		Rows:       rows,
		RowColumns: catalog.Relation{Columns: rowColumns}.ColumnNames(),
		CanFold:    a.CanFold,
	}
	for _, key := range a.Keys {
		outline.Keys = append(outline.Keys, KeyOutline(key))
	}
	for _, m := range a.Measures {
		outline.Measures = append(outline.Measures, MeasureOutline{
			Name:           m.Name,
			Column:         m.Column,
			Function:       m.Function,
			Values:         m.Values,
			Conditions:     m.Conditions,
			Quantiles:      m.Quantiles,
			Sorted:         m.Sorted,
			OnlySorts:      m.OnlySorts,
			CountsSubjects: m.CountsSubjects(),
		})
	}
	return outline
}

// aggregateWithTable returns the index of the aggregate whose cells a table has, or -1.
func (o Outline) aggregateWithTable(table string) int {
	return slices.IndexFunc(o.Aggregates, func(a AggregateOutline) bool { return a.Table == table })
}

// Lineage returns the statement's own lineage together with what counting people adds to it: the subjects, and the
// tables in which they are looked up.
func (o Outline) Lineage(statement lineage.Analysis) lineage.Analysis {
	whole := statement
	whole.Inputs = slices.Clone(statement.Inputs)
	whole.Uses = slices.Clone(statement.Uses)
	for _, a := range o.Aggregates {
		uses := slices.Clone(a.Rows.Uses)
		for _, ref := range a.Rows.Outputs[slices.Index(a.RowColumns, split.SubjectColumn)].Direct {
			uses = append(uses, lineage.Use{Ref: ref, Kind: "count"})
		}
		for _, use := range uses {
			if o.aggregateWithTable(use.Table) < 0 && !slices.Contains(whole.Uses, use) {
				whole.Uses = append(whole.Uses, use)
			}
		}
		for _, table := range a.Rows.Inputs {
			if o.aggregateWithTable(table) < 0 && !slices.Contains(whole.Inputs, table) {
				whole.Inputs = append(whole.Inputs, table)
			}
		}
	}
	return whole
}

// Reads returns the lineage of all pieces together. It has every column that staging reads, also for a measure that the
// result then leaves out.
func (o Outline) Reads() lineage.Analysis {
	all := o.Result
	for _, a := range o.Aggregates {
		all.Inputs = slices.Concat(all.Inputs, a.Rows.Inputs)
		all.Outputs = slices.Concat(all.Outputs, a.Rows.Outputs)
		all.Uses = slices.Concat(all.Uses, a.Rows.Uses)
	}
	return all
}

// IsComputed reports whether a column of the target is made of counts, sums and means alone. Such a number resembles
// a card's or a tax id only by chance.
func (o Outline) IsComputed(position int) bool {
	for _, ref := range o.Result.Outputs[position].Direct {
		at := o.aggregateWithTable(ref.Table)
		isComputed := func(m MeasureOutline) bool {
			return m.Column == ref.Column && (isCount(m.Function) || m.Function == "sum" || m.Function == "avg")
		}
		if at < 0 || !slices.ContainsFunc(o.Aggregates[at].Measures, isComputed) {
			return false
		}
	}
	return len(o.Result.Outputs[position].Direct) > 0 && o.Columns[position].Type != "VARCHAR"
}

// isCount reports whether a function passes on none of its argument's classes.
func isCount(function string) bool {
	counts := []string{"count", "count_star", "count_if", "countif", "approx_count_distinct", "regr_count"}
	return slices.Contains(counts, function)
}
