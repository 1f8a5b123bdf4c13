package executor

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// derivations says how the rows of a table's kept versions came about, so that they can be
// labelled and judged again without their step, which may have changed since.
type derivations struct {
	All []derivation `json:"all"`
}

type derivation struct {
	Analysis  lineage.Analysis      `json:"analysis"`
	Result    catalog.Relation      `json:"result"`
	Anonymize *definition.Anonymize `json:"anonymize,omitempty"`
	Waivers   []catalog.Waiver      `json:"waivers,omitempty"`
	Step      *policy.Step          `json:"step"`
	Inputs    []policy.Table        `json:"inputs"`
	Measured  *policy.Measured      `json:"measured"`
	// Ended is the first version without these rows, or 0.
	Ended int64 `json:"ended,omitempty"`
}

func derivationsKey(table string) catalog.Key { return catalog.Key{Kind: "derivations", ID: table} }

// derive returns a table's derivations once a staged version is part of it.
func (r *run) derive(ctx context.Context, s *staged, measured *policy.Measured) (derivations, error) {
	p := s.plan
	stored, _, err := catalog.Read[derivations](ctx, r.store, derivationsKey(p.To))
	latest := derivation{
		Analysis:  p.analysis,
		Result:    p.result,
		Anonymize: p.Anonymize,
		Waivers:   p.Waivers,
		Step:      p.input.Step,
		Inputs:    p.input.Inputs,
		Measured:  measured,
	}
	if p.restores {
		for i := range stored.All {
			stored.All[i].Ended = 0
		}
	} else if p.hasRows {
		same := func(d derivation) string { return digest(d.Analysis, d.Result.ColumnNames(), d.Anonymize) }
		isSame := func(d derivation) bool { return same(d) == same(latest) }
		// An empty measurement passes under any label, and must not speak for the rows that are there.
		if i := slices.IndexFunc(stored.All, isSame); i >= 0 && p.appends() && s.rows == 0 {
			latest.Measured = stored.All[i].Measured
		}
		stored.All = slices.DeleteFunc(stored.All, isSame)
		for i := range stored.All {
			if d := &stored.All[i]; d.Ended == 0 && !p.appends() {
				d.Ended = s.table.Version
			}
		}
		stored.All = append(stored.All, latest)
	}
	stored.All = slices.DeleteFunc(stored.All, func(d derivation) bool { return d.isGone(s.table) })
	s.table.memory.Waived = slices.ContainsFunc(stored.All, func(d derivation) bool { return len(d.Waivers) > 0 })
	return stored, err
}

func (d derivation) isGone(t *table) bool { return d.Ended > 0 && d.Ended <= t.memory.Oldest }

// madeFrom returns, for each dataset, the tables that keep a version with rows made from it.
// The graph has only the inputs of a table's latest overwrite.
func (p *Project) madeFrom(ctx context.Context) (map[string][]string, error) {
	stored, err := catalog.ReadAll[derivations](ctx, p.store, catalog.Range{Kind: derivationsKey("").Kind})
	readers := map[string][]string{}
	for _, ofTable := range stored {
		for _, d := range ofTable.All {
			for _, input := range d.Analysis.Inputs {
				name := lineage.Unversioned(input)
				readers[name] = append(readers[name], d.Result.Name)
			}
		}
	}
	return readers, err
}
