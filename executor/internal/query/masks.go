package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/mask"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// This file applies the entries of `access` lists. The gate picks them before a statement is bound, since they decide
// which columns it finds. The statement then runs on copies of what they show.

// maskableTable describes an input to the gate, together with its `access` list.
func (r *Reader) maskableTable(in *Input) policy.Table {
	described := r.Guard.MaskableInput(in.Dataset)
	described.Limited = r.IsLimited(in)
	return described
}

// maskInputs gives each input the mask that the gate picks for the reader, if any. It records only a denial.
func (r *Reader) maskInputs(ctx context.Context, question policy.Input, inputs []*Input) error {
	hasList := slices.ContainsFunc(question.Inputs, func(t policy.Table) bool { return len(t.Access) > 0 })
	isMissing := slices.ContainsFunc(inputs, func(in *Input) bool { return !in.Exists() })
	if !hasList || isMissing {
		return nil
	}
	decision, err := r.Guard.Approve(ctx, question)
	if err != nil {
		return err
	}
	return r.bindMasks(ctx, decision.Access, inputs)
}

func (r *Reader) bindMasks(ctx context.Context, picked []catalog.Access, inputs []*Input) (err error) {
	for _, entry := range picked {
		for _, in := range inputs {
			if in.Name != entry.Table || in.Version != entry.Version {
				continue
			}
			if in.Mask, err = r.bindMask(ctx, entry, in.Dataset); err != nil {
				return err
			}
		}
	}
	return nil
}

// bindMask caches the views that it binds, except those that use a hierarchy, whose file may change.
func (r *Reader) bindMask(ctx context.Context, picked catalog.Access, table catalog.Dataset) (*mask.View, error) {
	key := lake.Digest(table.Name, table.Identity, table.Columns, picked.Entry, picked.Hidden)
	if kept, found := r.boundMasks.Load(key); found {
		return kept.(*mask.View), nil
	}
	entry := r.Definition.Tables[table.Name].Access[picked.Entry-1].ForIdentity(table.StableName())
	view, err := mask.Bind(ctx, r.Lake.Dir, entry, table.Relation, picked.Hidden)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(entry.Masks, func(t definition.Technique) bool { return t.Hierarchy != "" }) {
		r.boundMasks.Store(key, view)
	}
	return view, nil
}

// denyHiddenColumn has the gate deny a statement that does not bind because it names a hidden column.
// It returns any other failure as it is.
func (r *Reader) denyHiddenColumn(ctx context.Context, question policy.Input, inputs []*Input, failure error) error {
	if fault.KindOf(failure) != fault.Invalid {
		return failure
	}
	// DuckDB has no code for a missing column. It quotes the name in its first line, and suggests others below.
	complaint, _, _ := strings.Cut(strings.ToLower(failure.Error()), "\n")
	question.Inputs = slices.Clone(question.Inputs)
	namesAny := false
	for i, in := range inputs {
		for _, name := range in.hiddenColumns() {
			if strings.Contains(complaint, `"`+strings.ToLower(name)+`"`) {
				question.Inputs[i].Named = append(question.Inputs[i].Named, name)
				namesAny = true
			}
		}
	}
	if !namesAny {
		return failure
	}
	if err := r.Guard.Check(ctx, question); err != nil {
		return err
	}
	return failure
}

// visible returns an input's columns and labels as its reader sees them.
func (in *Input) visible() catalog.Relation {
	relation := in.Relation
	if in.Mask != nil {
		relation.Columns = in.Mask.Columns
	}
	return relation
}

func (in *Input) hiddenColumns() []string {
	return slices.DeleteFunc(in.ColumnNames(), func(name string) bool {
		_, isVisible := in.visible().Column(name)
		return isVisible
	})
}

// masksOf returns a digest for each masked table in a decision. It covers the filter, the masks and the reader's
// attributes, so that Recheck notices a change to any of them.
func (r *Reader) masksOf(decision catalog.AuditEntry, who policy.Principal) map[string]string {
	digests := map[string]string{}
	for _, picked := range decision.Access {
		entry := r.Guard.Access[picked.Table][picked.Entry-1]
		digests[picked.Table] = lake.Digest(entry.Rows, entry.Columns, who.Attributes)
	}
	return digests
}

var errMasksChanged = fault.New(fault.Denied, "the row filter or the masks of this query have changed; run it again")

// checkMasked fails if a decision has an entry for an input that has no mask, as when a clearance has just ended.
func checkMasked(decision catalog.AuditEntry, inputs []*Input) error {
	for _, picked := range decision.Access {
		isUnmasked := func(in *Input) bool {
			return in.Name == picked.Table && in.Version == picked.Version && in.Mask == nil
		}
		if slices.ContainsFunc(inputs, isUnmasked) {
			return errMasksChanged
		}
	}
	return nil
}

// withSafeConditions keeps only the conditions that may be used to skip a masked input's files. Skipping by a masked
// column, for example, would tell of the values beneath the mask.
func withSafeConditions(s Statement, inputs []*Input) Statement {
	s.Conditions = maps.Clone(s.Conditions)
	for _, in := range inputs {
		if conditions, found := s.Conditions[in.Ref()]; found && in.Mask != nil {
			s.Conditions[in.Ref()] = in.Mask.SafeConditions(conditions)
		}
	}
	return s
}

// applyMasks has a session put a copy of what the reader sees in the place of each masked input.
// The session's files must have been chosen by safe conditions alone.
func (r *Reader) applyMasks(
	ctx context.Context, o *engine.Options, s Statement, inputs []*Input, a lineage.Analysis,
) error {
	for _, in := range inputs {
		view := in.Mask
		if view == nil && liesOnMasked(in, inputs) {
			// It must be read before the table beneath it is replaced.
			view = mask.Whole(in.Relation)
		}
		if view == nil {
			continue
		}
		o.Protected = true
		needs := needsOf(in, view.SafeConditions(s.Conditions[in.Ref()]), a)
		for i, located := range o.Inputs {
			if strings.ToLower(located.Table) == in.Ref() {
				o.Inputs[i].Visible = view.Select(located.Table, needs)
				o.Inputs[i].ScreenReads = slices.Concat(located.ScreenReads, view.Reads(needs))
				o.Inputs[i].HidesRows = view.HasFilter()
			}
		}
		if err := r.Lake.Keys.AddPseudonymKeys(ctx, o, view.Domains); err != nil {
			return err
		}
	}
	return nil
}

// liesOnMasked reports whether an input is a view over another, masked input of the same statement.
func liesOnMasked(view *Input, inputs []*Input) bool {
	return slices.ContainsFunc(Flatten(view.Beneath), func(beneath *Input) bool {
		return slices.ContainsFunc(inputs, func(in *Input) bool { return in.Mask != nil && in.Ref() == beneath.Ref() })
	})
}

func needsOf(in *Input, conditions []tables.Condition, a lineage.Analysis) mask.Needs {
	needs := mask.Needs{Columns: usedColumnsOf(in, a), Conditions: conditions}
	if slices.Equal(a.Inputs, []string{in.Ref()}) {
		needs.RowLimit = a.RowLimit
	}
	return needs
}
