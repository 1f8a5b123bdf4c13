package lake

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/personal/report"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

const kindDerivations = "derivations"

func derivationsKey(table string) catalog.Key { return catalog.Key{Kind: kindDerivations, ID: table} }

// Derivations says how the rows of a table's kept versions came about. With it they can be labelled and judged again
// without their step, which may have changed since.
type Derivations struct {
	All []Derivation `json:"all"`
}

// Derivation is one way in which rows were written to a table, with all that the gate was told.
type Derivation struct {
	Analysis  lineage.Analysis      `json:"analysis"`
	Result    catalog.Relation      `json:"result"`
	Anonymize *definition.Anonymize `json:"anonymize,omitempty"`
	// Report is set if the block made a report in plain SQL of the step.
	Report   *report.Outline  `json:"report,omitempty"`
	Waivers  []catalog.Waiver `json:"waivers,omitempty"`
	Step     *policy.Step     `json:"step"`
	Inputs   []policy.Table   `json:"inputs"`
	Measured *policy.Measured `json:"measured"`
	// Ended is the first version without these rows, or 0 if the current version has them.
	Ended int64 `json:"ended,omitempty"`
	// LivesOn is set if the table was dropped while others had rows made from it. Labels reach those through this
	// derivation, so it stays when the name is used again.
	LivesOn bool `json:"lives_on,omitempty"`
}

// IsGone reports whether the table keeps no version with the derivation's rows, and nothing else needs it.
func (d Derivation) IsGone(t *Table) bool {
	return !d.LivesOn && d.Ended > 0 && d.Ended <= t.Memory.Oldest
}

// Derivations returns a table's derivations.
func (l *Lake) Derivations(ctx context.Context, table string) (Derivations, error) {
	stored, _, err := catalog.Read[Derivations](ctx, l.Catalog, derivationsKey(table))
	return stored, err
}

// Put has a change store the derivations as a table's.
func (d Derivations) Put(change *catalog.Change, table string) {
	change.PutJSON(derivationsKey(table), d)
}

// Dependents maps each dataset to the tables that keep a version with rows made from it.
// The lineage graph is not enough for that, since it has only the inputs of a table's latest overwrite.
func (l *Lake) Dependents(ctx context.Context) (map[string][]string, error) {
	stored, err := catalog.ReadAll[Derivations](ctx, l.Catalog, catalog.Range{Kind: kindDerivations})
	if err != nil {
		return nil, err
	}
	dependents := map[string][]string{}
	for _, ofTable := range stored {
		for _, d := range ofTable.All {
			for _, input := range d.Analysis.Inputs {
				name := lineage.Unversioned(input)
				dependents[name] = append(dependents[name], d.Result.Name)
			}
		}
	}
	return dependents, nil
}

// KeepDerivations has a change keep a table's derivations for good, if other tables have rows that were made from it.
func (l *Lake) KeepDerivations(ctx context.Context, change *catalog.Change, table string) error {
	dependents, err := l.Dependents(ctx)
	if err != nil || len(dependents[table]) == 0 {
		return err
	}
	derivations, err := l.Derivations(ctx, table)
	for i := range derivations.All {
		derivations.All[i].LivesOn = true
	}
	derivations.Put(change, table)
	return err
}
