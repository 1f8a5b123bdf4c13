package authz

import (
	"encoding/json"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/span"
	"github.com/sluice-data/sluice/policies"
)

// budgetSettings returns the declared privacy budgets as the rules read them.
func budgetSettings(declared map[string]definition.PrivacyBudget) map[string]any {
	settings := map[string]any{}
	for subject, budget := range declared {
		setting := map[string]any{"epsilon": budget.Epsilon, "delta": budget.Delta}
		if budget.Per > 0 {
			setting["per"] = span.Format(budget.Per)
		}
		settings[subject] = setting
	}
	return settings
}

// PrivacyBudget returns the budget that the rules hold a kind of subject to. The built-in one applies only to a project
// that declares none, so that a misspelt kind gets nothing.
func PrivacyBudget(project *definition.Project, subject string) (definition.PrivacyBudget, error) {
	if declared := project.Policy.PrivacyBudgets; len(declared) > 0 {
		return declared[subject], nil
	}
	content, err := policies.Files.ReadFile("data.json")
	if err != nil {
		return definition.PrivacyBudget{}, err
	}
	var data struct {
		Settings struct {
			Default definition.PrivacyBudget `json:"default_privacy_budget"`
		} `json:"settings"`
	}
	err = json.Unmarshal(content, &data)
	return data.Settings.Default, err
}
