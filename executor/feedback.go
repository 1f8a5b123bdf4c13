package executor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
)

// maxLabelRounds is far more than the few rounds that labels take, since they only ever grow.
const maxLabelRounds = 20

// standIn puts an empty table with its declared columns in the place of each feedback input that is not written yet.
func (r *run) standIn(p *plan) error {
	for _, t := range p.inputs {
		if t.exists() || !slices.Contains(p.Feedback, t.Name) {
			continue
		}
		steps := r.definition.Steps()
		writer := slices.IndexFunc(steps, func(s *definition.Step) bool { return s.To == t.Name })
		declared := r.definition.Tables[t.Name].Schema.Columns
		if writer < 0 {
			continue
		}
		if len(declared) == 0 ||
			slices.ContainsFunc(declared, func(c definition.TableColumn) bool { return c.Type == "" }) {
			return fault.Invalidf(
				"%s is read before it is first written; declare its columns with their types under `tables`",
				t.Name,
			)
		}
		t.Zone, _, _ = strings.Cut(t.Name, ".")
		t.Kind, t.Area, t.standsIn = catalog.Table, steps[writer].Area, true
		for _, c := range declared {
			t.Columns = append(
				t.Columns,
				catalog.Column{
					Name:    c.Name,
					Type:    c.Type,
					Classes: []catalog.Class{catalog.Public},
					Origin:  catalog.ColumnID(t.Name, c.Name),
				},
			)
		}
	}
	return nil
}

// has reports whether a node is the table's, or one of its columns'.
func (t *table) has(node catalog.Key) bool {
	return node == catalog.DatasetKey(t.Name) ||
		slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return node == catalog.ColumnKey(t.Name, c.Name) })
}

// settleLabels has a check plan its cycles until their labels stay as they are, so that it shows what a later round would be denied.
func (r *run) settleLabels(ctx context.Context, tasks []task) {
	var fed []string
	for _, t := range tasks {
		fed = append(fed, t.Feedback...)
	}
	if !r.checkOnly || len(fed) == 0 {
		return
	}
	trial := *r
	trial.planned, trial.stopped, trial.uncommitted = func(*plan) {}, map[string]string{}, maps.Clone(r.uncommitted)
	for round, before := 0, ""; round < maxLabelRounds && len(trial.stopped) == 0; round++ {
		for _, unit := range units(tasks) {
			trial.unit(ctx, unit)
		}
		var labels string
		for _, name := range fed {
			if t := trial.uncommitted[name]; t != nil {
				r.uncommitted[name], labels = t, labels+labelDigest(t.Relation)
			}
		}
		if labels == before {
			return
		}
		before = labels
	}
}
