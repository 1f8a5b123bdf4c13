package overview

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/span"
)

// Budgets returns the privacy budget of each kind of subject that has one declared, or has spent any.
func (o *Overview) Budgets(ctx context.Context) ([]contract.Budget, error) {
	subjects, err := o.Lake.LedgerSubjects(ctx)
	if err != nil {
		return nil, err
	}
	subjects = slices.AppendSeq(subjects, maps.Keys(o.Definition.Policy.PrivacyBudgets))
	slices.Sort(subjects)
	budgets := []contract.Budget{}
	for _, subject := range slices.Compact(subjects) {
		budget, err := o.budgetOf(ctx, subject)
		if err != nil {
			return nil, err
		}
		budgets = append(budgets, budget)
	}
	return budgets, nil
}

func (o *Overview) budgetOf(ctx context.Context, subject string) (contract.Budget, error) {
	ledger, err := o.Lake.Ledger(ctx, subject)
	if err != nil {
		return contract.Budget{}, err
	}
	limit, err := authz.PrivacyBudget(o.Definition, subject)
	if err != nil {
		return contract.Budget{}, err
	}
	_, isDeclared := o.Definition.Policy.PrivacyBudgets[subject]
	budget := contract.Budget{
		Subject:  subject,
		Declared: isDeclared,
		Epsilon:  limit.Epsilon,
		Delta:    limit.Delta,
		Spending: append([]contract.Spending{}, ledger.Within(limit.Per)...),
	}
	budget.SpentEpsilon, budget.SpentDelta = lake.SumSpending(budget.Spending)
	budget.LifetimeEpsilon, budget.LifetimeDelta = lake.SumSpending(ledger.Entries)
	if limit.Per > 0 {
		budget.Per = span.Format(limit.Per)
		for i, entry := range budget.Spending {
			budget.Spending[i].CountsUntil = entry.Time.Add(limit.Per)
		}
	}
	return budget, nil
}
