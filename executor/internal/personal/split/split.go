// Package split cuts a report's SELECT at its cell aggregates: the groupings, DISTINCTs and PIVOTs that put several
// people's rows together.
//
// Each cell aggregate becomes a query for the rows beneath it, with their subject, and a list of keys and measures. In
// the statement, a table of released cells takes its place. What is left of the statement reads only those tables and
// data that is nobody's.
//
// The package edits syntax, and asks the tracer whose rows a piece has. The gate does not rely on it for that: the
// package report traces the finished pieces again, and those are what is judged and what runs.
package split

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
	"github.com/sluice-data/sluice/internal/fault"
)

// The columns that Sluice adds.
const (
	// SubjectColumn says whose each of an aggregate's rows is.
	SubjectColumn = "sluice_subject"
	// SetColumn has the index of a cell's grouping set.
	SetColumn = "sluice_set"
	// RemainderColumn marks the cell into which small ones are folded. OtherColumn is its name in the result.
	RemainderColumn = "sluice_remainder"
	OtherColumn     = "is_other"

	// ownPrefix starts every name that this package makes up.
	ownPrefix = "sluice_"
)

const (
	maxAggregates   = 64
	maxGroupingSets = 64
)

// Options is what a statement is split against.
type Options struct {
	// Planner must know the statement's tables. Split declares the tables of cells in it.
	Planner *engine.Planner
	// Tables has the statement's tables, by the names that it has for them.
	Tables map[string]catalog.Dataset
	// Subject, if set, is a kind of person, or a column that holds a person's key.
	Subject string
	// Fold is set if small cells are to be folded into a remainder.
	Fold bool
	// SkipNullKeys is set if a look-up must say that it ignores rows without the key, which match nothing anyway. The
	// check of a private report needs that, and for any other it would change the lineage.
	SkipNullKeys bool
	// Referenced declares and returns the table that keeps the source with a referenced column, if there is one.
	Referenced func(ctx context.Context, columnID string) (table catalog.Dataset, found bool, err error)
}

// Statement is a SELECT in pieces.
type Statement struct {
	// Aggregates are in the order in which they can be computed: the rows of one may read the cells of earlier ones.
	Aggregates []Aggregate
	// ResultSQL selects the statement's result. If Fold was set, OtherColumn may follow the statement's own columns.
	ResultSQL string
	// Ordered is set if the statement ends with an ORDER BY.
	Ordered bool
	// CombinesCells is set if a value of the result may be made of several cells: by a window, or by grouping again.
	CombinesCells bool
}

// Aggregate is one cell aggregate.
type Aggregate struct {
	// Table is where its cells are to be put. Columns are that table's: the keys, the measures, SetColumn and
	// RemainderColumn.
	Table   string
	Columns []catalog.Column
	// RowsSQL selects the keys, the columns that the measures read, and SubjectColumn.
	RowsSQL  string
	Keys     []Key
	Measures []Measure
	// Sets has the indexes of the keys in each grouping set.
	Sets [][]int
	// CanFold is set if a remainder makes sense among its cells.
	CanFold bool
}

// Key is what an aggregate groups by.
type Key struct {
	// Name is for messages, and holds no literal. Column is its column among both the rows and the cells.
	Name, Column string
}

// Obstacle says why a statement cannot be split, and what to do about it. It quotes no literal.
type Obstacle struct{ Reason, Fix string }

func (o *Obstacle) Error() string { return o.Reason + "; " + o.Fix }

// unsupported returns the obstacle for SQL that is valid, but that this package cannot take apart.
func unsupported(what string) *Obstacle {
	return &Obstacle{
		Reason: "people cannot be counted in " + what,
		Fix:    "write it another way, or compute that part in a protected step that keeps the subject's key",
	}
}

// Split cuts a statement that binds. The result has no aggregates if the statement has no cell aggregate. If the error
// is an *Obstacle, the statement has one whose people cannot be counted.
func Split(ctx context.Context, sql string, o Options) (Statement, error) {
	s := newSplitter(o)
	statement, err := s.split(ctx, sql)
	// The statement binds, so a piece that does not has met a limit of this package.
	if isUnbound(err) {
		return Statement{}, unsupported("this query, since a part of it does not bind apart from the rest")
	}
	return statement, err
}

type splitter struct {
	Options
	// relations has the labels of every table that a piece may read, by the name that a bound plan has for it.
	relations  map[string]catalog.Relation
	aggregates []Aggregate
	// madeUpNames counts the calls of newName.
	madeUpNames int
}

func newSplitter(o Options) *splitter {
	s := &splitter{Options: o, relations: map[string]catalog.Relation{}}
	for name, table := range o.Tables {
		s.relations[name] = table.Relation
	}
	return s
}

func (s *splitter) split(ctx context.Context, sql string) (Statement, error) {
	root, err := s.Planner.Tree(ctx, sql)
	if err != nil {
		return Statement{}, err
	}
	names, err := s.columnNames(ctx, root)
	if err != nil {
		return Statement{}, err
	}
	if errors.Is(sqltree.InlineCTEs(root), sqltree.ErrTooLarge) {
		return Statement{}, unsupported("a query that is this large with its WITH clauses written out")
	}
	if err := s.visit(ctx, root, true); err != nil {
		return Statement{}, err
	}
	if len(s.aggregates) == 0 {
		return Statement{}, s.whyNoAggregate(root)
	}
	s.keepRemaindersOutOfRows()
	statement := Statement{Aggregates: s.aggregates, Ordered: len(root.SortKeys()) > 0}
	root.Walk(func(n sqltree.Node) bool {
		statement.CombinesCells = statement.CombinesCells || n.Is("WINDOW") || n.IsGrouped()
		return true
	})
	if s.Fold {
		if _, err := s.markRemainder(ctx, root, OtherColumn); err != nil {
			return Statement{}, err
		}
	}
	// A column without an alias is named after its expression, which may have changed.
	named := sqltree.Select(sqltree.Subquery(root, s.newName("rows"), names...), sqltree.Star())
	statement.ResultSQL, err = s.Planner.SQL(ctx, named)
	return statement, err
}

// whyNoAggregate returns an obstacle if people's rows shape a result that has none of them, and else nil.
func (s *splitter) whyNoAggregate(root sqltree.Node) error {
	if s.hasPeople(root) || len(s.tablesWithPeople(root)) == 0 {
		return nil
	}
	return &Obstacle{
		Reason: "people cannot be counted in a correlated subquery, or in one that only tests for their rows",
		Fix:    "group their rows in a CTE, and join that",
	}
}

// visit replaces the cell aggregates in a part of the tree, from the inside out. mayFold is false inside an expression,
// where the NULL of a remainder's key would make NOT IN fail for every row.
func (s *splitter) visit(ctx context.Context, n sqltree.Node, mayFold bool) error {
	if n.IsSelect() {
		if err := s.visitSelectsParts(ctx, n, mayFold); err != nil {
			return err
		}
	} else if err := s.visitAll(ctx, n.Children(), mayFold && !n.Is("SUBQUERY")); err != nil {
		return err
	}
	if n.Text("type") == "PIVOT" {
		return s.splitPivot(ctx, n)
	}
	if n.IsGrouped() {
		if _, err := s.splitGrouping(ctx, n, mayFold); err != nil {
			return err
		}
	}
	if n.IsDistinct() {
		return s.splitDistinct(ctx, n, mayFold)
	}
	return nil
}

// visitSelectsParts starts with the FROM clause, which decides whether the WHERE clause filters people's rows.
func (s *splitter) visitSelectsParts(ctx context.Context, query sqltree.Node, mayFold bool) error {
	if err := s.visit(ctx, query.From(), mayFold); err != nil {
		return err
	}
	if s.hasPeople(query) {
		dropRedundantDistincts(query.Child("where_clause"))
	}
	return s.visitAll(ctx, query.Children("from_table"), mayFold)
}

func (s *splitter) visitAll(ctx context.Context, nodes []sqltree.Node, mayFold bool) error {
	for _, n := range nodes {
		if err := s.visit(ctx, n, mayFold); err != nil {
			return err
		}
	}
	return nil
}

// tablesWithPeople returns the tables with people's rows that a query reads anywhere, as its FROM items.
func (s *splitter) tablesWithPeople(query sqltree.Node) []sqltree.Node {
	var tables []sqltree.Node
	query.Walk(func(n sqltree.Node) bool {
		if n.Text("type") == "BASE_TABLE" && s.hasPeople(n) {
			tables = append(tables, n)
		}
		return true
	})
	return tables
}

// hasPeople reports whether the rows of a query or a FROM item are people's rows.
func (s *splitter) hasPeople(n sqltree.Node) bool {
	switch n.Text("type") {
	case "BASE_TABLE":
		return s.Tables[tableName(n)].HasPeople()
	case "SUBQUERY":
		return s.hasPeople(n.Query())
	case "PIVOT":
		return s.hasPeople(n.Child("source"))
	case "JOIN":
		return slices.ContainsFunc(sqltree.Sources(n), func(from sqltree.Source) bool { return s.hasPeople(from.Node) })
	case "SELECT_NODE":
		if recursive := n.Child("cte_map").Nodes("map"); len(recursive) > 0 {
			return s.hasPeople(recursive[0].Child("value").Child("query_node"))
		}
		return s.hasPeople(n.From())
	case "RECURSIVE_CTE_NODE":
		return s.hasPeople(n.Child("left")) || s.hasPeople(n.Child("right"))
	case "SET_OPERATION_NODE":
		return slices.ContainsFunc(n.Nodes("children"), s.hasPeople)
	}
	return false
}

func tableName(table sqltree.Node) string {
	return strings.ToLower(table.Text("schema_name") + "." + table.Text("table_name"))
}

// newName returns a name for a column or a subquery that no other has.
func (s *splitter) newName(kind string) string {
	s.madeUpNames++
	return fmt.Sprintf("%s%s_%d", ownPrefix, kind, s.madeUpNames)
}

// isUnbound reports whether an error means that a piece of SQL does not bind. A correlated subquery does not, alone.
func isUnbound(err error) bool {
	return err != nil && fault.KindOf(err) == fault.Invalid
}
