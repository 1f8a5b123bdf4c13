package service

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/explain"
	"github.com/sluice-data/sluice/internal/symlink"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// explained is like inView, but also gives the edges their steps, and the expressions that a principal may read.
func (s *Service) explained(
	ctx context.Context,
	who policy.Principal,
	asOf time.Time,
	draw func(*symlink.View) (lineage.Graph, error),
) (lineage.Graph, error) {
	return s.inView(ctx, asOf, func(view *symlink.View) (lineage.Graph, error) {
		g, err := draw(view)
		if err != nil {
			return g, err
		}
		return g, explain.Graph(ctx, view, g, asOf, s.mayReadDefinitions(ctx, who))
	})
}

// mayReadDefinitions asks the gate once for each definition. The answers are not recorded, since the graph is shown
// either way.
func (s *Service) mayReadDefinitions(ctx context.Context, who policy.Principal) explain.MayRead {
	answers := map[string]bool{}
	return func(name string) (bool, error) {
		if allowed, known := answers[name]; known {
			return allowed, nil
		}
		stored, _, err := catalog.Read[contract.Pipeline](ctx, s.Store, contract.PipelineKey(name))
		if err != nil {
			return false, err
		}
		input := policy.Input{Action: "read_definition", Principal: who, Object: name, Author: stored.Author}
		decision, err := s.Guard.Judge(ctx, input)
		answers[name] = decision.Allowed
		return decision.Allowed, err
	}
}
