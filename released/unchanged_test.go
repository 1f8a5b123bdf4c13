package released_test

import (
	"slices"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

// What a step's digest is made of is a stored format: an upgrade must not make every step run again.
func TestTheStepsOfTheFirstReleaseDoNotLookChanged(t *testing.T) {
	p := unpack(t, "lake-1")
	report, err := p.Run(t.Context(), p.owner, executor.RunOptions{Pipeline: "main"})
	must(t, err)
	var unchanged []string
	for _, step := range report.Steps {
		if step.Status == executor.Unchanged {
			unchanged = append(unchanged, step.Target)
		}
	}
	// The other steps have messages waiting.
	want := []string{"raw.people", "delivery.people", "raw.readings_dead_letters"}
	if !slices.Equal(unchanged, want) {
		t.Errorf("the unchanged steps are %q, want %q", unchanged, want)
	}
}
