package executor

import (
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

// Status is how a step, or a whole run, ended.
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

// Report is the outcome of a run or a check.
type Report struct {
	ID        string    `json:"id"`
	Pipeline  string    `json:"pipeline,omitempty"`
	Principal string    `json:"principal"`
	DryRun    bool      `json:"dry_run,omitempty"`
	Status    Status    `json:"status"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished,omitzero"`
	// Definition and Policy are the digests of what ran.
	Definition string       `json:"definition"`
	Policy     string       `json:"policy"`
	Steps      []StepReport `json:"steps"`
	Notes      []string     `json:"notes,omitempty"`
	// Outline is given for a text that was validated: its steps, with templates, vaults and outputs spelled out.
	Outline []service.Step `json:"outline,omitempty"`
}

// StepReport is the outcome of one step.
type StepReport struct {
	Name     string       `json:"name"`
	Pipeline string       `json:"pipeline,omitempty"`
	Target   string       `json:"target"`
	Area     catalog.Area `json:"area"`
	Mode     string       `json:"mode"`
	Status   Status       `json:"status"`
	// Type and Operations are derived from the step's zone and its plan.
	Type         string            `json:"type,omitempty"`
	Operations   []string          `json:"operations,omitempty"`
	Expectations []catalog.Checked `json:"expectations,omitempty"`
	// Rows is how many rows the step wrote.
	Rows int64 `json:"rows"`
	// Late is how many rows came for a window that was closed, or had no time.
	Late       int64               `json:"late,omitempty"`
	Version    int64               `json:"version,omitempty"`
	Seconds    float64             `json:"seconds"`
	Violations []catalog.Violation `json:"violations"`
	Anonymity  *policy.Anonymity   `json:"anonymity,omitempty"`
	// Release is the report on the whole table, where Anonymity measures only the step's own rows.
	Release *catalog.Release `json:"release,omitempty"`
	Notes   []string         `json:"notes,omitempty"`
	// Error says why the step failed or is blocked. Invalid is set if the cause is its definition or input.
	Error   string `json:"error,omitempty"`
	Invalid bool   `json:"invalid,omitempty"`
}

// RunOptions say what to run, and how.
type RunOptions struct {
	// Pipeline is one pipeline's name, or "" for all those of the project's files.
	Pipeline string
	// Full also runs the steps that are unchanged. It appends nothing a second time.
	Full bool
	// Resume passes over the steps that passed in the last run, if that failed, even with Full or new input.
	Resume bool
	// DryRun stages, measures and judges, and commits no table.
	DryRun bool
	// Started, if set, hears of the run before its first step.
	Started func(Report)
	// Progress, if set, hears about once a second how far a long step is; -1 is unknown.
	Progress func(step string, fraction float64)
	// Done, if set, hears of each step as it ends.
	Done func(StepReport)
}

// failure returns why the first step that is to blame did not pass, or nil.
func (r Report) failure() error {
	for _, step := range r.Steps {
		switch step.Status {
		case Denied:
			return &policy.DeniedError{Violations: step.Violations}
		case Failed:
			return fault.Invalidf("%s", step.Error)
		}
	}
	return nil
}

func overallStatus(steps []StepReport) Status {
	status := OK
	for _, step := range steps {
		switch step.Status {
		case Denied:
			return Denied
		case Failed, Blocked:
			status = Failed
		}
	}
	return status
}
