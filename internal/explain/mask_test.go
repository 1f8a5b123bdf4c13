package explain_test

import (
	"testing"

	"github.com/sluice-data/sluice/internal/explain"
)

func TestAReportedTransformationKeepsNoLiteral(t *testing.T) {
	for description, want := range map[string]string{
		"sum(price2 * 1.19)":                "sum(price2 * ?)",
		`if(a = 'it''s', "Ada", b) -- Ada`:  "if(a = ?, ?, b) ?",
		`a = 'x\' Ada' or b`:                "a = ?",
		`a = 'x\' or b = 'Ada'`:             "a = ?",
		"a = $q$Ada$q$":                     "a = ?",
		"a /* Ada":                          "a ?",
		"drops the rows of ada@example.org": "drops the rows of ?",
		"a = 'Ada":                          "a = ?",
	} {
		if got := explain.Masked(description); got != want {
			t.Errorf("%s: got %s, want %s", description, got, want)
		}
	}
}
