package split

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// splitGrouping replaces a grouped SELECT by one over released cells, if it is a cell aggregate, and reports whether
// it is. mayFold is false if a remainder would get lost among its cells.
func (s *splitter) splitGrouping(ctx context.Context, query sqltree.Node, mayFold bool) (bool, error) {
	if !s.mayBeCellAggregate(ctx, query) {
		return false, nil
	}
	g, err := s.resolveGrouping(ctx, query)
	if err != nil {
		return false, err
	}
	personKeys, err := s.personKeysAmongGroupKeys(ctx, g)
	if err != nil || s.groupsBySubject(personKeys) {
		return false, err
	}
	c := &cut{splitter: s, grouping: g}
	above, err := c.selectFromCells(ctx, mayFold)
	if err != nil {
		return false, err
	}
	query.Become(above)
	return true, nil
}

// mayBeCellAggregate reports whether a query has people's rows, and is not correlated. A correlated one stays as it is.
// Beneath a cell aggregate it computes a value of its row's person. Above them all, the gate sees that it reads
// people's rows.
func (s *splitter) mayBeCellAggregate(ctx context.Context, query sqltree.Node) bool {
	return s.hasPeople(query) && s.bindsAlone(ctx, query)
}

// cut takes one grouping apart.
type cut struct {
	*splitter
	*grouping
	subject  personKey
	measures []Measure
	// calls has each measure's aggregate as the statement has it.
	calls []sqltree.Node
	// inputs has the expressions that the measures read.
	inputs []sqltree.Node
}

func keyColumn(i int) string { return fmt.Sprintf("%skey_%d", ownPrefix, i) }

// selectFromCells adds the grouping to the statement's aggregates, and returns the SELECT that takes its place.
func (c *cut) selectFromCells(ctx context.Context, mayFold bool) (above sqltree.Node, err error) {
	if c.subject, err = c.findSubject(ctx, c.query, countedValues(c.query)); err != nil {
		return nil, err
	}
	aggregate := Aggregate{Sets: c.sets, CanFold: mayFold && hasFinestSet(c.sets, len(c.keys))}
	for i, key := range c.keys {
		aggregate.Keys = append(aggregate.Keys, Key{Name: c.keyName(key), Column: keyColumn(i)})
	}
	if above, err = c.rewriteClauses(ctx); err != nil {
		return nil, err
	}
	aggregate.Measures = c.measures
	if aggregate.RowsSQL, err = c.rowsSQL(ctx); err != nil {
		return nil, err
	}
	table, err := c.addAggregate(ctx, aggregate)
	above["from_table"] = sqltree.Table(table)
	return above, err
}

// hasFinestSet reports whether one grouping set has all keys, of which there is at least one.
func hasFinestSet(sets [][]int, keys int) bool {
	return keys > 0 && slices.ContainsFunc(sets, func(set []int) bool { return len(set) == keys })
}

// rowsSQL selects the rows beneath the grouping.
func (c *cut) rowsSQL(ctx context.Context) (string, error) {
	var selected []sqltree.Node
	for i, key := range c.keys {
		selected = append(selected, key.As(keyColumn(i)))
	}
	for i, input := range c.inputs {
		selected = append(selected, input.As(inputColumn(i)))
	}
	rows := overSameRows(c.query, append(selected, c.subject.expression.As(SubjectColumn))...)
	subject, err := c.lookUpSubject(ctx, rows, SubjectColumn, c.subject)
	if err != nil {
		return "", err
	}
	if c.Subject != "" && !c.isWanted(subject) && !c.isWanted(c.subject) {
		return "", &Obstacle{
			Reason: fmt.Sprintf("`subject` is %s, and the rows have no such kind of person, nor such a key", c.Subject),
			Fix:    "remove `subject`, or set it to " + subject.Subject,
		}
	}
	return c.Planner.SQL(ctx, rows)
}

// addAggregate declares the table of an aggregate's cells, and returns its name. A CTE that is used twice gives the
// same aggregate twice, which is computed once.
func (s *splitter) addAggregate(ctx context.Context, a Aggregate) (table string, err error) {
	for _, known := range s.aggregates {
		isSame := withoutMadeUpNumbers(known.RowsSQL) == withoutMadeUpNumbers(a.RowsSQL) &&
			known.CanFold == a.CanFold &&
			reflect.DeepEqual(known.Sets, a.Sets) &&
			reflect.DeepEqual(known.Measures, a.Measures)
		if isSame {
			return known.Table, nil
		}
	}
	if len(s.aggregates) == maxAggregates {
		return "", unsupported(fmt.Sprintf("over %d aggregates in one query", maxAggregates))
	}
	a.Table = fmt.Sprintf("%scells_%d", ownPrefix, len(s.aggregates))
	if a.Columns, err = s.Planner.Columns(ctx, a.shapeSQL()); err != nil {
		return "", err
	}
	if err := s.Planner.DeclareScratch(ctx, a.Table, a.Columns); err != nil {
		return "", err
	}
	s.relations[a.PlannedName()] = catalog.Relation{Name: a.PlannedName(), Columns: a.Columns}
	s.aggregates = append(s.aggregates, a)
	return a.Table, nil
}

// PlannedName returns the name that a bound plan has for the table of the cells.
func (a Aggregate) PlannedName() string { return engine.ScratchSchema + "." + a.Table }

// shapeSQL is a SELECT with the columns and types of the cells.
func (a Aggregate) shapeSQL() string {
	var keys, selected []string
	for _, key := range a.Keys {
		keys = append(keys, key.Column)
	}
	for _, m := range a.Measures {
		selected = append(selected, m.Call+" AS "+m.Column)
	}
	selected = slices.Concat(keys, selected, []string{"0 AS " + SetColumn, "false AS " + RemainderColumn})
	return fmt.Sprintf("SELECT %s FROM (%s) GROUP BY (%s)",
		strings.Join(selected, ", "), a.RowsSQL, strings.Join(keys, ", "))
}

// madeUpNumber matches the numbers that only keep the names of carried columns and of wrapping subqueries apart.
var madeUpNumber = regexp.MustCompile(`\b(` + ownPrefix + `(?:carried|rows))_\d+`)

func withoutMadeUpNumbers(sql string) string { return madeUpNumber.ReplaceAllString(sql, "$1") }
