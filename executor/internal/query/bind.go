package query

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Planner is the part of an engine that looks at a statement without running it.
type Planner interface {
	Parse(ctx context.Context, sql string) (engine.Statement, error)
	Analyse(ctx context.Context, b engine.Binding) (engine.Bound, error)
}

// Analyse binds a statement to its inputs, and returns the columns of its result with their lineage.
func (r *Reader) Analyse(
	ctx context.Context, planner Planner, s Statement, inputs []*Input,
) ([]catalog.Column, lineage.Analysis, error) {
	binding, err := r.binding(ctx, s, inputs)
	if err != nil {
		return nil, lineage.Analysis{}, err
	}
	bound, err := planner.Analyse(ctx, binding)
	return bound.Columns, bound.Analysis, explainDepth(err)
}

func (r *Reader) binding(ctx context.Context, s Statement, inputs []*Input) (engine.Binding, error) {
	binding := engine.Binding{SQL: s.SQL, Tables: map[string][]catalog.Column{}, Relations: Relations(inputs)}
	for _, input := range inputs {
		if !input.Exists() && !input.StandIn {
			return engine.Binding{}, r.MissingTable(ctx, input.Name)
		}
		for _, name := range s.spellingsOf(input) {
			binding.Tables[name] = input.visible().Columns
		}
	}
	return binding, nil
}

// BindAnonymize binds an anonymize block to the result that it works on. Release says whether the target is open.
func (r *Reader) BindAnonymize(
	ctx context.Context, planner *engine.Planner, block *definition.Anonymize, result catalog.Relation, release bool,
) (*anonymize.Plan, error) {
	return anonymize.Bind(block, result, anonymize.Options{
		Release: release,
		Dir:     r.Lake.Dir,
		TypeOf: func(expression string, columns []catalog.Column) (string, error) {
			return planner.TypeOf(ctx, expression, columns)
		},
	})
}

// MissingTable returns the error for a table that does not exist. It names the step that would write the table, or
// else the nearest name.
func (r *Reader) MissingTable(ctx context.Context, name string) error {
	var known []string
	for _, step := range r.Definition.Steps() {
		if step.To == name {
			return fault.New(fault.NotFound,
				"the table %s has not been written yet; `sluice run %s` writes it", name, step.Pipeline)
		}
		known = append(known, step.To)
	}
	switch dropped, err := r.Lake.Table(ctx, name); {
	case err != nil:
		return err
	case dropped.RenamedTo != "":
		return fault.New(fault.NotFound, "%s has been renamed; read %s", name, dropped.RenamedTo)
	case dropped.Kind == catalog.Dropped:
		return fault.New(fault.NotFound, "%s was dropped on %s; only a backup has its rows",
			name, dropped.Updated.Format(time.DateOnly))
	}
	// The ids of external datasets start with "[", and sort before the lake's own.
	const afterExternal = "[\U0010FFFF"
	nodes, err := r.Lake.Catalog.List(ctx,
		catalog.Range{Kind: catalog.KindDataset, After: afterExternal, Limit: 2000, KeysOnly: true})
	if err != nil {
		return err
	}
	for _, n := range nodes {
		known = append(known, n.ID)
	}
	return fault.New(fault.NotFound, "there is no table %s%s", name, suggest.Hint(name, known))
}

// UsedColumns returns the input columns that a result shows or depends on.
func UsedColumns(a lineage.Analysis) map[lineage.Ref]bool {
	used := map[lineage.Ref]bool{}
	for _, output := range a.Outputs {
		for _, ref := range slices.Concat(output.Direct, output.Counted) {
			used[ref] = true
		}
	}
	for _, use := range a.Uses {
		used[use.Ref] = true
	}
	return used
}

// RecordReads adds to a change who reads which columns of the inputs.
func RecordReads(change *catalog.Change, inputs []*Input, a lineage.Analysis, read access.Read) {
	used := UsedColumns(a)
	for _, input := range inputs {
		isUnused := func(name string) bool { return !used[lineage.Ref{Table: input.Ref(), Column: name}] }
		read.Version = input.Version
		read.Columns = slices.DeleteFunc(input.ColumnNames(), isUnused)
		access.NoteRead(change, input.Name, read)
	}
}

// PolicyTables describes inputs to the gate. Feedback names the ones that are read against the flow of the zones.
func (r *Reader) PolicyTables(inputs []*Input, feedback []string) []policy.Table {
	described := make([]policy.Table, len(inputs))
	for i, input := range inputs {
		described[i] = r.Guard.Input(input.Dataset)
		described[i].Limited = r.IsLimited(input)
		described[i].Feedback = slices.Contains(feedback, input.Name)
	}
	return described
}

// MarkUsed says which columns of the described inputs an analysed statement uses.
func MarkUsed(described []policy.Table, inputs []*Input, a lineage.Analysis) {
	used := UsedColumns(a)
	for i, input := range inputs {
		for j, c := range described[i].Columns {
			described[i].Columns[j].Used = used[lineage.Ref{Table: input.Ref(), Column: c.Name}]
		}
	}
}

// IsLimited reports whether an input needs clearance even if it is open: by its definition, or as a view over a table
// that does.
func (r *Reader) IsLimited(in *Input) bool {
	return r.Guard.IsLimited(in.Name) || slices.ContainsFunc(in.Beneath, r.IsGuardedThoughOpen)
}

// IsGuardedThoughOpen reports whether an input is limited, or is left open in a protected zone.
func (r *Reader) IsGuardedThoughOpen(in *Input) bool {
	return r.IsLimited(in) || r.Guard.IsLeftOpen(in.Dataset)
}
