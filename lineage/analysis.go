// Package lineage reads column lineage from DuckDB's bound plans, carries labels along it,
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

// Ref names a column of an input or, with an Aspect instead, something about the input's rows.
type Ref struct {
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
	Aspect string `json:"aspect,omitempty"`
}

// What a query can learn from an input without reading a column.
const (
	aspectChoice   = "choice"   // which rows earlier steps let in
	aspectOrder    = "order"    // how earlier steps sorted them
	aspectPosition = "position" // where each row stands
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
	// Direct flows into the value, with all its classes.
	Direct []Ref `json:"direct,omitempty"`
	// Counted flows into the value and passes no class on.
	Counted []Ref `json:"counted,omitempty"`
	// Shared was compared with the value in a join, and passes all its classes on.
	Shared []Ref `json:"shared,omitempty"`
	// Keys looked the value up, and pass on quasi and sensitive.
	Keys []Ref `json:"keys,omitempty"`
	// Copies is set if every value is an unchanged one from one of these columns.
	Copies []Ref `json:"copies,omitempty"`
	// Hashed is set if the values are the hash keys of those.
	Hashed bool `json:"hashed,omitempty"`
	// TellingNulls is set if a NULL here may depend on what an input value was.
	TellingNulls bool `json:"telling_nulls,omitempty"`
	// Person and Mentioned are as in catalog.Column. Keyed is set if some input has a key of that person.
	Person    int  `json:"person,omitempty"`
	Mentioned bool `json:"mentioned,omitempty"`
	Keyed     bool `json:"keyed,omitempty"`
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
	// Operations are those of aggregation, join, projection, selection and union that the plan has.
	Operations []string `json:"operations,omitempty"`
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
	return t.analysis(t.operator(plans[0])), nil
}

// Copy is the analysis of taking a relation as it is.
func Copy(input catalog.Relation) Analysis {
	a := Analysis{Inputs: []string{input.Name}}
	for _, column := range input.Columns {
		refs := []Ref{{Table: input.Name, Column: column.Name}}
		a.Outputs = append(
			a.Outputs,
			Output{Direct: refs, Copies: refs, Person: column.Person, Mentioned: column.Mentioned},
		)
	}
	return a
}

func (t *tracer) analysis(result relation) Analysis {
	a := Analysis{Equalities: t.equalities}
	numbers := map[int]int{0: 0, catalog.Several: catalog.Several}
	for _, v := range result.values {
		f, owner := t.resolve(v), t.owner(v)
		if _, known := numbers[owner]; !known {
			numbers[owner] = len(numbers) - 1
		}
		copies, hashed := t.copies(v)
		a.Outputs = append(a.Outputs, Output{
			Direct: t.refs(f.direct), Counted: t.refs(f.counted), Shared: t.refs(f.shared), Keys: t.refs(f.keys),
			Copies: copies, Hashed: hashed, TellingNulls: v.tellingNulls,
			Person: numbers[owner], Mentioned: t.people.get(owner).mentioned, Keyed: t.people.get(owner).keyed,
		})
	}
	for _, u := range t.uses {
		a.Uses = append(a.Uses, Use{t.origins[u.origin].ref, u.kind})
	}
	slices.SortFunc(
		a.Uses,
		func(x, y Use) int { return cmp.Or(compareRefs(x.Ref, y.Ref), cmp.Compare(x.Kind, y.Kind)) },
	)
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

// projects reports whether the result has other columns than just those of its inputs.
func (t *tracer) projects(a Analysis) bool {
	kept, all := map[Ref]bool{}, 0
	for _, out := range a.Outputs {
		if len(out.Copies) == 0 || out.Hashed {
			return true
		}
		for _, ref := range out.Copies {
			kept[ref] = true
		}
	}
	for _, name := range a.Inputs {
		all += len(t.inputs[name].Columns)
	}
	return len(kept) < all
}

// Opaque is the analysis of a program, each of whose columns may come from any of its inputs'.
func Opaque(inputs []catalog.Relation, columns int) Analysis {
	a, out := Analysis{}, Output{TellingNulls: true}
	for _, input := range inputs {
		a.Inputs = append(a.Inputs, input.Name)
		for _, c := range input.Columns {
			ref := Ref{Table: input.Name, Column: c.Name}
			if out.Direct, a.Uses = append(out.Direct, ref), append(a.Uses, Use{ref, useFilter}); c.Person != 0 {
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
