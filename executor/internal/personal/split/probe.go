package split

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
	"github.com/sluice-data/sluice/lineage"
)

// tracedColumn is a column of a query's result.
type tracedColumn struct {
	catalog.Column
	// tables has the tables of which it is an unchanged copy.
	tables []string
}

// trace binds a query, and returns its columns with their labels.
func (s *splitter) trace(ctx context.Context, query sqltree.Node) ([]tracedColumn, error) {
	sql, err := s.Planner.SQL(ctx, query)
	if err != nil {
		return nil, err
	}
	plan, columns, err := s.Planner.Bind(ctx, sql)
	if err != nil {
		return nil, err
	}
	analysis, err := lineage.Trace(plan, s.relations)
	if err != nil {
		return nil, err
	}
	if len(analysis.Outputs) != len(columns) {
		return nil, unsupported("a query whose plan and result differ in width")
	}
	traced := make([]tracedColumn, len(columns))
	for i, labelled := range analysis.Label("probe", columns, s.relations).Columns {
		traced[i].Column = labelled
		for _, ref := range analysis.Outputs[i].Copies {
			traced[i].tables = append(traced[i].tables, ref.Table)
		}
	}
	return traced, nil
}

// columnNames binds a query, and returns the names of its columns.
func (s *splitter) columnNames(ctx context.Context, query sqltree.Node) ([]string, error) {
	sql, err := s.Planner.SQL(ctx, query)
	if err != nil {
		return nil, err
	}
	columns, err := s.Planner.Columns(ctx, sql)
	return catalog.Relation{Columns: columns}.ColumnNames(), err
}

// bindsAlone reports whether a query binds without the queries around it. As the whole statement binds, one that does
// not is correlated. Any other failure, such as a cancellation, comes up again in the next call of the planner.
func (s *splitter) bindsAlone(ctx context.Context, query sqltree.Node) bool {
	_, err := s.columnNames(ctx, query)
	return !isUnbound(err)
}

// columnNamesOf returns the names of a FROM item's columns.
func (s *splitter) columnNamesOf(ctx context.Context, from sqltree.Node) ([]string, error) {
	return s.columnNames(ctx, sqltree.Select(from, sqltree.Star()))
}

// parseQuery returns the tree of a SELECT that this package has written.
func (s *splitter) parseQuery(ctx context.Context, format string, args ...any) (sqltree.Node, error) {
	return s.Planner.Tree(ctx, fmt.Sprintf(format, args...))
}

// parseExpression returns the tree of an expression that this package has written.
func (s *splitter) parseExpression(ctx context.Context, sql string) (sqltree.Node, error) {
	query, err := s.Planner.Tree(ctx, "SELECT "+sql)
	if err != nil {
		return nil, err
	}
	return query.Selected()[0], nil
}

// expressionSQL returns the text of an expression, without its alias.
func (s *splitter) expressionSQL(ctx context.Context, expression sqltree.Node) (string, error) {
	sql, err := s.Planner.SQL(ctx, sqltree.Select(nil, expression.As("")))
	return strings.TrimPrefix(sql, "SELECT "), err
}

// overSameRows returns a SELECT of some expressions over the rows that another SELECT has before it groups them.
func overSameRows(query sqltree.Node, selected ...sqltree.Node) sqltree.Node {
	rows := sqltree.Select(query.From(), selected...)
	rows["where_clause"] = query["where_clause"]
	rows["sample"] = query["sample"]
	return rows
}
