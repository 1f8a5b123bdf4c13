package split

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// rewriteClauses returns the grouping's SELECT as it reads the cells, without a FROM clause yet. HAVING becomes its
// WHERE clause. The measures are collected on the way.
func (c *cut) rewriteClauses(ctx context.Context) (sqltree.Node, error) {
	query := c.query.Clone()
	conditions := []sqltree.Node{query.Child("having"), query.Child("qualify")}
	sortKeys := computedSortKeys(query)
	for _, selected := range query.Selected() {
		if err := c.rewriteSelected(ctx, selected); err != nil {
			return nil, err
		}
	}
	for _, condition := range conditions {
		if err := c.rewrite(ctx, condition, ""); err != nil {
			return nil, err
		}
	}
	shown := len(c.measures)
	for _, sortKey := range sortKeys {
		if err := c.rewrite(ctx, sortKey, ""); err != nil {
			return nil, err
		}
	}
	for i := shown; i < len(c.measures); i++ {
		c.measures[i].OnlySorts = true
	}

	above := sqltree.Select(nil)
	for i, selected := range query.Selected() {
		above.Append("select_list", selected.As(c.names[i]))
	}
	above["where_clause"] = query["having"]
	above["qualify"] = query["qualify"]
	above["modifiers"] = sqltree.List(query.Nodes("modifiers"))
	return above, nil
}

func (c *cut) rewriteSelected(ctx context.Context, selected sqltree.Node) error {
	// Only a whole column can mean a constant key. Elsewhere the same constant is not rolled up with it.
	if i := c.findKey(selected); i >= 0 {
		selected.Become(sqltree.Column(keyColumn(i)))
		return nil
	}
	alias := selected.Text("alias")
	if err := c.rewrite(ctx, selected, alias); err != nil {
		return err
	}
	c.addAlias(selected, alias)
	return nil
}

// rewrite makes an expression read the cells' columns in the place of keys and aggregates. Its first new measure is
// called by the alias, if there is one.
func (c *cut) rewrite(ctx context.Context, expression sqltree.Node, alias string) (err error) {
	walkOutsideLambdaParameters(expression, nil, func(n sqltree.Node) bool {
		if err != nil {
			return false
		}
		var replacement sqltree.Node
		replacement, err = c.replacementFor(ctx, n, alias)
		if replacement != nil {
			n.Become(replacement.As(n.Text("alias")))
		}
		return replacement == nil
	})
	return err
}

// replacementFor returns nil for a part of an expression that stays, apart from its own parts.
func (c *cut) replacementFor(ctx context.Context, n sqltree.Node, alias string) (sqltree.Node, error) {
	if n["class"] == nil {
		return nil, nil
	}
	if i := c.findKey(n); i >= 0 && !n.IsConstant() {
		return sqltree.Column(keyColumn(i)), nil
	}
	switch {
	case n.IsAggregate():
		column, err := c.addMeasure(ctx, n, alias)
		return sqltree.Column(column), err
	case isGroupingCall(n):
		return c.groupingBits(ctx, n.Nodes("children"))
	case n.Is("COLUMN_REF"):
		return c.fieldOfKey(n.Path()), nil
	case n.Is("POSITIONAL_REFERENCE"):
		return nil, unsupported("a grouping that names a column by its position, as in #1")
	case c.isCorrelated(ctx, n):
		return c.withKeysInScope(ctx, n)
	}
	return nil, nil
}

// findKey returns the index of the key that an expression means, or -1.
func (c *cut) findKey(expression sqltree.Node) int { return findSame(c.query, c.keys, expression) }

// fieldOfKey handles a field of a struct that is a key, as `address.city` after GROUP BY address. It returns nil for
// any other path.
func (c *cut) fieldOfKey(path []string) sqltree.Node {
	for end := len(path) - 1; end > 0; end-- {
		if i := c.findKey(sqltree.Column(path[:end]...)); i >= 0 {
			return sqltree.Column(slices.Concat([]string{keyColumn(i)}, path[end:])...)
		}
	}
	return nil
}

// groupingBits returns the value of grouping() for each cell. It has a bit for each argument that is rolled up.
func (c *cut) groupingBits(ctx context.Context, arguments []sqltree.Node) (sqltree.Node, error) {
	var cases strings.Builder
	for number, set := range c.sets {
		bits := 0
		for _, argument := range arguments {
			key := c.findKey(argument)
			if key < 0 {
				return nil, unsupported("a call of grouping() whose argument is not written as in GROUP BY")
			}
			bits <<= 1
			if !slices.Contains(set, key) {
				bits++
			}
		}
		fmt.Fprintf(&cases, " WHEN %d THEN %d", number, bits)
	}
	return c.parseExpression(ctx, "CAST(CASE "+SetColumn+cases.String()+" END AS BIGINT)")
}

// withKeysInScope wraps a subquery that reads columns by which its query groups. The wrapper offers the cell's keys
// under those columns' names, so DuckDB resolves the subquery's names as it did before.
func (c *cut) withKeysInScope(ctx context.Context, subquery sqltree.Node) (sqltree.Node, error) {
	subquery = subquery.As("")
	if err := c.rewrite(ctx, subquery.Child("child"), ""); err != nil {
		return nil, err
	}
	var scope sqltree.Node
	for _, source := range sqltree.Sources(c.query.From()) {
		keys := c.keysFrom(ctx, source)
		if len(keys) == 0 {
			continue
		}
		offered := sqltree.Subquery(sqltree.Select(nil, keys...), cmp.Or(source.Alias(), c.newName("keys")))
		if scope == nil {
			scope = offered
		} else {
			scope = sqltree.CrossJoin(scope, offered)
		}
	}
	return sqltree.Scalar(sqltree.Select(scope, subquery)), nil
}

// keysFrom returns the cells' columns for the keys that are plain columns of a source, under their names there.
func (c *cut) keysFrom(ctx context.Context, source sqltree.Source) []sqltree.Node {
	names, _ := c.columnNamesOf(ctx, source.Node) // a lateral source does not bind alone, and offers nothing
	var keys []sqltree.Node
	for _, name := range names {
		if i := c.findKey(sqltree.Column(source.Alias(), name)); i >= 0 {
			keys = append(keys, sqltree.Column(keyColumn(i)).As(name))
		}
	}
	return keys
}
