package executor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

func (l lakeView) Reclassify(ctx context.Context, who policy.Principal, request service.Reclassification) (result service.Relabelled, err error) {
	input := policy.Input{Action: "reclassify", Principal: who, Object: request.Column}
	if err := l.guard.Commit(ctx, input, catalog.Change{}); err != nil {
		return result, err
	}
	described, err := l.service.Describe(ctx, who, service.Ref{Name: request.Column})
	if err == nil && (strings.Count(request.Column, ".") < 2 || described.Kind == catalog.External || len(described.Columns) != 1) {
		err = fault.Invalidf("name a column of the lake, as ZONE.TABLE.COLUMN")
	}
	if err != nil {
		return result, err
	}
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return result, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	column := described.Columns[0].Column
	if request.Column, err = l.earliestCopy(ctx, described.ID, column); err != nil {
		return result, err
	}
	mark, id := service.Mark{Reclassification: request, Author: who.Name, Time: time.Now().UTC()}, strings.ToLower(request.Column)
	result, err = l.relabel(ctx, planner, func(r *relabelling) error {
		if _, marked := r.directives.Marks[id]; !marked && !request.Class.Restricted() {
			return fault.Invalidf("no steward has given %s a class; what the definition declares is changed there", request.Column)
		}
		marks := map[string]service.Mark{}
		maps.Copy(marks, r.directives.Marks)
		if delete(marks, id); request.Class.Restricted() {
			parts := strings.SplitN(id, ".", 3)
			marks[id], r.queue = mark, []string{parts[0] + "." + parts[1]}
		}
		r.directives.Marks = marks
		r.directives.put(&r.change)
		return nil
	})
	result.Marks = append(result.Marks, mark)
	return result, err
}

// earliestCopy returns the column that takes a label in another's place: its origin, unless that is gone.
func (p *Project) earliestCopy(ctx context.Context, table string, column catalog.Column) (string, error) {
	own, origin := catalog.ColumnID(table, column.Name), strings.SplitN(column.Origin, ".", 3)
	// A pseudonym is no copy of its origin's values.
	if len(column.Domains) > 0 || len(origin) < 3 {
		return own, nil
	}
	found, err := p.readTables(ctx, origin[0]+"."+origin[1])
	if err != nil {
		return "", err
	}
	if _, kept := found[0].Column(origin[2]); !kept {
		return own, nil
	}
	return column.Origin, nil
}

func (l lakeView) Reclassified(ctx context.Context, who policy.Principal) (service.Relabelled, error) {
	result := service.Relabelled{Marks: []service.Mark{}, Tables: []string{}, Closed: []service.ClosedTable{}}
	if err := l.guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return result, err
	}
	d, err := l.readDirectives(ctx)
	for _, id := range slices.Sorted(maps.Keys(d.Marks)) {
		result.Marks = append(result.Marks, d.Marks[id])
	}
	return result, cmp.Or(err, l.eachTable(ctx, func(t *table) error {
		if len(t.Closed) > 0 {
			result.Closed = append(result.Closed, closedTable(t))
		}
		return nil
	}))
}
