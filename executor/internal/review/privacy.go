package review

import (
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/span"
	"github.com/sluice-data/sluice/policy"
)

// privacy compares a step's noise. Starting or ending it is a gain: exact values then leave, or cells that k withheld.
func (d *differences) privacy(step string, before, after *policy.Privacy) {
	spell := func(p *policy.Privacy) string {
		if p == nil {
			return "exact values"
		}
		return fmt.Sprintf("epsilon = %v, delta = %v", p.Epsilon, p.Delta)
	}
	isGain := before == nil || after == nil || after.Epsilon > before.Epsilon || after.Delta > before.Delta
	d.add("step", isGain, step, spell(before), spell(after))
}

// budget compares the privacy budgets of a kind of subject.
func (d *differences) budget(subject string, before, after map[string]definition.PrivacyBudget) {
	spell := func(budgets map[string]definition.PrivacyBudget) string {
		budget, isDeclared := budgets[subject]
		switch {
		case !isDeclared:
			return "none declared"
		case budget.Per == 0:
			return fmt.Sprintf("epsilon = %v, delta = %v for all time", budget.Epsilon, budget.Delta)
		default:
			return fmt.Sprintf("epsilon = %v, delta = %v per %s", budget.Epsilon, budget.Delta, span.Format(budget.Per))
		}
	}
	a, b := before[subject], after[subject]
	renewsSooner := b.Per > 0 && (a.Per == 0 || b.Per < a.Per)
	// A project without budgets gets the built-in one, which may be larger than any that it had.
	isGain := b.Epsilon > a.Epsilon || b.Delta > a.Delta || renewsSooner || len(after) == 0
	d.add("step", isGain, "the privacy budget of "+subject, spell(before), spell(after))
}
