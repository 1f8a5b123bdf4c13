package labels

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/report"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// visit works out a dataset's labels again, from the stewards' marks and from those of its inputs.
func (r *relabelling) visit(ctx context.Context, name string) error {
	t, err := r.dataset(ctx, name)
	if err != nil {
		return err
	}
	if t.Kind == catalog.Source {
		return r.tighten(t, r.directives.ApplyMarks(t.Relation, nil))
	}
	derivations, err := r.derivationsOf(ctx, name)
	if err != nil {
		return err
	}
	for _, d := range derivations.All {
		if d.IsGone(t) {
			continue
		}
		if err := r.deriveAgain(ctx, t, d); err != nil {
			return err
		}
	}
	return nil
}

// deriveAgain labels the rows of one derivation as they would be labelled today, and tightens their table to match.
func (r *relabelling) deriveAgain(ctx context.Context, t *lake.Table, d lake.Derivation) error {
	inputs, err := r.inputLabels(ctx, d)
	if err != nil {
		return err
	}
	result := lineage.Tighten(d.Result, d.Analysis.Label(t.Name, d.Result.Columns, inputs))
	result = r.directives.ApplyMarks(result, d.Anonymize)

	isOpen := t.Area == catalog.Open
	now := r.applyBlock(ctx, d, inputs, result, isOpen)
	if isOpen {
		allowed, err := r.judgeAgain(ctx, t, d, inputs, result, now)
		if err != nil {
			return err
		}
		if !allowed && now.block != nil {
			// A release that no longer passes lifts no restriction.
			now = r.applyBlock(ctx, d, inputs, result, false)
		}
	}
	output := now.output
	if d.Ended > 0 {
		if err := r.tightenOldVersions(ctx, output, d.Ended); err != nil {
			return err
		}
	}
	return r.tighten(t, output)
}

// anonymized is what a derivation's anonymize block makes of its result.
type anonymized struct {
	output catalog.Relation
	// block and report are as in policy.Input.
	block  *policy.Anonymize
	report *policy.Report
}

// applyBlock labels what comes of a derivation's result. A block that can no longer be bound, for want of its hierarchy
// file, counts as none and so lifts nothing.
func (r *relabelling) applyBlock(
	ctx context.Context, d lake.Derivation, inputs map[string]catalog.Relation, result catalog.Relation, release bool,
) anonymized {
	switch {
	case d.Anonymize == nil, d.Report != nil && !release:
		return anonymized{output: result}
	case d.Report != nil:
		labels := d.Report.Label(inputs, r.directives.MarksOn(result))
		return anonymized{output: labels.Output, block: report.BlockFacts(d.Anonymize), report: &labels.Facts}
	}
	block, err := r.labels.Reader.BindAnonymize(ctx, r.planner, d.Anonymize, result, release)
	if err != nil {
		return anonymized{output: result}
	}
	return anonymized{output: block.Output(), block: block.Policy()}
}

// judgeAgain asks the gate whether a derivation's rows could be written today, with what was measured then.
// If not, it closes their table.
func (r *relabelling) judgeAgain(
	ctx context.Context,
	t *lake.Table,
	d lake.Derivation,
	inputs map[string]catalog.Relation,
	result catalog.Relation,
	now anonymized,
) (allowed bool, err error) {
	input := policy.Input{
		Action:    "write",
		Phase:     "after",
		Principal: authz.System(r.labels.Definition, "labels"),
		Object:    t.Name,
		Step:      d.Step,
		Inputs:    withColumns(d, inputs),
		Target:    authz.Target(result, t.Area),
		Anonymize: now.block,
		Report:    now.report,
		Measured:  d.Measured,
	}
	authz.AddWaivers(&input, r.labels.Definition, d.Waivers)
	planned, err := r.provenanceOf(ctx, t, d)
	if err != nil {
		return false, err
	}
	decision, conditions, err := r.labels.Guard.JudgePlanned(ctx, input, planned)
	if err != nil {
		return false, err
	}
	lake.ExpectAll(&r.change, conditions)
	decision.Outcome = audit.Relabelled
	if !decision.Allowed {
		decision.Outcome = audit.Closed
		if len(t.Closed) == 0 {
			r.changed[t.Name] = true
		}
		t.Closed = decision.Violations
	}
	r.decisions = append(r.decisions, decision)
	return decision.Allowed, nil
}

// withColumns returns the tables that a derivation has read, each with its columns under today's labels.
func withColumns(d lake.Derivation, inputs map[string]catalog.Relation) []policy.Table {
	used := map[string]bool{}
	for ref := range query.UsedColumns(d.Analysis) {
		used[provenance.Node(lineage.Unversioned(ref.Table), ref.Column)] = true
	}
	relations := map[string]catalog.Relation{}
	for name, relation := range inputs {
		relations[lineage.Unversioned(name)] = relation
	}
	tables := slices.Clone(d.Inputs)
	for i, table := range tables {
		columns := access.InputColumns(relations[table.Name])
		for j, c := range columns {
			columns[j].Used = used[provenance.Node(table.Name, c.Name)]
		}
		tables[i].Columns = columns
	}
	return tables
}

// provenanceOf returns what a derivation's result was made from.
func (r *relabelling) provenanceOf(ctx context.Context, t *lake.Table, d lake.Derivation) (access.Planned, error) {
	version := t.Version
	if d.Ended > 0 {
		version = d.Ended - 1
	}
	stored, err := r.labels.Guard.Provenance(ctx, t.Name, version)
	if err != nil {
		return access.Planned{}, err
	}
	// The table's own provenance lacks the result's columns that an anonymize block has dropped or measured.
	graph := provenance.Graph{}
	graph.Merge(stored)
	graph.AddFlows(t.Name, d.Result.ColumnNames(), d.Analysis)
	for _, input := range d.Inputs {
		ofInput, err := r.labels.Guard.Provenance(ctx, input.Name, input.Version)
		if err != nil {
			return access.Planned{}, err
		}
		graph.Merge(ofInput)
	}
	return access.Planned{Target: graph}, nil
}

// inputLabels returns what a derivation has read, under today's labels.
func (r *relabelling) inputLabels(ctx context.Context, d lake.Derivation) (map[string]catalog.Relation, error) {
	inputs := map[string]catalog.Relation{}
	for _, name := range d.Analysis.Inputs {
		input, err := r.dataset(ctx, lineage.Unversioned(name))
		if err != nil {
			return nil, err
		}
		relation := input.Relation
		relation.Columns = slices.Concat(relation.Columns, r.droppedColumns[input.Name])
		inputs[name] = relation
	}
	return inputs, nil
}

// tighten gives a dataset any stricter labels that fresh has. If that changes anything, it queues the dependents.
func (r *relabelling) tighten(t *lake.Table, fresh catalog.Relation) error {
	droppedChanged := r.tightenDroppedColumns(t, fresh)
	tightened := lineage.Tighten(t.Relation, fresh)
	if isStricter(tightened, t.Relation) {
		t.Relation = tightened
		r.changed[t.Name] = true
	} else if !droppedChanged {
		return nil
	}
	dependents, err := r.dependents()
	if err != nil {
		return err
	}
	for _, name := range dependents[t.Name] {
		if !slices.Contains(r.queue, name) {
			r.queue = append(r.queue, name)
		}
	}
	return nil
}

// tightenDroppedColumns notes the restricted columns in fresh that the dataset no longer has, and reports whether
// any of them has a new class.
func (r *relabelling) tightenDroppedColumns(t *lake.Table, fresh catalog.Relation) bool {
	dropped := catalog.Relation{Name: t.Name, Columns: r.droppedColumns[t.Name]}
	before := lake.LabelDigest(dropped)
	for _, c := range fresh.Columns {
		_, inTable := t.Column(c.Name)
		_, noted := dropped.Column(c.Name)
		if c.Restricted() && !inTable && !noted {
			dropped.Columns = append(dropped.Columns, c)
		}
	}
	dropped.Columns = lineage.Tighten(dropped, fresh).Columns
	r.droppedColumns[t.Name] = dropped.Columns
	return lake.LabelDigest(dropped) != before
}

// tightenOldVersions relabels a table's versions before the given one. They may have columns that it has dropped since.
func (r *relabelling) tightenOldVersions(ctx context.Context, fresh catalog.Relation, before int64) error {
	versions, err := r.labels.Lake.Versions(ctx, fresh.Name)
	if err != nil {
		return err
	}
	for _, v := range versions {
		key := catalog.VersionKey(v.Name, v.Version)
		if edited, ok := r.oldVersions[key]; ok {
			v = edited
		}
		tightened := lineage.Tighten(v.Relation, fresh)
		if v.Version < before && isStricter(tightened, v.Relation) {
			v.Relation = tightened
			r.oldVersions[key] = v
		}
	}
	return nil
}
