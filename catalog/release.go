package catalog

// Release is the report on an anonymized version. It covers the whole table, earlier appends included.
type Release struct {
	// Subject is the column with the subjects' pseudonyms, if they were released.
	Subject      string   `json:"subject,omitempty"`
	GroupColumns []string `json:"group_columns"`
	// RequiredK and RequiredL are what the step asked for. K and L are what was found; L is by sensitive column.
	RequiredK int              `json:"required_k"`
	RequiredL int              `json:"required_l"`
	K         int64            `json:"k"`
	L         map[string]int64 `json:"l"`
	// RequiredT and T are set if the step asked for t-closeness. T is, by sensitive column, the greatest distance of a
	// group's values from the whole table's.
	RequiredT float64            `json:"required_t,omitempty"`
	T         map[string]float64 `json:"t,omitempty"`
	// Rows is how many of the table's rows the report covers.
	Rows         int64 `json:"rows"`
	Groups       int64 `json:"groups"`
	InputRows    int64 `json:"input_rows"`
	WithheldRows int64 `json:"withheld_rows"`
	// FoldedRows counts the input rows that were folded into an aggregate's remainder.
	FoldedRows int64       `json:"folded_rows"`
	Techniques []Technique `json:"techniques"`
	// Loss goes from 0 to 1. It summarizes ColumnLoss, which is the mean cost of a cell in each group column.
	Loss       float64            `json:"loss"`
	ColumnLoss map[string]float64 `json:"column_loss"`
	// Risk is measured over the group columns. PublicRisk also includes the columns that are not restricted, and is nil
	// for an aggregate.
	Risk       Risk  `json:"risk"`
	PublicRisk *Risk `json:"public_risk,omitempty"`
	// Bounds is set if subjects cannot be counted across appends. K and L are then lower bounds, and the risks are
	// upper bounds.
	Bounds bool `json:"bounds,omitempty"`
	// Aggregates is set for a report in plain SQL. The figures above sum them up, and Groups counts their cells.
	Aggregates []ReleasedCells `json:"aggregates,omitempty"`
	// Privacy is set for a differentially private report. Then no figure is of the exact data: K, the counts of input
	// rows, the loss and the risks are 0.
	Privacy *Privacy `json:"privacy,omitempty"`
}

// ReleasedCells is the report on one grouping, DISTINCT or PIVOT of people's rows.
type ReleasedCells struct {
	// Subject is the kind of person that was counted.
	Subject string   `json:"subject"`
	Keys    []string `json:"keys"`
	Cells   int64    `json:"cells"`
	// K is the fewest subjects in a cell, or 0 if there is no cell.
	K            int64 `json:"k"`
	InputRows    int64 `json:"input_rows"`
	WithheldRows int64 `json:"withheld_rows"`
	FoldedRows   int64 `json:"folded_rows"`
	// Blanked counts, by measure, the values that are NULL because they would tell of a few people.
	Blanked map[string]int64 `json:"blanked,omitempty"`
}

// PublicColumns lists the columns that count for PublicRisk but not for Risk.
func (r *Release) PublicColumns() []string {
	if r.PublicRisk == nil {
		return nil
	}
	return r.PublicRisk.Columns[len(r.GroupColumns):]
}

// Technique is what was done to a column.
type Technique struct {
	Column string `json:"column"`
	Kind   string `json:"technique"`
	// Level is the technique's argument: a length, unit, width, level or domain. Auto is set if it was searched for.
	Level string `json:"level,omitempty"`
	Auto  bool   `json:"auto,omitempty"`
	// Local is set if the level was chosen group by group. Level is then "".
	Local bool `json:"local,omitempty"`
}

// String spells the technique much as a definition does.
func (t Technique) String() string {
	switch {
	case t.Local:
		return t.Kind + ": by group"
	case t.Level == "":
		return t.Kind
	case t.Kind == "hierarchy":
		return "level: " + t.Level
	}
	return t.Kind + ": " + t.Level
}

// Risk is the chance that someone who knows a person's values in some columns picks the right subject for a row.
// It is 1 divided by the number of subjects who share those values.
type Risk struct {
	Columns []string `json:"columns"`
	Highest float64  `json:"highest"`
	// Average is the mean over all rows. Unique is the share of rows whose values no other subject has.
	Average float64 `json:"average"`
	Unique  float64 `json:"unique"`
}
