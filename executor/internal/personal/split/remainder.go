package split

import (
	"context"
	"regexp"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// keepRemaindersOutOfRows has those aggregates withhold their small cells that are joined back to people's rows. A
// remainder would match none of those, and nothing would count them as lost.
func (s *splitter) keepRemaindersOutOfRows() {
	for i, a := range s.aggregates {
		readsCells := regexp.MustCompile(`\b` + a.Table + `\b`).MatchString
		if slices.ContainsFunc(s.aggregates[i+1:], func(later Aggregate) bool { return readsCells(later.RowsSQL) }) {
			s.aggregates[i].CanFold = false
		}
	}
}

// markRemainder gives a query one more column, which says whether a row is a remainder, and reports whether it has.
// It leaves a query alone that has no such rows, or that aggregates them with others.
func (s *splitter) markRemainder(ctx context.Context, query sqltree.Node, name string) (bool, error) {
	if query.IsUnion() {
		return s.markRemainderInUnion(ctx, query, name)
	}
	if !query.IsSelect() || query.IsGrouped() {
		return false, nil
	}
	for _, source := range sqltree.Sources(query.From()) {
		if s.isFoldedTable(source.Node) {
			query.Append("select_list", sqltree.Column(RemainderColumn).As(name))
			return true, nil
		}
		if s.seesAddedColumns(ctx, query, source) {
			continue
		}
		inner := s.newName("remainder")
		isMarked, err := s.markRemainder(ctx, source.Query(), inner)
		if err != nil {
			return false, err
		}
		if isMarked {
			hideFromStars(query, source, inner)
			mark, err := s.parseExpression(ctx, "coalesce("+inner+", false) AS "+name)
			query.Append("select_list", mark)
			return true, err
		}
	}
	return false, nil
}

func (s *splitter) isFoldedTable(from sqltree.Node) bool {
	return slices.ContainsFunc(s.aggregates, func(a Aggregate) bool {
		return a.CanFold && from.Text("table_name") == a.Table && from.Text("schema_name") == ""
	})
}

func (s *splitter) markRemainderInUnion(ctx context.Context, union sqltree.Node, name string) (bool, error) {
	branches := union.Nodes("children")
	var unmarked []sqltree.Node
	for _, branch := range branches {
		isMarked, err := s.markRemainder(ctx, branch, name)
		if err != nil {
			return false, err
		}
		if !isMarked {
			unmarked = append(unmarked, branch)
		}
	}
	if len(unmarked) == len(branches) {
		return false, nil
	}
	never, err := s.parseExpression(ctx, "false AS "+name)
	if err != nil {
		return false, err
	}
	for _, branch := range unmarked {
		branch.Become(sqltree.Select(sqltree.Subquery(branch.Clone(), s.newName("rows")), sqltree.Star(), never))
	}
	return true, nil
}
