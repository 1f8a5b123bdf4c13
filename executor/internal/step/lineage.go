package step

import (
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/byname"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/lineage"
)

// edges returns the step's lineage, as the catalog's graph holds it.
func (p *Plan) edges() []catalog.Edge {
	analysis := p.Analysis
	names := p.Result.ColumnNames()
	if p.Block != nil {
		analysis = p.Block.Lineage(analysis)
		names = p.Block.Output().ColumnNames()
	}
	// An append may spell the columns differently than its table. A column that the table lacks gets the name "".
	output := byname.Index(p.Output)
	for i, name := range names {
		stored, _ := output.Column(name)
		names[i] = stored.Name
	}
	// Both ends of an edge must be in the catalog. A new column is not until a row brings it, and a stand-in is not.
	return slices.DeleteFunc(lineage.Edges(analysis, p.To, names), func(e catalog.Edge) bool {
		return e.To == catalog.ColumnKey(p.To, "") || p.belongsToStandIn(e.From)
	})
}

func (p *Plan) belongsToStandIn(node catalog.Key) bool {
	for _, input := range p.Inputs {
		isColumn := func(c catalog.Column) bool { return node == catalog.ColumnKey(input.Name, c.Name) }
		if input.StandIn && (node == catalog.DatasetKey(input.Name) || slices.ContainsFunc(input.Columns, isColumn)) {
			return true
		}
	}
	return false
}

// lineageOwner names the set of edges that lead into a table.
func lineageOwner(table string) string {
	return "lineage " + table
}

func (r *Run) emitsLineageEvents() bool {
	receiver := r.Definition.OpenLineage
	return r.Mode == Commit && (receiver.URL != "" || receiver.File != "")
}

// EmitFailure queues the OpenLineage event for a step that has failed, was denied or was cancelled.
func (r *Run) EmitFailure(t Task, reason string, cancelled bool) {
	if r.emitsLineageEvents() {
		var change catalog.Change
		openlineage.Queue(&change, r.lineageEvent(t).Failed(reason, cancelled))
		r.Journal.put(change)
	}
}

// lineageEvent describes a step for OpenLineage, as far as that is possible without a plan.
func (r *Run) lineageEvent(t Task) openlineage.Step {
	job := t.Pipeline + "." + t.Name
	if t.Pipeline == "" {
		job = t.Name + "." + t.To
	}
	return openlineage.Step{
		Namespace:   r.Definition.OpenLineage.Namespace,
		Job:         job,
		Run:         r.ID,
		Description: t.Description,
		Output:      catalog.Relation{Name: t.To},
	}
}

// lineageEvent describes the step for OpenLineage, with its inputs and columns.
func (p *Plan) lineageEvent() openlineage.Step {
	event := p.Run.lineageEvent(p.Task)
	event.Output = p.Output
	event.Edges = p.edges()
	event.Expressions = p.explanation.expressions
	for _, input := range p.Inputs {
		event.Inputs = append(event.Inputs, input.Relation)
	}
	if p.Load == nil {
		return event
	}
	event.Inputs = []catalog.Relation{p.Load.Relation}
	// A path in the definition is public, but the one that is given to an ingest may name a protected file.
	isPublic := p.Pipeline != "" || !p.Load.Protected
	if p.Source.File != "" && isPublic && len(p.Uploaded) == 0 {
		event.File = p.Run.Lake.Resolve(p.Source.File)
	}
	return event
}
