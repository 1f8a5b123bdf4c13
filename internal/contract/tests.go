package contract

import "encoding/json"

// The outcomes of a test.
const (
	TestPassed  = "ok"
	TestFailed  = "failed"
	TestInvalid = "invalid"
)

// TestReport is the outcome of the tests of some steps.
type TestReport struct {
	Status       string       `json:"status" enum:"ok,failed"`
	Tests        []TestResult `json:"tests"`
	FromSnapshot []string     `json:"from_snapshot,omitempty" doc:"Sources whose columns come from the project's snapshot"`
}

// TestRow has a row's values by their columns. They stay JSON, so that a client rounds no number.
type TestRow map[string]json.RawMessage

// TestResult is the outcome of one test.
type TestResult struct {
	Name     string `json:"name"`
	Pipeline string `json:"pipeline"`
	Step     string `json:"step"`
	Target   string `json:"target"`
	At       string `json:"at" doc:"The file and the line of the test"`
	Status   string `json:"status" enum:"ok,failed,invalid" doc:"A test is invalid if it cannot be run as written"`
	// Columns are those that were compared.
	Columns    []string  `json:"columns,omitempty"`
	Missing    []TestRow `json:"missing,omitempty" doc:"Expected rows that the step did not make; the first 100"`
	Unexpected []TestRow `json:"unexpected,omitempty" doc:"Rows that it made and that were not expected; the first 100"`
	// MissingRows and UnexpectedRows count them all.
	MissingRows    int      `json:"missing_rows,omitempty"`
	UnexpectedRows int      `json:"unexpected_rows,omitempty"`
	Notes          []string `json:"notes,omitempty"`
	Error          string   `json:"error,omitempty"`
}
