package propose

import (
	"cmp"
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
		columns[i].detectedKind = commonestKind(findings, c.Name)
	}
	return nil
}

func commonestKind(findings []policy.Finding, column string) string {
	var commonest policy.Finding
	for _, f := range findings {
		if f.Column == column && f.Count > commonest.Count {
			commonest = f
		}
	}
	return commonest.Kind
}

// kindWords has words for the detector's kinds. All others are official numbers.
var kindWords = map[string]string{
	"email":        emailAddress,
	"phone":        "a phone number",
	"iban":         "a bank account's number",
	"payment_card": "a payment card's number",
	"ip_address":   "an IP address",
	"mac_address":  "a device's address",
	"vin":          "a vehicle's number",
}

// holds says what a column seems to hold, by what the detector has found or else by its name.
func holds(c Column) string {
	if c.Detected != "" {
		return cmp.Or(kindWords[c.detectedKind], "an official number")
	}
	for _, m := range meanings {
		if m.matches(c) {
			return m.what
		}
	}
	return ""
}
