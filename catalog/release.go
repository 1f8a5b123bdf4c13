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
	// Rows is how many of the table's rows the report covers.
	Rows         int64 `json:"rows"`
	Groups       int64 `json:"groups"`
	InputRows    int64 `json:"input_rows"`
	WithheldRows int64 `json:"withheld_rows"`
	// FoldedRows are the input rows behind an aggregate's remainder.
	FoldedRows int64       `json:"folded_rows"`
	Techniques []Technique `json:"techniques"`
	// Loss goes from 0 to 1. It sums up ColumnLoss, the mean cost of a cell in each group column.
	Loss       float64            `json:"loss"`
	ColumnLoss map[string]float64 `json:"column_loss"`
	// Risk is over the group columns, and PublicRisk over those and the ones that are not restricted. An aggregate has only the first.
	Risk       Risk  `json:"risk"`
	PublicRisk *Risk `json:"public_risk,omitempty"`
	// Bounds is set if subjects cannot be counted across appends. K and L are then at least, and the risks at most, what is stated.
	Bounds bool `json:"bounds,omitempty"`
}

// PublicColumns lists the columns that only PublicRisk is over.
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
}

// String spells the technique much as a definition does.
func (t Technique) String() string {
	switch {
	case t.Level == "":
		return t.Kind
	case t.Kind == "hierarchy":
		return "level: " + t.Level
	}
	return t.Kind + ": " + t.Level
}

// Risk is the chance that someone who knows a person's values in some columns picks the right subject for a row:
// one over the subjects who share those values.
type Risk struct {
	Columns []string `json:"columns"`
	Highest float64  `json:"highest"`
	// Average is over rows, and Unique is the share of rows whose values no other subject has.
	Average float64 `json:"average"`
	Unique  float64 `json:"unique"`
}
