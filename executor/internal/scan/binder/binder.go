// Package binder finds the column lineage of SQL that another system runs, such as a view or a dbt model.
//
// The lake's own SQL is traced from DuckDB's bound plan. That would fail here on each function, type and operator that
// DuckDB lacks, and on each grouping that it does not allow. But lineage needs none of these: only which column each
// name stands for. So DuckDB parses the SQL, and this package binds the names in the syntax tree to the scanned
// schemas. Any function is taken to depend on all of its arguments.
package binder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// Table is a table or a view that SQL may read.
type Table struct {
	ID      string
	Columns []string
}

// Schema looks a table up by the parts of its name, as the SQL spells them.
type Schema func(path []string) (Table, bool)

// Ref names a column of a Table.
type Ref struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// Use is a column that shapes the result's rows. Its Kind is filter, join, group, window, sort or count.
type Use struct {
	Ref
	Kind string `json:"kind"`
}

// Output says where a column of the result comes from.
type Output struct {
	// Name is "" for an expression that the SQL does not name.
	Name string
	// Direct has the columns whose values flow into it, and Counted those of which only a count does.
	Direct, Counted []Ref
	// Opaque is set if it comes from one of the database's own functions, which may read more than its arguments.
	Opaque bool
	// IsCopy is set if its values are only ever taken unchanged from the columns in Direct.
	IsCopy bool
}

// Lineage is what a SELECT does with its inputs.
type Lineage struct {
	Inputs  []string
	Outputs []Output
	Uses    []Use
	// Tree is the statement's syntax tree. It is nil if DuckDB's syntax cannot say what one of its expressions does.
	Tree sqltree.Node
}

// UnboundError says why the lineage of some SQL cannot be found. It quotes names, but no literal.
type UnboundError struct{ Reason string }

func (e *UnboundError) Error() string { return e.Reason }

// Bind returns the lineage of a SELECT. It fails with an *UnboundError unless the context has ended.
func Bind(ctx context.Context, parser *engine.Planner, sql string, dialect Dialect, schema Schema) (Lineage, error) {
	tree, isFaithful, err := parse(ctx, parser, sql, dialect)
	if err != nil {
		return Lineage{}, err
	}
	b := &binder{schema: schema, hasMethods: dialect == DuckDB, inputs: map[string]bool{}, uses: map[Use]bool{}}
	b.hasRecursion = recursiveKeyword.MatchString(sql)
	result := b.query(tree, nil)
	if b.err != nil {
		return Lineage{}, b.err
	}
	found := b.lineage(result)
	if isFaithful {
		found.Tree = tree
	}
	return found, nil
}

func parse(
	ctx context.Context, parser *engine.Planner, sql string, dialect Dialect,
) (tree sqltree.Node, isFaithful bool, err error) {
	if len(sql) > maxSQLBytes {
		return nil, false, &UnboundError{"its SQL is longer than 1 MiB"}
	}
	translated, isFaithful, err := dialect.translate(sql)
	if err == nil {
		tree, err = parser.Tree(ctx, translated)
	}
	if err != nil { // the parser's message may quote a literal
		err = cmp.Or[error](ctx.Err(), &UnboundError{"its SQL is not one SELECT in a syntax that Sluice knows"})
	}
	return tree, isFaithful, err
}

const maxSQLBytes = 1 << 20

// recursiveKeyword is looked for in the text, since the syntax tree does not keep it.
var recursiveKeyword = regexp.MustCompile(`(?i)\brecursive\b`)

// binder walks one statement. It keeps its first error in err, and goes on with empty results.
type binder struct {
	schema Schema
	// hasMethods is set if `a.f()` may call f on the column a, as in DuckDB.
	hasMethods bool
	// hasRecursion is set if the SQL has WITH RECURSIVE, under which a CTE may read one that comes after it.
	hasRecursion bool
	inputs       map[string]bool
	uses         map[Use]bool
	err          error
}

func (b *binder) fail(format string, args ...any) {
	if b.err == nil {
		b.err = &UnboundError{fmt.Sprintf(format, args...)}
	}
}

// use records that a value shapes the result's rows.
func (b *binder) use(v value, kind string) {
	for _, ref := range slices.Concat(v.direct, v.counted) {
		b.uses[Use{ref, kind}] = true
	}
}

func (b *binder) lineage(result []column) Lineage {
	found := Lineage{
		Inputs: slices.Sorted(maps.Keys(b.inputs)),
		Uses: slices.SortedFunc(maps.Keys(b.uses), func(x, y Use) int {
			return cmp.Or(compareRefs(x.Ref, y.Ref), cmp.Compare(x.Kind, y.Kind))
		}),
	}
	for _, c := range result {
		onlyCounted := slices.DeleteFunc(slices.Clone(c.counted), c.direct.has)
		found.Outputs = append(found.Outputs, Output{
			Name:    c.name,
			Direct:  c.direct,
			Counted: onlyCounted,
			Opaque:  c.opaque,
			IsCopy:  !c.computed,
		})
	}
	return found
}
