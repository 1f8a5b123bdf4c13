package policy

// Privacy is what an anonymize block says of differential privacy.
type Privacy struct {
	Epsilon   float64 `json:"epsilon"`
	Delta     float64 `json:"delta"`
	MaxGroups int     `json:"max_groups"`
}

// Spending is what a release takes from the privacy budget of one kind of subject.
type Spending struct {
	Subject string  `json:"subject"`
	Epsilon float64 `json:"epsilon"`
	Delta   float64 `json:"delta"`
	// TotalEpsilon and TotalDelta add what the budget's period has spent before.
	TotalEpsilon float64 `json:"total_epsilon"`
	TotalDelta   float64 `json:"total_delta"`
}

// Unbounded is why noise cannot hide one person. Measure is "" if the cause lies in the rows beneath the cells.
type Unbounded struct {
	Measure string `json:"measure,omitempty"`
	Reason  string `json:"reason"`
	Fix     string `json:"fix"`
}
