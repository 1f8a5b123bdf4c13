package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/formula"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/byname"
	"github.com/sluice-data/sluice/internal/explain"
	"github.com/sluice-data/sluice/lineage"
)

// explanation says how a step's lineage comes about. It is in none of the step's digests.
type explanation struct {
	// expressions has the expression of each column that is no plain copy, with its literals masked.
	expressions map[catalog.Key]string
	// formerOwners own the edges that name the table's other steps, whose rows an overwrite replaces.
	formerOwners []string
}

func (p *Plan) explain(ctx context.Context) (x explanation, err error) {
	if p.Restores {
		return x, nil
	}
	if x.expressions, err = p.expressions(ctx); err != nil || p.KeepsExistingRows() {
		return x, err
	}
	_, named, err := explain.Into(ctx, p.Run.Lake.Catalog, p.To)
	for _, e := range named {
		if e.Owner != p.stepOwner() && !slices.Contains(x.formerOwners, e.Owner) {
			x.formerOwners = append(x.formerOwners, e.Owner)
		}
	}
	return x, err
}

// stepOwner names the set of edges that name the step.
func (p *Plan) stepOwner() string {
	return "step " + p.To + " " + lake.Digest(p.Pipeline, p.Name)[:16]
}

func (p *Plan) stepEdges(flows []catalog.Edge) []catalog.Edge {
	return explain.Steps(flows, lineage.PipelineStep{Pipeline: p.Pipeline, Name: p.Name, Description: p.Description})
}

// edgeSets returns the step's flows with their explanation, as the catalog stores them.
func (p *Plan) edgeSets(flows []catalog.Edge, x explanation) []catalog.EdgeSet {
	withExpressions := slices.Concat(flows, explain.Expressions(flows, x.expressions))
	sets := []catalog.EdgeSet{
		{Owner: lineageOwner(p.To), Edges: withExpressions, Replace: !p.KeepsExistingRows()},
		{Owner: p.stepOwner(), Edges: p.stepEdges(flows), Replace: true},
	}
	for _, owner := range x.formerOwners {
		sets = append(sets, catalog.EdgeSet{Owner: owner, Replace: true})
	}
	return sets
}

// refreshExplanation brings the explanation up to date for a step that has nothing to write, as after a change to its
// name or description, or an upgrade.
func (p *Plan) refreshExplanation(ctx context.Context) error {
	store := p.Run.Lake.Catalog
	recorded, named, err := explain.Into(ctx, store, p.To)
	if err != nil {
		return err
	}
	// An append may have been edited since its last rows, so only the flows that are recorded are explained.
	flows := slices.DeleteFunc(p.edges(), func(e catalog.Edge) bool {
		return p.KeepsExistingRows() && !slices.ContainsFunc(recorded, hasEnds(e))
	})
	isMissing := func(e catalog.Edge) bool {
		return !slices.ContainsFunc(named, func(stored catalog.Edge) bool {
			return hasEnds(e)(stored) && stored.Note == e.Note
		})
	}
	if !slices.ContainsFunc(p.stepEdges(flows), isMissing) {
		return nil
	}
	x, err := p.explain(ctx)
	if err != nil {
		return err
	}
	change := catalog.Change{Link: p.edgeSets(flows, x)}
	change.Expect(catalog.DatasetKey(p.To), p.Previous.Revisions.Dataset)
	if err := store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) { // the other writer has explained it
		return err
	}
	return nil
}

func hasEnds(e catalog.Edge) func(catalog.Edge) bool {
	return func(other catalog.Edge) bool { return other.From == e.From && other.To == e.To }
}

// expressions returns what the step's SQL and its anonymize block make of each column of the table.
func (p *Plan) expressions(ctx context.Context) (map[catalog.Key]string, error) {
	formulas, err := p.formulas(ctx)
	if err != nil {
		return nil, err
	}
	names := p.Result.ColumnNames()
	if p.Block != nil {
		names, formulas = p.Block.Output().ColumnNames(), p.Block.Formulas(formulas)
	}
	expressions := map[catalog.Key]string{}
	output := byname.Index(p.Output)
	for i, f := range formulas {
		if p.releases() && f.Text != "" {
			f = formula.Formula{Text: fmt.Sprintf("%s, in groups of at least %d", f.Text, p.Anonymize.K)}
		}
		if stored, found := output.Column(names[i]); found && f.Text != "" && !f.IsCopy {
			expressions[catalog.ColumnKey(p.To, stored.Name)] = f.Text
		}
	}
	return expressions, nil
}

// formulas returns one for each column of the step's result. It fails only if the context has ended: a step does not
// fail for want of an explanation.
func (p *Plan) formulas(ctx context.Context) ([]formula.Formula, error) {
	names := p.Result.ColumnNames()
	formulas := make([]formula.Formula, len(names))
	if p.Load != nil {
		for i, name := range names {
			formulas[i] = formula.Formula{Text: name, IsCopy: true}
		}
	}
	if p.Statement.SQL == "" {
		return formulas, nil
	}
	tree, err := p.Run.Planner.Tree(ctx, p.Statement.SQL)
	if err != nil {
		return formulas, ctx.Err()
	}
	found, err := formula.Of(ctx, p.Run.Planner, tree, names, p.inputColumns)
	if err != nil {
		return formulas, ctx.Err()
	}
	return found, nil
}

func (p *Plan) inputColumns(path []string) []string {
	name := strings.ToLower(strings.Join(path, "."))
	for _, input := range p.Inputs {
		if input.Ref() == name {
			return input.ColumnNames()
		}
	}
	return nil
}
