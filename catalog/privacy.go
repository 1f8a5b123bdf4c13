package catalog

// Privacy is the report on a differentially private release. After an append, it is about the last batch.
type Privacy struct {
	// Epsilon and Delta are what the release has cost each kind of subject that it counts.
	Epsilon   float64 `json:"epsilon"`
	Delta     float64 `json:"delta"`
	MaxGroups int     `json:"max_groups"`
	// Draw identifies the noise in the privacy ledger. A dry run that has drawn none lacks it.
	Draw      string          `json:"draw,omitempty"`
	Groupings []NoisyGrouping `json:"groupings"`
}

// NoisyGrouping is one grouping set of a private report.
type NoisyGrouping struct {
	Subject string   `json:"subject"`
	Keys    []string `json:"keys"`
	Cells   int64    `json:"cells"`
	// Threshold is the least noisy number of people in a released cell. It is 0 for a total, which is always released.
	Threshold int64          `json:"threshold"`
	Measures  []NoisyMeasure `json:"measures"`
}

// NoisyMeasure says how accurate a measure of a private report is.
type NoisyMeasure struct {
	Name     string `json:"name"`
	Function string `json:"function"`
	// Low and High are the bounds of one person's part in a cell.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Margin is half the width of the 95% interval: a value is within it of the one without noise. A mean's depends on
	// its cell's size. Margin is then that of the smallest cell, and LeastMargin that of the largest.
	Margin      float64 `json:"margin"`
	LeastMargin float64 `json:"least_margin"`
}
