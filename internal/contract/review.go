package contract

import (
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
)

// Explanation is the gate's decision on a step, with the input that it was based on.
type Explanation struct {
	Step       string              `json:"step"`
	Status     string              `json:"status" enum:"ok,denied,failed,blocked"`
	Error      string              `json:"error,omitempty"`
	Violations []catalog.Violation `json:"violations"`
	Warnings   []catalog.Violation `json:"warnings,omitempty"`
	Waived     []catalog.Violation `json:"waived"`
	Input      json.RawMessage     `json:"input,omitempty" doc:"What the gate was given"`
	Output     []catalog.Column    `json:"output" doc:"The table's columns, once written"`
}

// Diff lists the access that is gained or lost between two revisions of a project.
type Diff struct {
	From     string       `json:"from"`
	To       string       `json:"to"`
	Changes  []Difference `json:"changes"`
	Unjudged []string     `json:"unjudged" doc:"Steps that cannot be planned, with the reason"`
	// FromSnapshot is sorted.
	FromSnapshot []string `json:"from_snapshot,omitempty" doc:"Sources whose columns come from the project's snapshot"`
}

// Difference is one change. A gain allows or shows more than before.
type Difference struct {
	Kind   string `json:"kind" enum:"step,reader,column,permission"`
	Effect string `json:"effect" enum:"gain,loss"`
	Object string `json:"object"`
	Before string `json:"before"`
	After  string `json:"after"`
}
