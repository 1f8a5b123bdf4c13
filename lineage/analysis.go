// Package lineage reads column lineage from DuckDB's bound plans, propagates labels along it,
// and explores the lineage that the catalog has recorded.
package lineage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// Ref names a column of an input. If Aspect is set instead of Column, it names a property of the input's rows.
type Ref struct {
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
	Aspect string `json:"aspect,omitempty"`
}

// The aspects are what a query can learn from an input without reading any of its columns.
const (
	aspectChoice   = "choice"   // which rows the filters and joins of earlier steps have kept
	aspectOrder    = "order"    // how earlier steps sorted the rows
	aspectPosition = "position" // each row's position in the table
)

// The kinds of Use and of catalog.Influence.
const (
	useFilter    = "filter"
	useNullCheck = "null_check"
	useJoin      = "join"
	useGroup     = "group"
	useWindow    = "window"
	useSort      = "sort"
	useCount     = "count"
)

// Output says where one result column comes from.
type Output struct {
	// Direct lists the columns that flow into the value. They pass on all their classes.
	Direct []Ref `json:"direct,omitempty"`
	// Counted lists the columns of which only a count flows into the value. They pass on no class.
	Counted []Ref `json:"counted,omitempty"`
	// Shared lists the columns that a join compared with the value. They pass on all their classes.
	Shared []Ref `json:"shared,omitempty"`
	// Keys lists the columns by which the value was looked up. They pass on the classes quasi and sensitive.
	Keys []Ref `json:"keys,omitempty"`
	// Copies is set if every value is taken unchanged from one of these columns.
	Copies []Ref `json:"copies,omitempty"`
	// Hashed is set if the values are the hash keys of the columns in Copies.
	Hashed bool `json:"hashed,omitempty"`
	// TellingNulls is set if a NULL here may depend on what an input value was.
	TellingNulls bool `json:"telling_nulls,omitempty"`
	// Person and Mentioned are as in catalog.Column. Keyed is set if some input has a key of that person.
	Person    int  `json:"person,omitempty"`
	Mentioned bool `json:"mentioned,omitempty"`
	Keyed     bool `json:"keyed,omitempty"`
	// Summary is set if the value sums up several rows, as a sum or a count does, and as a window does not.
	Summary bool `json:"-"`
}

// Use is an input column that shapes the result's rows.
type Use struct {
	Ref
	// Kind is filter, null_check, join, group, window, sort or count.
	Kind string `json:"kind"`
}

// Analysis is what a plan does with its inputs.
type Analysis struct {
	Inputs  []string `json:"inputs"`
	Outputs []Output `json:"outputs"`
	// Uses holds the indirect lineage, grouping keys included.
	Uses []Use `json:"uses,omitempty"`
	// Equalities are the pairs of unchanged columns that joins equate.
	Equalities [][2]Ref `json:"equalities,omitempty"`
	// Operations lists which of aggregation, join, projection, selection and union the plan performs.
	Operations []string `json:"operations,omitempty"`
	// RowLimit, if set, says that the plan reads one table, and only its first so many rows.
	RowLimit int64 `json:"-"`
}

// Trace analyses the output of DuckDB's json_serialize_plan(sql, optimize := false), made with
// delim_join_as_cte off. It refuses whatever it does not understand.
func Trace(plan []byte, inputs map[string]catalog.Relation) (analysis Analysis, err error) {
	parsed, err := decodePlan(plan)
	if err != nil {
		return Analysis{}, fmt.Errorf("read the query's plan: %w", err)
	}
	plans := parsed.nodes("plans")
	if len(plans) != 1 {
		return Analysis{}, fault.Invalidf("the query has %d plans; write exactly one SELECT", len(plans))
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = fault.Invalidf("%s", string(cause))
		default:
			panic(cause)
		}
	}()
	t := newTracer(inputs)
	analysis = t.analysis(t.operator(plans[0]))
	analysis.RowLimit = rowLimit(plans[0])
	return analysis, nil
}

// Copy returns the analysis of taking a relation unchanged.
func Copy(input catalog.Relation) Analysis {
	a := Analysis{Inputs: []string{input.Name}}
	for _, column := range input.Columns {
		refs := []Ref{{Table: input.Name, Column: column.Name}}
		out := Output{Direct: refs, Copies: refs, Person: column.Person, Mentioned: column.Mentioned}
		a.Outputs = append(a.Outputs, out)
	}
	return a
}

// analysis turns the plan's result into the exported form.
func (t *tracer) analysis(result relation) Analysis {
	a := Analysis{Equalities: t.equalities}
	// numbers renumbers the persons from 1, in the order of the columns.
	numbers := map[int]int{0: 0, catalog.Several: catalog.Several}
	for _, v := range result.values {
		f := t.resolve(v)
		owner := t.owner(v)
		if _, known := numbers[owner]; !known {
			numbers[owner] = len(numbers) - 1
		}
		copies, hashed := t.copies(v)
		a.Outputs = append(a.Outputs, Output{
			Direct:       t.refs(f.direct),
			Counted:      t.refs(f.counted),
			Shared:       t.refs(f.shared),
			Keys:         t.refs(f.keys),
			Copies:       copies,
			Hashed:       hashed,
			TellingNulls: v.tellingNulls,
			Person:       numbers[owner],
			Mentioned:    t.people.get(owner).mentioned,
			Keyed:        t.people.get(owner).keyed,
			Summary:      f.summary,
		})
	}
	for _, u := range t.uses {
		a.Uses = append(a.Uses, Use{t.origins[u.origin].ref, u.kind})
	}
	slices.SortFunc(a.Uses, func(x, y Use) int {
		return cmp.Or(compareRefs(x.Ref, y.Ref), cmp.Compare(x.Kind, y.Kind))
	})
	a.Uses = slices.Compact(a.Uses)
	for _, o := range t.origins {
		a.Inputs = append(a.Inputs, o.ref.Table)
	}
	slices.Sort(a.Inputs)
	a.Inputs = slices.Compact(a.Inputs)
	if t.projects(a) {
		t.operations["projection"] = true
	}
	a.Operations = slices.Sorted(maps.Keys(t.operations))
	return a
}

// projects reports whether the result's columns are anything other than all of the inputs' columns, unchanged.
func (t *tracer) projects(a Analysis) bool {
	kept := map[Ref]bool{}
	for _, out := range a.Outputs {
		if len(out.Copies) == 0 || out.Hashed {
			return true
		}
		for _, ref := range out.Copies {
			kept[ref] = true
		}
	}
	all := 0
	for _, name := range a.Inputs {
		all += len(t.inputs[name].Columns)
	}
	return len(kept) < all
}

// Opaque returns the analysis of an outside program, each of whose columns may come from any column of any input.
func Opaque(inputs []catalog.Relation, columns int) Analysis {
	var a Analysis
	out := Output{TellingNulls: true}
	for _, input := range inputs {
		a.Inputs = append(a.Inputs, input.Name)
		for _, c := range input.Columns {
			ref := Ref{Table: input.Name, Column: c.Name}
			out.Direct = append(out.Direct, ref)
			a.Uses = append(a.Uses, Use{Ref: ref, Kind: useFilter})
			if c.Person != 0 {
				out.Person = catalog.Several
			}
		}
	}
	a.Outputs = slices.Repeat([]Output{out}, columns)
	return a
}

func (t *tracer) refs(origins set) []Ref {
	var refs []Ref
	for _, id := range origins {
		refs = append(refs, t.origins[id].ref)
	}
	slices.SortFunc(refs, compareRefs)
	return slices.Compact(refs)
}

func compareRefs(x, y Ref) int {
	return cmp.Or(cmp.Compare(x.Table, y.Table), cmp.Compare(x.Column, y.Column), cmp.Compare(x.Aspect, y.Aspect))
}
