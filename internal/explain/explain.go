// Package explain records how the flows of lineage come about, and adds that to a graph.
//
// It keeps edges of its own beside the flows, between the same nodes. So they have a past as the flows do, and go with
// them into backups. No walk of lineage crosses them.
package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/lineage"
)

const (
	// edgeStep lies beside a flow between datasets. Its note is a lineage.PipelineStep, as JSON.
	edgeStep = "made_by"
	// edgeExpression lies beside a direct flow between columns. Its note is the expression.
	edgeExpression = "computed_as"
)

const maxExpressionBytes = 2000

// Shorten cuts an expression to the length that is kept.
func Shorten(expression string) string {
	if len(expression) > maxExpressionBytes {
		expression = expression[:maxExpressionBytes] + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(expression, "\x00", ""), "")
}

// Expression returns the edge that gives a direct flow the expression of the column that it leads to. Store it in the
// flow's own EdgeSet. The expression must have its literals masked.
func Expression(flow catalog.Edge, masked string) catalog.Edge {
	return catalog.Edge{Kind: edgeExpression, From: flow.From, To: flow.To, Note: Shorten(masked)}
}

// Expressions returns such an edge for each direct flow into a column that has an expression.
func Expressions(flows []catalog.Edge, masked map[catalog.Key]string) (edges []catalog.Edge) {
	for _, flow := range flows {
		if flow.Kind == catalog.EdgeDirect && masked[flow.To] != "" {
			edges = append(edges, Expression(flow, masked[flow.To]))
		}
	}
	return edges
}

// Steps returns the edges that name a step as the maker of the flows between datasets among some edges.
func Steps(flows []catalog.Edge, step lineage.PipelineStep) (edges []catalog.Edge) {
	note, _ := json.Marshal(step) // it has only texts
	for _, flow := range flows {
		if flow.Kind == catalog.EdgeFeeds {
			edges = append(edges, catalog.Edge{Kind: edgeStep, From: flow.From, To: flow.To, Note: string(note)})
		}
	}
	return edges
}

// Into returns the current flows from datasets into a dataset, and the edges that name their steps.
func Into(ctx context.Context, store catalog.Store, dataset string) (flows, steps []catalog.Edge, err error) {
	edges, err := store.Walk(ctx, catalog.Walk{
		Start:    []catalog.Key{catalog.DatasetKey(dataset)},
		Kinds:    []string{catalog.EdgeFeeds, edgeStep},
		Backward: true,
		Depth:    1,
	})
	for _, e := range edges {
		if e.Kind == edgeStep {
			steps = append(steps, e)
		} else {
			flows = append(flows, e)
		}
	}
	return flows, steps, err
}

// OwnEdgesInto returns the current flows into a table and its columns, with their steps and expressions. It leaves out
// what outside jobs have reported.
func OwnEdgesInto(ctx context.Context, store catalog.Store, table catalog.Relation) ([]catalog.Edge, error) {
	walk := catalog.Walk{
		Start:    []catalog.Key{catalog.DatasetKey(table.Name)},
		Kinds:    []string{catalog.EdgeFeeds, catalog.EdgeDirect, catalog.EdgeIndirect, edgeStep, edgeExpression},
		Backward: true,
		Depth:    1,
	}
	for _, c := range table.Columns {
		walk.Start = append(walk.Start, catalog.ColumnKey(table.Name, c.Name))
	}
	edges, err := store.Walk(ctx, walk)
	isReported := func(e catalog.Edge) bool { return strings.HasPrefix(e.Owner, catalog.ReportedBy) }
	return slices.DeleteFunc(edges, isReported), err
}

// MayRead reports whether a principal may read the definition of a pipeline, or of an outside job by its id.
type MayRead func(definition string) (bool, error)

// Graph gives a graph's edges their steps, and the expressions that the principal may read, as of some time or, if
// that is zero, now.
func Graph(ctx context.Context, store catalog.Store, g lineage.Graph, asOf time.Time, mayRead MayRead) error {
	found, err := read(ctx, store, g, asOf)
	if err != nil {
		return err
	}
	for i := range g.Edges {
		e := &g.Edges[i]
		if !e.Reported {
			e.Steps = found.steps[[2]string{found.datasets[e.From], found.datasets[e.To]}]
		}
		for _, stored := range found.expressions[[2]string{e.From, e.To}] {
			allowed, err := mayReadAll(definitionsOf(stored, e.Steps), mayRead)
			if err != nil {
				return err
			}
			if allowed && !slices.Contains(e.Expressions, stored.Note) {
				e.Expressions = append(e.Expressions, stored.Note)
			}
		}
		slices.Sort(e.Expressions)
	}
	return nil
}

// definitionsOf returns the job that has reported an expression, or else the pipelines that it may come from.
func definitionsOf(expression catalog.Edge, steps []lineage.PipelineStep) (definitions []string) {
	if id, isReported := strings.CutPrefix(expression.Owner, catalog.ReportedBy); isReported {
		return []string{catalog.ExternalID(catalog.SplitID(id))}
	}
	for _, step := range steps {
		definitions = append(definitions, step.Pipeline)
	}
	return definitions
}

// mayReadAll is false if there is nothing to ask about.
func mayReadAll(definitions []string, mayRead MayRead) (bool, error) {
	for _, definition := range definitions {
		if allowed, err := mayRead(definition); err != nil || !allowed {
			return false, err
		}
	}
	return len(definitions) > 0, nil
}

// explanations has what is stored about a graph's edges, by the ids of their ends.
type explanations struct {
	// datasets has the id of each node's dataset.
	datasets    map[string]string
	steps       map[[2]string][]lineage.PipelineStep
	expressions map[[2]string][]catalog.Edge
}

func read(ctx context.Context, store catalog.Store, g lineage.Graph, asOf time.Time) (explanations, error) {
	found := explanations{
		datasets:    map[string]string{},
		steps:       map[[2]string][]lineage.PipelineStep{},
		expressions: map[[2]string][]catalog.Edge{},
	}
	for _, n := range g.Nodes {
		found.datasets[n.ID] = n.Dataset
	}
	walk := catalog.Walk{Kinds: []string{edgeStep, edgeExpression}, Backward: true, Depth: 1, AsOf: asOf}
	walk.Start = found.targets(g)
	stored, err := store.Walk(ctx, walk)
	if err != nil {
		return found, err
	}
	slices.SortFunc(stored, func(a, b catalog.Edge) int { return cmp.Compare(a.Note, b.Note) })
	for _, e := range stored {
		ends := [2]string{e.From.ID, e.To.ID}
		if e.Kind == edgeExpression {
			found.expressions[ends] = append(found.expressions[ends], e)
			continue
		}
		var step lineage.PipelineStep
		if err := json.Unmarshal([]byte(e.Note), &step); err != nil {
			return found, err
		}
		found.steps[ends] = append(found.steps[ends], step)
	}
	if asOf.IsZero() {
		err = found.addLastWriters(ctx, store, g)
	}
	return found, err
}

// targets returns the columns and the datasets that a graph's edges lead into.
func (x explanations) targets(g lineage.Graph) (keys []catalog.Key) {
	seen := map[catalog.Key]bool{}
	add := func(key catalog.Key) {
		if !seen[key] {
			seen[key] = true
			keys = append(keys, key)
		}
	}
	for _, e := range g.Edges {
		add(catalog.DatasetKey(x.datasets[e.To]))
		if e.Kind == catalog.EdgeDirect {
			add(catalog.Key{Kind: catalog.KindColumn, ID: e.To})
		}
	}
	return keys
}

// addLastWriters stands in for the steps that earlier releases have not recorded, until a table's step next runs.
func (x explanations) addLastWriters(ctx context.Context, store catalog.Store, g lineage.Graph) error {
	explained := map[string]bool{}
	for ends := range x.steps {
		explained[ends[1]] = true
	}
	writers := map[string][]lineage.PipelineStep{}
	for _, e := range g.Edges {
		from, to := x.datasets[e.From], x.datasets[e.To]
		if e.Reported || e.Symlink || explained[to] {
			continue
		}
		if _, known := writers[to]; !known {
			d, _, err := catalog.Read[catalog.Dataset](ctx, store, catalog.DatasetKey(to))
			if err != nil {
				return err
			}
			writers[to] = nil
			if d.Step != "" {
				writers[to] = []lineage.PipelineStep{{Pipeline: d.Pipeline, Name: d.Step}}
			}
		}
		x.steps[[2]string{from, to}] = writers[to]
	}
	return nil
}
