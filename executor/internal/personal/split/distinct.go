package split

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// splitDistinct handles a SELECT DISTINCT, or a UNION without ALL, as a grouping by all its columns.
func (s *splitter) splitDistinct(ctx context.Context, query sqltree.Node) error {
	if !s.hasPeople(query) {
		return nil
	}
	names, err := s.columnNames(ctx, query)
	if err != nil {
		return ctx.Err() // it is correlated; see splitGrouping
	}
	keys, err := s.selectedKeys(ctx, query)
	if err != nil || s.staysOnePersons(keys) {
		return err
	}
	grouped, err := s.distinctAsGrouping(ctx, query.Clone(), names)
	if err != nil {
		return err
	}
	isSplit, err := s.splitGrouping(ctx, grouped, true)
	if err != nil {
		return err
	}
	if !isSplit {
		return unsupported("a DISTINCT that is ordered by something that it does not select")
	}
	query.Become(grouped)
	return nil
}

// distinctAsGrouping returns a grouped SELECT with the same result. It reuses the query's parts.
func (s *splitter) distinctAsGrouping(ctx context.Context, query sqltree.Node, names []string) (sqltree.Node, error) {
	if query.IsSelect() {
		if err := s.orderByPosition(ctx, query); err != nil {
			return nil, err
		}
	} else {
		query["setop_all"] = true
	}
	columns := make([]string, len(names))
	selected := make([]sqltree.Node, len(names))
	for i, name := range names {
		columns[i] = fmt.Sprintf("%scolumn_%d", ownPrefix, i)
		selected[i] = sqltree.Column(columns[i]).As(name)
	}
	grouped := sqltree.Select(sqltree.Subquery(query, s.newName("rows"), columns...), selected...)
	grouped.GroupByFirst(len(names))
	// ORDER BY and LIMIT follow the grouping.
	isNotDistinct := func(modifier sqltree.Node) bool { return modifier.Text("type") != "DISTINCT_MODIFIER" }
	grouped["modifiers"] = sqltree.List(filter(query.Nodes("modifiers"), isNotDistinct))
	query["modifiers"] = []any{}
	return grouped, nil
}

// orderByPosition replaces the terms of ORDER BY that repeat a selected expression by its position.
func (s *splitter) orderByPosition(ctx context.Context, query sqltree.Node) error {
	terms := computedSortKeys(query)
	if len(terms) == 0 {
		return nil
	}
	expanded := query.Clone()
	if err := s.expandStars(ctx, expanded); err != nil {
		return err
	}
	for _, term := range terms {
		i := indexOf(expanded.Selected(), term)
		if i < 0 {
			return unsupported("a DISTINCT that is ordered by something that it does not select")
		}
		term.Become(sqltree.Integer(i + 1))
	}
	return nil
}
