package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/formula"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
	"github.com/sluice-data/sluice/executor/internal/scan/binder"
	"github.com/sluice-data/sluice/internal/explain"
)

// tableIndex has the tables that SQL in one namespace may read, under their names with one, two and three parts.
type tableIndex struct {
	byName map[string][]*binder.Table // by the name in lower case
	byID   map[string]*binder.Table
}

func newTableIndex() *tableIndex {
	return &tableIndex{byName: map[string][]*binder.Table{}, byID: map[string]*binder.Table{}}
}

// put adds a table, or replaces its columns.
func (x *tableIndex) put(id string, columns []string) {
	if known := x.byID[id]; known != nil {
		known.Columns = columns
		return
	}
	table := &binder.Table{ID: id, Columns: columns}
	x.byID[id] = table
	x.addName(nameOf(id), table)
}

func (x *tableIndex) addName(fullName string, table *binder.Table) {
	for name, more := strings.ToLower(fullName), true; more; _, name, more = strings.Cut(name, ".") {
		x.byName[name] = append(x.byName[name], table)
	}
}

// schema returns the look-up for SQL that runs with some defaults: a database, and a schema within it. Either may be
// "". A name that the defaults do not complete must be that of only one table.
func (x *tableIndex) schema(database, schema string) binder.Schema {
	return func(path []string) (binder.Table, bool) {
		written := strings.Join(path, ".")
		for _, name := range []string{dotted(database, schema, written), dotted(database, written), written} {
			candidates := x.byName[strings.ToLower(name)]
			if len(candidates) > 1 {
				isSpeltOtherwise := func(t *binder.Table) bool { return !strings.HasSuffix(nameOf(t.ID), name) }
				candidates = slices.DeleteFunc(slices.Clone(candidates), isSpeltOtherwise)
			}
			if len(candidates) == 1 {
				return *candidates[0], true
			}
		}
		return binder.Table{}, false
	}
}

// dotted joins the parts of a name that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}

// nameOf returns a dataset's name without its namespace.
func nameOf(id string) string {
	_, name := catalog.SplitID(id)
	return name
}

// statement is the SQL that makes a dataset.
type statement struct {
	job     string
	sql     string
	dialect binder.Dialect
	schema  binder.Schema
	// inputs are the datasets that the system says it reads.
	inputs []string
	// name returns the names of the result's columns. It fails if they are not the dataset's.
	name func(outputs []binder.Output) ([]string, error)
}

// trace returns a statement's lineage, and the names of its columns. If the SQL does not bind, the lineage is coarse
// and there are no names.
func (r *reader) trace(ctx context.Context, s statement) (*jobLineage, []string, error) {
	bound, err := binder.Bind(ctx, r.parser, s.sql, s.dialect, s.schema)
	var names []string
	if err == nil {
		names, err = s.name(bound.Outputs)
	}
	if unbound, isUnbound := errors.AsType[*binder.UnboundError](err); isUnbound {
		return coarseLineage(s.job, slices.Concat(s.inputs, bound.Inputs), unbound.Reason), nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	found := &jobLineage{Job: s.job, Inputs: sortedSet(slices.Concat(s.inputs, bound.Inputs)), Uses: bound.Uses}
	for i, output := range bound.Outputs {
		for _, ref := range output.Direct {
			found.Flows = append(found.Flows, flow{Ref: ref, Into: names[i]})
		}
		for _, ref := range output.Counted {
			found.Flows = append(found.Flows, flow{Ref: ref, Into: names[i], Counted: true})
		}
		if output.IsCopy {
			found.Copies = append(found.Copies, names[i])
		}
		if output.Opaque {
			found.CoarseColumns = append(found.CoarseColumns, names[i])
		}
	}
	if found.CoarseColumns != nil {
		found.CallsUnknown = true
		found.Coarse = "a function that Sluice cannot look into gives " + strings.Join(found.CoarseColumns, ", ")
	}
	if bound.Tree != nil {
		r.addExpressions(ctx, found, bound.Tree, names, s.schema)
	}
	return found, names, nil
}

// addExpressions adds those that can be told. Lineage is whole without them, so a failure leaves them out.
func (r *reader) addExpressions(
	ctx context.Context, to *jobLineage, tree sqltree.Node, columns []string, schema binder.Schema,
) {
	formulas, err := formula.Of(ctx, r.parser, tree, columns, func(path []string) []string {
		table, _ := schema(path)
		return table.Columns
	})
	if err != nil {
		return
	}
	to.Expressions = map[string]string{}
	for i, f := range formulas {
		if f.Text != "" && !f.IsCopy {
			to.Expressions[columns[i]] = explain.Shorten(f.Text)
		}
	}
}

func coarseLineage(job string, inputs []string, reason string) *jobLineage {
	return &jobLineage{Job: job, Inputs: sortedSet(inputs), Coarse: reason}
}

// byPosition names a result's columns as the database has.
func byPosition(columns []string) func([]binder.Output) ([]string, error) {
	return func(outputs []binder.Output) ([]string, error) {
		if len(outputs) != len(columns) {
			reason := fmt.Sprintf("its SQL gives %d columns, and it has %d", len(outputs), len(columns))
			return nil, &binder.UnboundError{Reason: reason}
		}
		return columns, nil
	}
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// listSome joins the first few of some names, and counts the rest.
func listSome(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
