package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/byname"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// findLostColumns looks for columns that the table has and the new rows lack, as after a rename in the source. They
// are NULL in those rows, which quietly changes the totals of any step that reads them.
func (p *Plan) findLostColumns(ctx context.Context) error {
	if p.Main() != p.To {
		return nil
	}
	output := byname.Index(p.Output)
	for _, c := range p.Previous.Columns {
		_, isWritten := output.Column(c.Name)
		if !p.lacksColumn(c.Name, isWritten) {
			continue
		}
		readers, err := p.stepsReading(ctx, c.Name)
		if err != nil {
			return err
		}
		if len(readers) > 0 {
			p.lostColumns = append(p.lostColumns, policy.LostColumn{Name: c.Name, ReadBy: readers})
		} else if !isWritten && p.wasLoadedLast(c.Name) {
			p.Notes = append(p.Notes, fmt.Sprintf("the source no longer has the column %q, so it is NULL", c.Name))
		}
	}
	return nil
}

// lacksColumn reports whether a column of the table is NULL in the newest rows, because their source lacks it.
func (p *Plan) lacksColumn(name string, isWritten bool) bool {
	if isWritten {
		isColumn := func(other string) bool { return strings.EqualFold(other, name) }
		return p.Load != nil && slices.ContainsFunc(p.Load.Discontinued, isColumn)
	}
	comesFromOtherStep := p.Shared && !p.wasLoadedLast(name)
	return p.KeepsExistingRows() && p.mayEvolve() && !comesFromOtherStep
}

func (p *Plan) wasLoadedLast(column string) bool {
	_, found := catalog.Relation{Columns: p.Previous.Memory.SourceColumns}.Column(column)
	return found
}

// stepsReading returns the steps, as PIPELINE/NAME, that read a column of the table when they last ran, and may
// do so again.
func (p *Plan) stepsReading(ctx context.Context, column string) ([]string, error) {
	edges, err := p.Run.Lake.Catalog.Walk(ctx, catalog.Walk{
		Start: []catalog.Key{catalog.ColumnKey(p.To, column)},
		Kinds: []string{catalog.EdgeDirect, catalog.EdgeIndirect},
		Depth: 1,
	})
	if err != nil {
		return nil, err
	}
	var readers []string
	for _, s := range p.Run.Definition.Steps() {
		leadsToStep := func(e catalog.Edge) bool { return e.Owner == lineageOwner(s.To) }
		if s.To != p.To && s.Main() == s.To && slices.ContainsFunc(edges, leadsToStep) && p.mayBeReadBy(ctx, s) {
			readers = append(readers, s.Pipeline+"/"+s.Name)
		}
	}
	return readers, nil
}

// mayBeReadBy is false for a step whose SQL no longer names the table. Nothing makes that step run before this one or
// after it, so its old lineage must not count. A report may also read a table to look up its subjects.
func (p *Plan) mayBeReadBy(ctx context.Context, other *definition.Step) bool {
	statement, err := query.OfStep(ctx, p.Run.Planner, other)
	isTarget := func(name string) bool { return lineage.Unversioned(name) == p.To }
	return err != nil || other.Anonymize != nil || slices.ContainsFunc(statement.Tables, isTarget)
}
