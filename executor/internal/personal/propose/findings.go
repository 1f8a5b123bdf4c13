package propose

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Weigh asks the gate which of the detector's findings it would deny in an open table, and sets Detected of those
// columns.
func Weigh(ctx context.Context, gate *policy.Gate, findings []policy.Finding, columns []Column) error {
	if len(findings) == 0 {
		return nil
	}
	decision, err := gate.Decide(ctx, policy.Input{
		Action:   "write",
		Phase:    "after",
		Target:   &policy.Target{Area: catalog.Open},
		Measured: &policy.Measured{Rows: 1, Findings: findings},
	})
	if err != nil {
		return err
	}
	reasons := map[string]string{}
	for _, v := range decision.Violations {
		switch v.Rule {
		case "policy-error":
			return errors.New(v.Message)
		case "personal-data":
			reasons[v.Column] = strings.TrimPrefix(v.Reason, v.Column+" ")
		}
	}
	for i, c := range columns {
		columns[i].Detected = reasons[c.Name]
	}
	return nil
}
