package contract

import "time"

// Budget is how much differential privacy one kind of subject may lose, and what has been spent of that.
type Budget struct {
	Subject  string  `json:"subject"`
	Declared bool    `json:"declared" doc:"False if policy.privacy_budget does not name this kind of subject"`
	Epsilon  float64 `json:"epsilon"`
	Delta    float64 `json:"delta"`
	Per      string  `json:"per,omitempty" doc:"How long spending counts, such as 30d. Without it, for ever"`

	SpentEpsilon float64    `json:"spent_epsilon"`
	SpentDelta   float64    `json:"spent_delta"`
	Spending     []Spending `json:"spending" doc:"The entries that count today, oldest first"`

	LifetimeEpsilon float64 `json:"lifetime_epsilon" doc:"All that was ever spent, which is what bounds a person's loss"`
	LifetimeDelta   float64 `json:"lifetime_delta"`
}

// Spending is one entry of a privacy ledger. It is a stored format.
type Spending struct {
	Subject string    `json:"subject"`
	Draw    string    `json:"draw" doc:"The id of the noise that was paid for"`
	Time    time.Time `json:"time"`
	Run     string    `json:"run"`
	Table   string    `json:"table"`
	Version int64     `json:"version,omitempty" doc:"The first version with that noise. Without one, its step failed"`
	Epsilon float64   `json:"epsilon"`
	Delta   float64   `json:"delta"`
	// CountsUntil follows from today's budget, and is not stored.
	CountsUntil time.Time `json:"counts_until,omitzero"`
}
