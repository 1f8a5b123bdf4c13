package projecttest

import (
	"strings"
	"testing"

	"github.com/sluice-data/sluice/executor"
)

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantContains checks that a text has each of the parts.
func WantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// WantError checks that there is an error, and that its message has each of the parts.
func WantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	WantContains(t, err.Error(), parts...)
}

// WantStatuses checks the statuses of a report's steps, given as in "ok denied blocked".
func WantStatuses(t *testing.T, report executor.Report, want string) {
	t.Helper()
	var got []string
	for _, step := range report.Steps {
		got = append(got, string(step.Status))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the steps are %s, want %s: %+v", got, want, report.Steps)
	}
}
