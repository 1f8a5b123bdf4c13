package query

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/lineage"
)

// SkipUnneeded keeps a session from unsealing the columns that its statement does not use, and the rows past its LIMIT.
// Located are the session's inputs, with all their screens.
func (r *Reader) SkipUnneeded(
	ctx context.Context, planner Planner, located []engine.Input, inputs []*Input, a lineage.Analysis,
) error {
	needs := columnNeeds{reader: r, planner: planner, located: located, columns: map[string][]string{}}
	if err := needs.add(ctx, inputs, a); err != nil {
		return err
	}
	for i, in := range located {
		needed, isKnown := needs.columns[strings.ToLower(in.Table)]
		if !isKnown || in.View != "" {
			continue
		}
		isNeeded := func(name string) bool { return slices.Contains(needed, name) }
		located[i].Unread = slices.DeleteFunc(in.ColumnNames(), isNeeded)
		// A screen, a row filter or a view may leave rows out, so that the limit is reached later.
		if in.Screen == nil && !in.HidesRows && len(located) == 1 {
			located[i].RowLimit = a.RowLimit
		}
	}
	return nil
}

// columnNeeds collects the columns that a statement needs, down through its views.
type columnNeeds struct {
	reader  *Reader
	planner Planner
	located []engine.Input
	// columns has their names, by the input's Ref.
	columns map[string][]string
}

// add notes what one statement needs of its inputs.
func (n columnNeeds) add(ctx context.Context, inputs []*Input, a lineage.Analysis) error {
	for _, in := range inputs {
		needed := usedColumnsOf(in, a)
		for _, located := range n.located {
			if strings.ToLower(located.Table) == in.Ref() {
				needed = append(needed, located.ScreenReads...)
			}
		}
		n.columns[in.Ref()] = append(n.columns[in.Ref()], needed...)
		if in.Memory.View == nil {
			continue
		}
		if err := n.addView(ctx, in, needed); err != nil {
			return err
		}
	}
	return nil
}

// usedColumnsOf names the columns of an input that a statement may use.
func usedColumnsOf(in *Input, a lineage.Analysis) []string {
	names := in.visible().ColumnNames()
	if !slices.Contains(a.Inputs, in.Ref()) {
		return names
	}
	used := UsedColumns(a)
	return slices.DeleteFunc(names, func(name string) bool { return !used[lineage.Ref{Table: in.Ref(), Column: name}] })
}

// addView notes what a view needs to give some of its columns.
func (n columnNeeds) addView(ctx context.Context, view *Input, wanted []string) error {
	sql, err := n.reader.viewSQL(ctx, view)
	if err != nil {
		return err
	}
	statement := Statement{Statement: engine.Statement{SQL: sql}, Spellings: view.Memory.View.Spellings}
	_, a, err := n.reader.Analyse(ctx, n.planner, statement, view.Beneath)
	if err != nil {
		return err
	}
	for i, column := range view.Columns[:min(len(view.Columns), len(a.Outputs))] {
		if !slices.Contains(wanted, column.Name) {
			a.Outputs[i] = lineage.Output{}
		}
	}
	return n.add(ctx, view.Beneath, a)
}
