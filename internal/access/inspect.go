package access

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Inspect returns all that the rules object to in the input's Outside dataset, with what people have said of it added.
// That allows and denies nothing, so it is not recorded.
func (g *Guard) Inspect(ctx context.Context, input policy.Input) (objections []catalog.Violation, err error) {
	input.Action = "inspect"
	input.Zones = g.zonesByName()
	said, outside := g.NewSnapshot(), input.Outside
	if outside.About, err = aboutOf(ctx, said, nil, input.Object, ""); err != nil {
		return nil, err
	}
	for i, c := range outside.Columns {
		if outside.Columns[i].About, err = aboutOf(ctx, said, nil, input.Object, c.Name); err != nil {
			return nil, err
		}
	}
	decision, err := g.Policy.Decide(ctx, input)
	for _, v := range decision.Violations {
		if v.Rule == "policy-error" {
			return nil, errors.New(v.Message)
		}
	}
	return slices.Concat(decision.Violations, decision.Warnings), err
}
