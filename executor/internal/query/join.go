package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// WithTimeBound returns a join's statement with a further condition: that the times of its two streamed tables are
// at most `within` apart. As a part of the statement, the condition is in the lineage that the gate judges.
func WithTimeBound(
	ctx context.Context,
	planner *engine.Planner,
	s Statement,
	join *definition.Join,
) (Statement, error) {
	tree, err := planner.Tree(ctx, s.SQL)
	if err != nil {
		return Statement{}, err
	}
	if err := checkPairsStandAlone(tree); err != nil {
		return Statement{}, err
	}
	var times [2]string
	for i, side := range join.Sides {
		if times[i], err = timeColumnIn(tree, side); err != nil {
			return Statement{}, err
		}
	}
	bound, err := planner.Tree(ctx, fmt.Sprintf("SELECT isfinite(%[1]s) AND "+
		"%[1]s BETWEEN %[2]s - to_microseconds(%[3]d) AND %[2]s + to_microseconds(%[3]d)",
		times[0], times[1], join.Within.Microseconds()))
	if err != nil {
		return Statement{}, err
	}
	conjunction := bound.Selected()[0]
	if own := tree.Child("where_clause"); own != nil {
		conjunction.Append("children", own)
	}
	tree["where_clause"] = conjunction
	sql, err := planner.SQL(ctx, tree)
	if err != nil {
		return Statement{}, err
	}
	return Parse(ctx, planner, sql)
}

// checkPairsStandAlone refuses a query in which one pair's row depends on other pairs, which may come later.
func checkPairsStandAlone(tree sqltree.Node) error {
	isWindow := func(n sqltree.Node) bool { return n.Is("WINDOW") }
	hasWindow := func(n sqltree.Node) bool { return n.Contains(isWindow) }
	limitsRows := slices.ContainsFunc(tree.Nodes("modifiers"), func(m sqltree.Node) bool {
		return m.Text("type") != "ORDER_MODIFIER"
	})
	ranksRows := tree.Child("qualify") != nil || slices.ContainsFunc(tree.Selected(), hasWindow)
	if !tree.IsSelect() || limitsRows || ranksRows {
		return fault.Invalidf("a join of two streams is one SELECT that gives each pair by itself; " +
			"move windows, DISTINCT, LIMIT and UNION to another step")
	}
	if hasPositionalJoin(tree.From()) {
		return fault.Invalidf("an ASOF or POSITIONAL join can change its mind when a row comes late; " +
			"join the two streams with JOIN ... ON, and do the rest in another step")
	}
	return nil
}

func hasPositionalJoin(from sqltree.Node) bool {
	if from.Text("type") != "JOIN" {
		return false
	}
	kind := from.Text("ref_type")
	return kind == "ASOF" || kind == "POSITIONAL" ||
		hasPositionalJoin(from.Child("left")) || hasPositionalJoin(from.Child("right"))
}

// timeColumnIn returns what a SELECT calls the time column of one of its streamed tables.
func timeColumnIn(tree sqltree.Node, side definition.JoinSide) (string, error) {
	isTable := func(n sqltree.Node) bool {
		name := n.Text("schema_name") + "." + n.Text("table_name")
		return n.Text("type") == "BASE_TABLE" && strings.EqualFold(name, side.Table)
	}
	mentions := 0
	tree.Walk(func(n sqltree.Node) bool {
		if isTable(n) {
			mentions++
		}
		return true
	})
	sources := sqltree.Sources(tree.From())
	at := slices.IndexFunc(sources, func(s sqltree.Source) bool { return isTable(s.Node) })
	if at < 0 || mentions > 1 {
		return "", fault.Invalidf("a join of two streams names each once, in the FROM clause of its outermost SELECT, "+
			"and %s is not named so; move the rest to another step", side.Table)
	}
	source := sources[at]
	if source.Optional {
		return "", fault.Invalidf("an outer join would give up on a row of %s that may still come; use an inner join, "+
			"and look for rows without a partner in a batch step", side.Table)
	}
	qualifier := sqltext.Name(source.Text("schema_name")) + "." + sqltext.Name(source.Text("table_name"))
	if alias := source.Text("alias"); alias != "" {
		qualifier = sqltext.Name(alias)
	}
	return qualifier + "." + sqltext.Name(side.Time), nil
}
