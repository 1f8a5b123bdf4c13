package policy

// Difference says that some cells of a restricted measure, taken with another release's, tell of 1 to k-1 people.
type Difference struct {
	Measure string `json:"measure"`
	// Table and Version name the other release. Within is set if that is this one, which has both sides.
	Table   string `json:"table"`
	Version int64  `json:"version"`
	Within  bool   `json:"within,omitempty"`
	Cells   int64  `json:"cells"`
	// Columns names the restricted columns that the measure takes.
	Columns []string `json:"columns,omitempty"`
	// OnlyErased is set if the cells differ in nobody but erased people, whom the other release still counts.
	OnlyErased bool `json:"only_erased,omitempty"`
}
