package executor

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// stepType goes by the attributes of the target's zone, so that it holds in any model.
func stepType(step *definition.Step, zone catalog.Zone) string {
	switch {
	case step.Sink != nil:
		return "delivering"
	case step.From != "" || zone.UseCaseIndependent && slices.Contains(zone.From, "sources"):
		return "loading"
	case !zone.Governed:
		return "exploration"
	case zone.Sinks:
		return "delivering"
	case zone.UseCaseIndependent:
		return "harmonization"
	}
	return "distillation"
}

func (p *plan) derivedOperations() []string {
	operations := slices.Clone(p.analysis.Operations)
	if p.Anonymize != nil && p.Anonymize.Aggregate != nil {
		operations = append(operations, "aggregation")
	}
	if slices.ContainsFunc(p.Expectations, setsAside) {
		operations = append(operations, "selection")
	}
	slices.Sort(operations)
	return slices.Compact(operations)
}
