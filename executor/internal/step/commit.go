package step

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/internal/search"
)

// commitStaged makes the staged versions current, with their labels, lineage, offsets and decisions, in one
// transaction. A version may have been made from an earlier one in the same attempt.
func (a *Attempt) commitStaged(ctx context.Context, with catalog.Change) error {
	err := a.writeContributions(ctx)
	if err == nil {
		err = a.run.commitWithJournal(ctx, a.transaction(with))
	}
	if err != nil {
		if _, uncertain := errors.AsType[*lake.UncertainError](err); !uncertain {
			a.discardContributions(ctx)
			a.recordOutcome(audit.Abandoned)
		}
		return err
	}
	for _, s := range a.staged {
		if s.Plan.Streamed {
			a.run.streaming[s.Plan.To] = true
		}
	}
	return nil
}

func (a *Attempt) transaction(with catalog.Change) lake.Transaction {
	tx := lake.Transaction{Change: lake.CloneChange(with)}
	recordedSources := map[string]bool{}
	for _, s := range a.staged {
		p := s.Plan
		tx.Mutations = append(tx.Mutations, s.mutation())
		s.addMetadata(&tx.Change)
		s.addSymlinks(&tx.Change)
		s.addSpending(&tx.Change)
		// A step shares its source with its quarantine and its dead letters.
		if p.Load != nil && !recordedSources[p.Load.Relation.Name] {
			recordedSources[p.Load.Relation.Name] = true
			tx.Change.PutDataset(s.sourceDataset())
			p.Load.FirstLoad.Put(&tx.Change)
			search.PutSpelling(&tx.Change, p.Load.Relation.Name, p.Source.Name)
		}
		if a.run.emitsLineageEvents() && !a.run.streaming[p.To] {
			openlineage.Queue(&tx.Change, s.completedEvent())
		}
	}
	return tx
}

func (s *Staged) mutation() lake.Mutation {
	p := s.Plan
	m := lake.Mutation{
		Kind:     lake.Replace,
		Approval: s.approval,
		Outcome:  audit.Committed,
		Previous: p.Previous,
		Next:     s.Table,
		Inputs:   slices.Concat(query.Tables(p.Inputs), query.Tables(s.referenced), p.OtherInputs),
	}
	if s.onlyAddsRows() {
		m.Kind = lake.Extend
	}
	if s.draft != nil {
		m.Drafts = []*tables.Draft{s.draft.Draft}
	}
	return m
}

// onlyAddsRows reports whether the version has all the rows of the previous one, under the same labels.
func (s *Staged) onlyAddsRows() bool {
	previous, next := s.Plan.Previous, s.Table
	if s.Plan.Mode != "append" || !s.Plan.KeepsExistingRows() {
		return false
	}
	sameLabels := lake.LabelDigest(next.Relation) == lake.LabelDigest(previous.Relation)
	return sameLabels && next.Area == previous.Area && len(next.Closed) == 0
}

// addMetadata adds what the catalog keeps beside a version: its lineage, provenance, derivations, sketches and
// source position.
func (s *Staged) addMetadata(change *catalog.Change) {
	p := s.Plan
	p.Directives.Require(change)
	s.contributions.comparison.Require(change)
	s.derivations.Put(change, p.To)
	p.history.Record(change, s.Table.Dataset, p.outputProvenance, s.Table.Memory.Oldest)
	search.PutSpelling(change, p.To, p.Spelling)
	if s.sketches != nil {
		lake.PutSketches(change, p.To, s.sketches)
	}
	// A restore leaves the table's lineage and its steps' positions as they are.
	if p.Restores {
		return
	}
	change.Link = append(change.Link, p.edgeSets(p.edges(), p.explanation)...)
	if p.Load != nil && p.Load.Position != nil {
		change.PutJSON(lake.PositionKey(p.Memory.Fetched.Position), p.Load.Position)
	} else if outdated := p.Previous.Memory.Fetched.Position; outdated != "" {
		change.Delete = append(change.Delete, lake.PositionKey(outdated))
	}
}

// updateDerivations works out the table's derivations as they are once the staged version is part of it.
func (s *Staged) updateDerivations(ctx context.Context) error {
	p := s.Plan
	stored, err := p.Run.Lake.Derivations(ctx, p.To)
	if err != nil {
		return err
	}
	switch {
	case p.Restores:
		// The rows of any kept derivation may be back.
		for i := range stored.All {
			stored.All[i].Ended = 0
		}
	case p.HasRows:
		stored.All = s.withOwnDerivation(stored.All)
	}
	stored.All = slices.DeleteFunc(stored.All, func(d lake.Derivation) bool { return d.IsGone(s.Table) })
	s.Table.Memory.Waived = slices.ContainsFunc(stored.All, func(d lake.Derivation) bool { return len(d.Waivers) > 0 })
	s.derivations = stored
	return nil
}

// withOwnDerivation adds the step's derivation, in the place of an earlier one that made its rows the same way.
func (s *Staged) withOwnDerivation(earlier []lake.Derivation) []lake.Derivation {
	p := s.Plan
	own := p.derivation()
	own.Measured = withoutDifferences(s.measured)
	ownRecipe := recipeOf(own)
	var all []lake.Derivation
	for _, d := range earlier {
		if recipeOf(d) == ownRecipe {
			own.LivesOn = d.LivesOn
			// An empty measurement passes under any label, so it must not speak for the rows that are there.
			if p.KeepsExistingRows() && s.rows == 0 {
				own.Measured = d.Measured
			}
			continue
		}
		if d.Ended == 0 && !p.KeepsExistingRows() {
			d.Ended = s.Table.Version
		}
		all = append(all, d)
	}
	return append(all, own)
}

// derivation says how the step makes its rows. It lacks their measurement.
func (p *Plan) derivation() lake.Derivation {
	d := lake.Derivation{
		Analysis:  p.Analysis,
		Result:    p.Result,
		Anonymize: p.Anonymize,
		Waivers:   p.Waivers,
		Step:      new(*p.PolicyInput.Step),
		Inputs:    slices.Clone(p.PolicyInput.Inputs),
	}
	d.Step.LostColumns = nil // they are about this write, and no reason to close the table later
	for i := range d.Inputs {
		d.Inputs[i].Columns = nil // a later decision takes them from the tables, under their labels of that time
	}
	if p.report != nil {
		d.Report = &p.report.Outline
	}
	return d
}

// recipeOf returns a digest that is the same for two derivations that make their rows the same way.
func recipeOf(d lake.Derivation) string {
	return lake.Digest(d.Analysis, d.Result.ColumnNames(), d.Anonymize, d.Report)
}
