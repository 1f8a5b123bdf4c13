package policy

import "github.com/sluice-data/sluice/catalog"

// Report describes a SELECT that is cut at its cell aggregates: those that put several people's rows together.
type Report struct {
	// Obstacle is set, and nothing else, if the people in some aggregate cannot be counted.
	Obstacle   *Obstacle       `json:"obstacle,omitempty"`
	Aggregates []CellAggregate `json:"aggregates,omitempty"`
	// Columns and Influences are those of the result as it is made from released cells. Any restricted class in them
	// has come another way.
	Columns    []catalog.Column    `json:"columns,omitempty"`
	Influences []catalog.Influence `json:"influences,omitempty"`
	// Bypasses are the ways from people's rows to the result that cross no cell aggregate.
	Bypasses []Bypass `json:"bypasses,omitempty"`
	// Unbounded has, for a private report, the ways in which one person's effect on a cell has no limit.
	Unbounded []Unbounded `json:"unbounded,omitempty"`
}

// Obstacle is a limit of Sluice that a statement has met.
type Obstacle struct {
	Reason string `json:"reason"`
	Fix    string `json:"fix"`
}

// Bypass is a table with people's rows that reaches a column of the result. If it only shapes the result's rows, Column
// is its own column that does so, or "".
type Bypass struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// CellAggregate is a grouping, a DISTINCT or a PIVOT. Its columns have the labels of the rows beneath it.
type CellAggregate struct {
	Subject  catalog.Column `json:"subject"`
	Keys     []CellColumn   `json:"keys"`
	Measures []CellMeasure  `json:"measures"`
	// Influences are those on the rows.
	Influences []catalog.Influence `json:"influences,omitempty"`
	// CanFold is set if `small_groups: other` applies to it.
	CanFold bool `json:"can_fold"`
}

// CellColumn is a key of a cell aggregate, or something that a measure reads.
type CellColumn struct {
	catalog.Column
	// Rank is set if no stored value flows into it, as for a row's rank. Its classes come from what ordered the rows.
	Rank bool `json:"rank,omitempty"`
}

// CellMeasure is one call of an aggregate function.
type CellMeasure struct {
	Name     string `json:"name"`
	Function string `json:"function"`
	// Values flow into the measure. Conditions only decide which rows count, as a FILTER does.
	Values     []CellColumn `json:"values"`
	Conditions []CellColumn `json:"conditions"`
	Quantiles  []float64    `json:"quantiles,omitempty"`
	// Sorted is set if the call has an ORDER BY of its own.
	Sorted bool `json:"sorted,omitempty"`
	// OnlySorts is set if the statement uses it in ORDER BY, and nowhere else.
	OnlySorts bool `json:"only_sorts,omitempty"`
	// CountsSubjects is set if it is the number of subjects in its cell.
	CountsSubjects bool `json:"counts_subjects,omitempty"`
}

// MeasuredCells is the measurement of one cell aggregate. SmallestGroup is 0 if no cell is released.
type MeasuredCells struct {
	InputRows     int64 `json:"input_rows"`
	WithheldRows  int64 `json:"withheld_rows"`
	FoldedRows    int64 `json:"folded_rows"`
	Groups        int64 `json:"groups"`
	SmallestGroup int64 `json:"smallest_group"`
	// DominatedCells is as in Anonymity. BlankedCells is, for each restricted measure, how many released cells have
	// NULL in the place of such a value.
	DominatedCells map[string]int64 `json:"dominated_cells"`
	BlankedCells   map[string]int64 `json:"blanked_cells"`
}
