package sensitivity

import (
	"encoding/json"
	"slices"
	"strings"
)

// This file declares the parts of DuckDB's serialized plan that the check reads.

// tableIndex is the number by which references name the columns of an operator.
type tableIndex uint64

type operator struct {
	Type     string      `json:"type"`
	Children []*operator `json:"children"`
	// Expressions stays raw because a VALUES list has a list of them for each row.
	Expressions json.RawMessage `json:"expressions"`

	// A reference names a column by its position in the row, or by one of these numbers and a position.
	TableIndex     tableIndex `json:"table_index"`
	GroupIndex     tableIndex `json:"group_index"`
	AggregateIndex tableIndex `json:"aggregate_index"`
	GroupingsIndex tableIndex `json:"groupings_index"`
	WindowIndex    tableIndex `json:"window_index"`
	UnnestIndex    tableIndex `json:"unnest_index"`
	MarkIndex      tableIndex `json:"mark_index"`
	PivotIndex     tableIndex `json:"pivot_index"`
	CTEIndex       tableIndex `json:"cte_index"`

	// Each of these, unless it is empty, has the positions of the columns that are passed on.
	Projections        []int `json:"projections"`
	ProjectionMap      []int `json:"projection_map"`
	LeftProjectionMap  []int `json:"left_projection_map"`
	RightProjectionMap []int `json:"right_projection_map"`

	Function struct {
		Path []string `json:"path"`
	} `json:"qname"`
	Scanned struct {
		Schema string `json:"schema"`
		Table  string `json:"table"`
	} `json:"function_data"`
	ColumnIndexes []struct {
		Index uint64 `json:"index"`
	} `json:"column_indexes"`
	ExtraInfo struct {
		Sample any `json:"sample_options"`
	} `json:"extra_info"`
	ProjectedInput []int `json:"projected_input"`

	JoinType     string          `json:"join_type"`
	Conditions   []joinCondition `json:"conditions"`
	Condition    *expression     `json:"condition"`
	Predicate    *expression     `json:"predicate"`
	OuterColumns []*expression   `json:"duplicate_eliminated_columns"`

	Groups            []*expression `json:"groups"`
	GroupingSets      [][]int       `json:"grouping_sets"`
	GroupingFunctions []any         `json:"grouping_functions"`
	DistinctType      string        `json:"distinct_type"`
	DistinctTargets   []*expression `json:"distinct_targets"`
	KeepsDuplicates   bool          `json:"setop_all"`
	Pivot             struct {
		Groups int   `json:"group_count"`
		Types  []any `json:"types"`
	} `json:"bound_pivot"`

	ReturnTypes []any     `json:"return_types"`
	ValueTypes  []any     `json:"expr_types"`
	Bindings    []binding `json:"bindings"`
}

func (o *operator) kind() string { return strings.TrimPrefix(o.Type, "LOGICAL_") }

func (o *operator) expressions() []*expression {
	var all []*expression
	if len(o.Expressions) > 0 && json.Unmarshal(o.Expressions, &all) != nil {
		refuseUnknown()
	}
	return all
}

// joinCondition compares an expression of each side. Without Right, Left is a condition on both sides.
type joinCondition struct {
	Left       *expression `json:"left"`
	Right      *expression `json:"right"`
	Comparison string      `json:"comparison"`
}

type binding struct {
	TableIndex  tableIndex `json:"table_index"`
	ColumnIndex int        `json:"column_index"`
}

type expression struct {
	Class      string        `json:"expression_class"`
	Type       string        `json:"type"`
	Index      int           `json:"index"`
	Binding    binding       `json:"binding"`
	Children   []*expression `json:"children"`
	Partitions []*expression `json:"partitions"`
	ReturnType struct {
		ID string `json:"id"`
	} `json:"return_type"`
}

// widensInteger reports whether the expression is a cast that keeps different keys apart.
func (e *expression) widensInteger() bool {
	if e.Type != "OPERATOR_CAST" {
		return false
	}
	narrowToWide := []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"}
	from := slices.Index(narrowToWide, at(e.Children, 0).ReturnType.ID)
	return from >= 0 && slices.Index(narrowToWide, e.ReturnType.ID) >= from
}

// conjuncts returns the parts of a condition that every passing row meets.
func (e *expression) conjuncts() []*expression {
	if e == nil {
		return nil
	}
	if e.Type != "CONJUNCTION_AND" {
		return []*expression{e}
	}
	var all []*expression
	for _, part := range e.Children {
		all = append(all, part.conjuncts()...)
	}
	return all
}

// at returns an item, and refuses a plan that has none there.
func at[T any](items []T, index int) T {
	if index < 0 || index >= len(items) {
		refuseUnknown()
	}
	return items[index]
}

// project applies a projection map.
func project(columns []*column, positions []int) []*column {
	if len(positions) == 0 {
		return columns
	}
	kept := make([]*column, len(positions))
	for i, position := range positions {
		kept[i] = at(columns, position)
	}
	return kept
}
