package step

import (
	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Status is how a step, or a whole run, has ended.
type Status string

// The statuses. Only a whole run can be Running or Cancelled.
const (
	OK        Status = "ok"
	Unchanged Status = "unchanged"
	Denied    Status = "denied"
	Failed    Status = "failed"
	Blocked   Status = "blocked"
	Running   Status = "running"
	Cancelled Status = "cancelled"
)

// Report is the outcome of one step. The catalog stores it with its run.
// Callers get it as an executor.StepReport, which describes the fields.
type Report struct {
	Name         string              `json:"name"`
	Pipeline     string              `json:"pipeline,omitempty"`
	Target       string              `json:"target"`
	Area         catalog.Area        `json:"area"`
	Mode         string              `json:"mode"`
	Status       Status              `json:"status"`
	Type         string              `json:"type,omitempty"`
	Operations   []string            `json:"operations,omitempty"`
	Expectations []catalog.Checked   `json:"expectations,omitempty"`
	Rows         int64               `json:"rows"`
	Deleted      int64               `json:"deleted,omitempty"`
	Late         int64               `json:"late,omitempty"`
	Version      int64               `json:"version,omitempty"`
	Seconds      float64             `json:"seconds"`
	Violations   []catalog.Violation `json:"violations"`
	Warnings     []catalog.Violation `json:"warnings,omitempty"`
	Anonymity    *policy.Anonymity   `json:"anonymity,omitempty"`
	Release      *catalog.Release    `json:"release,omitempty"`
	Notes        []string            `json:"notes,omitempty"`
	Error        string              `json:"error,omitempty"`
	Invalid      bool                `json:"invalid,omitempty"`

	// Cause is the error that Error describes, for code that needs its type.
	Cause error `json:"-"`
	// Behind is set if a stream's micro-batch could not take all the messages that were waiting.
	Behind bool `json:"-"`
}

// NewReport returns the report of a task that has not run yet.
func NewReport(t Task) Report {
	return Report{
		Name:       t.Name,
		Pipeline:   t.Pipeline,
		Target:     t.To,
		Area:       t.Area,
		Mode:       t.DeclaredMode(),
		Violations: []catalog.Violation{},
	}
}

// FullName returns the step's name as PIPELINE/NAME.
func (r Report) FullName() string {
	return r.Pipeline + "/" + r.Name
}

// Passed reports whether the step ended well, with or without new rows.
func (r Report) Passed() bool {
	return r.Status == OK || r.Status == Unchanged
}

// Denial returns the step's violations as an error.
func (r Report) Denial() error {
	return &policy.DeniedError{Violations: r.Violations}
}
