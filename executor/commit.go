package executor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/lineage"
)

// commit makes staged versions current, with their labels, lineage and decisions, in one transaction.
// It is conditional on the tables and the rules being as they were judged. A version may read one before it.
func (r *run) commit(ctx context.Context, versions ...*staged) error {
	var change catalog.Change
	var decisions []catalog.AuditEntry
	change.Expect(rulesKey, r.rulesRevision)
	r.takeTurns(&change)
	maps.Copy(change.Require, r.begun)
	for _, s := range versions {
		s.addTo(&change)
		if !r.announced[s.plan.To] {
			r.tell(
				&change,
				s.plan.task,
				s.plan,
				func(step openlineage.Step) openlineage.Event { return step.Completed(s.rows) },
			)
		}
		s.decision.Outcome = "committed"
		decisions = append(decisions, s.decision)
	}
	// An interruption in mid-commit would leave it unknown whether the files are in use.
	err := cmp.Or(storage.Flush(ctx, r.lake), ctx.Err())
	if err == nil {
		err = r.write(context.WithoutCancel(ctx), change, decisions...)
		if err != nil && !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	for i, s := range versions {
		if err == nil {
			r.removeObsolete(ctx, s.table)
			continue
		}
		s.discard(ctx)
		decisions[i].Outcome = "abandoned"
	}
	if err != nil {
		r.decisions = append(r.decisions, decisions...)
		return cmp.Or(r.checkRules(ctx), err)
	}
	return nil
}

func (s *staged) addTo(change *catalog.Change) {
	p, t := s.plan, s.table
	change.Expect(directivesKey, p.directives.revision)
	// An input may grow meanwhile, or a long step would never get past a stream.
	for _, input := range withBeneath(slices.Concat(p.inputs, s.referenced)) {
		change.Expect(shapeKey(input.Name), input.shape)
	}
	if p.held != nil {
		change.Expect(shapeKey(p.held.Name), p.held.shape)
	}
	if old := p.previous; p.Mode == "append" && old.exists() && t.Area == old.Area && len(t.Closed) == 0 &&
		labelDigest(t.Relation) == labelDigest(old.Relation) {
		t.succeed(change, old)
	} else {
		t.replace(change, old)
	}
	p.putPosition(change)
	if p.Sink != nil && p.hasRows {
		change.Delete = append(change.Delete, p.deliveryKey())
	}
	change.PutJSON(derivationsKey(t.Name), s.derivations)
	if s.sketches != nil {
		change.PutJSON(sketchesKey(t.Name), storedSketches{s.sketches})
	}
	if p.load != nil &&
		!slices.ContainsFunc(
			change.Put,
			func(n catalog.Node) bool { return n.Key == catalog.DatasetKey(p.load.relation.Name) },
		) {
		change.PutDataset(catalog.Dataset{Relation: p.load.relation, Kind: catalog.Source, Updated: t.Updated})
		change.Expect(firstLoadKey(p.source), p.load.firstLoadRevision)
		if p.load.firstLoadRevision == 0 {
			change.PutJSON(firstLoadKey(p.source), firstLoad{p.load.firstLoad})
		}
	}
	if !p.restores {
		change.Link = append(
			change.Link,
			catalog.EdgeSet{Owner: "lineage " + t.Name, Edges: p.edges(), Replace: !p.appends()},
		)
	}
}

// replace makes t the table's current version, on the condition that the previous one still is.
func (t *table) replace(change *catalog.Change, previous *table) {
	change.PutJSON(shapeKey(t.Name), struct{}{})
	t.succeed(change, previous)
}

// succeed is replace for a version that has all rows of the previous one, under the same labels.
func (t *table) succeed(change *catalog.Change, previous *table) {
	change.Expect(catalog.DatasetKey(t.Name), previous.revision)
	change.Expect(fenceKey(t.Name), previous.fence)
	for version := max(previous.memory.Oldest, 1); version < t.memory.Oldest; version++ {
		change.Delete = append(change.Delete, catalog.VersionKey(t.Name, version))
	}
	change.PutDataset(t.Dataset)
	change.PutJSON(memoryKey(t.Name), t.memory)
}

// edges is the step's lineage, as the graph holds it.
func (p *plan) edges() []catalog.Edge {
	analysis, written := p.analysis, p.result
	if p.anonymize != nil {
		analysis, written = p.anonymize.Lineage(analysis), p.anonymize.Output()
	}
	// An append may spell and order the columns differently than its table.
	names := written.ColumnNames()
	for i, name := range names {
		stored, _ := p.output.Column(name)
		names[i] = stored.Name
	}
	// A column that no row has brought yet is not in the table, and a stand-in is not in the catalog.
	return slices.DeleteFunc(lineage.Edges(analysis, p.To, names), func(e catalog.Edge) bool {
		return e.To == catalog.ColumnKey(p.To, "") ||
			slices.ContainsFunc(p.inputs, func(t *table) bool { return t.standsIn && t.has(e.From) })
	})
}

// removeObsolete deletes the files that a version left behind. What it cannot delete, the next run tries again.
// A Delta log goes first, so that it names no file that is gone; if that fails, the run's end tries again and tells of it.
func (p *Project) removeObsolete(ctx context.Context, t *table) {
	ctx = context.WithoutCancel(ctx)
	if p.catchUp(ctx, t.Name); len(t.memory.Obsolete) == 0 || p.spare(ctx, t.memory.Obsolete) {
		return
	}
	for _, location := range t.memory.Obsolete {
		_ = p.lake.Remove(ctx, location)
	}
}
