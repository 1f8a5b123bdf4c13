package step

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/contract"
)

// planSpending looks for noise that a private report has drawn for the same inputs. If there is none, it tells the
// gate what new noise would cost.
func (p *Plan) planSpending(ctx context.Context) (err error) {
	r, isPrivate := p.anonymizer.(*privateRelease)
	if !isPrivate || p.report == nil || !p.HasRows || p.unchanged {
		return nil
	}
	if r.draws, err = p.Run.Lake.Draws(ctx, p.To); err != nil {
		return err
	}
	inputs, err := p.digestRowsBeneathCells(ctx)
	if err != nil {
		return err
	}
	recipe := p.digestNoiseRecipe()
	if r.draw, r.isPaid = r.draws.Find(inputs, recipe); r.isPaid {
		return nil
	}
	r.draw = lake.Draw{Inputs: inputs, Recipe: recipe}
	if p.Shared {
		r.draw.Writer = p.Writer()
	}
	for _, cost := range p.report.Costs() {
		ledger, err := p.Run.Lake.Ledger(ctx, cost.Subject)
		if err != nil {
			return err
		}
		entry := contract.Spending{
			Subject: cost.Subject,
			Table:   p.To,
			Run:     p.Run.ID,
			Epsilon: cost.Epsilon,
			Delta:   cost.Delta,
		}
		r.payments = append(r.payments, lake.Payment{Ledger: ledger, Entry: entry})
		spent := ledger.Within(p.Run.Definition.Policy.PrivacyBudgets[cost.Subject].Per)
		spent = append(spent, p.assumedSpending(cost.Subject)...)
		cost.TotalEpsilon, cost.TotalDelta = lake.SumSpending(append(spent, entry))
		p.PolicyInput.Spending = append(p.PolicyInput.Spending, cost)
	}
	return nil
}

// digestNoiseRecipe covers all that decides the cells, apart from the data. The SQL above them is no part of it.
func (p *Plan) digestNoiseRecipe() string {
	var recipe []any
	for _, mechanism := range p.report.Mechanisms() {
		recipe = append(recipe, mechanism.Aggregate)
	}
	privacy := p.Anonymize.Privacy
	return lake.Digest(recipe, privacy.Epsilon, privacy.Delta, privacy.MaxGroups, privacy.MinPeople)
}

// digestRowsBeneathCells identifies the data beneath a report's cells by how it came about. It must not look at the
// rows, since whether a report gets new noise would then tell whom a change was about.
func (p *Plan) digestRowsBeneathCells(ctx context.Context) (string, error) {
	parts := []any{p.Directives.Liftings}
	var beneath []*query.Input
	for _, a := range p.report.Aggregates {
		for _, input := range p.Inputs {
			if slices.Contains(a.Rows.Inputs, input.Ref()) {
				beneath = append(beneath, input)
			}
		}
	}
	for _, input := range query.Flatten(beneath) {
		parts = append(parts, input.Memory.Content, input.Memory.RowsChanged)
		// Such a table keeps an erased person's rows, and the report sees them only if it retains too.
		retains := p.Run.Definition.OnErase(input.Name, input.Memory.Source).Action == definition.Retain
		if retains && p.onErase() != definition.Retain && p.Directives.Erasures > 0 {
			parts = append(parts, p.Directives.Erasures)
		}
	}
	for _, mechanism := range p.report.Mechanisms() {
		readsClock, err := p.readsClock(ctx, mechanism.RowsSQL)
		if err != nil {
			return "", err
		}
		if readsClock {
			parts = append(parts, time.Now().UTC().Format(time.DateOnly))
		}
	}
	return lake.Digest(parts), nil
}

// assumeSpending has the later steps of a check or a dry run count what this one would have spent.
func (p *Plan) assumeSpending() {
	if r, isPrivate := p.anonymizer.(*privateRelease); isPrivate && p.Run.Mode != Commit {
		p.Run.assumedPayments[p.Step] = r.payments
	}
}

func (p *Plan) assumedSpending(subject string) []contract.Spending {
	var entries []contract.Spending
	for step, payments := range p.Run.assumedPayments {
		for _, payment := range payments {
			if step != p.Step && payment.Entry.Subject == subject {
				entries = append(entries, payment.Entry)
			}
		}
	}
	return entries
}

// addSpending has a private table's commit put its version into the ledger.
func (s *Staged) addSpending(change *catalog.Change) {
	if r, isPrivate := s.Plan.anonymizer.(*privateRelease); isPrivate {
		lake.MarkPublished(change, r.entries, s.Table.Version)
	}
}
