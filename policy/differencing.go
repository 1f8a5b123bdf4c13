package policy

// Difference says that some cells of a restricted measure, taken with another release's, tell of 1 to k-1 people.
type Difference struct {
	Measure string `json:"measure"`
	// Table and Version name the other release. Within is set if that is this one, which has both sides.
	Table   string `json:"table"`
	Version int64  `json:"version"`
	Within  bool   `json:"within,omitempty"`
	Cells   int64  `json:"cells"`
}
