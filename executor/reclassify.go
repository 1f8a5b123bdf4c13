package executor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

func (l lakeView) Reclassify(
	ctx context.Context,
	who policy.Principal,
	request contract.Reclassification,
) (contract.Relabelled, error) {
	input := policy.Input{
		Action:    "reclassify",
		Principal: who,
		Object:    request.Column,
		Class:     request.Class,
		Reason:    request.Reason,
	}
	approval, err := l.guard.JudgeToFinish(ctx, input)
	if err != nil {
		return contract.Relabelled{}, err
	}
	result, err := l.reclassify(ctx, who, request, approval)
	if err != nil {
		return result, l.guard.Fail(ctx, input, err)
	}
	return result, nil
}

// reclassify commits the approval together with the label and all that follows from it.
func (p *Project) reclassify(
	ctx context.Context,
	who policy.Principal,
	request contract.Reclassification,
	approval catalog.AuditEntry,
) (result contract.Relabelled, err error) {
	if request.Column, err = p.columnToMark(ctx, who, request); err != nil {
		return result, err
	}
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return result, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	mark := contract.Mark{Reclassification: request, Author: who.Name, Time: time.Now().UTC()}
	result, err = p.relabel(ctx, planner, func(r *relabelling) error {
		r.decisions = append(r.decisions, approval)
		return r.setMark(ctx, mark)
	})
	result.Marks = append(result.Marks, mark)
	return result, err
}

// setMark puts a steward's label in the place of any that the column had. One of the class "none" only takes that away.
func (r *relabelling) setMark(ctx context.Context, mark contract.Mark) error {
	id := strings.ToLower(mark.Column)
	earlier, marked := r.directives.Marks[id]
	dataset, _ := splitColumnID(id)
	r.queue = []string{dataset}
	marks, hadClass := map[string]contract.Mark{}, map[string][]string{}
	maps.Copy(marks, r.directives.Marks)
	maps.Copy(hadClass, r.directives.HadClass)
	var err error
	switch {
	case marked && earlier.Class != mark.Class:
		err = r.withdraw(ctx, id, earlier.Class)
	case !marked && !mark.Class.Restricted():
		err = r.withdrawLeftovers(ctx, mark)
	}
	if err != nil {
		return err
	}
	marks[id] = mark
	if !mark.Class.Restricted() {
		delete(marks, id)
		delete(hadClass, id)
	} else if earlier.Class != mark.Class {
		if hadClass[id], err = r.havingClass(ctx, id, mark.Class); err != nil {
			return err
		}
	}
	r.directives.Marks, r.directives.HadClass = marks, hadClass
	r.directives.put(&r.change)
	return nil
}

// withdrawLeftovers is for a label that was taken back under the first release, which left its class on appended tables.
// Only the audit trail remembers such a label, and not which class it had.
func (r *relabelling) withdrawLeftovers(ctx context.Context, mark contract.Mark) error {
	labelled, err := r.labelledByFirstRelease(ctx, mark.Column)
	if err != nil {
		return err
	}
	if !labelled {
		return fault.Invalidf(
			"no steward has given %s a class; what the definition declares is changed there",
			mark.Column,
		)
	}
	return r.withdraw(
		ctx,
		strings.ToLower(mark.Column),
		catalog.Identifier,
		catalog.Quasi,
		catalog.Sensitive,
		catalog.Unclassified,
	)
}

// labelledByFirstRelease looks for a reclassification of a column, or of a copy of it, that has no outcome.
func (p *Project) labelledByFirstRelease(ctx context.Context, id string) (bool, error) {
	for before := int64(0); ; {
		entries, err := p.trail.List(ctx, before, 1000)
		if err != nil || len(entries) == 0 {
			return false, err
		}
		for _, e := range entries {
			before = e.Sequence
			if e.Action != "reclassify" || !e.Allowed || e.Outcome != "" {
				continue
			}
			name, column := splitColumnID(strings.ToLower(e.Object))
			found, err := p.readTables(ctx, name)
			if err != nil {
				return false, err
			}
			if c, _ := found[0].Column(column); strings.EqualFold(e.Object, id) || strings.EqualFold(c.Origin, id) {
				return true, nil
			}
		}
	}
}

// columnToMark returns the id of the column that a request comes down to.
func (p *Project) columnToMark(
	ctx context.Context,
	who policy.Principal,
	request contract.Reclassification,
) (string, error) {
	d, err := p.readDirectives(ctx)
	if err != nil {
		return "", err
	}
	// A label can be taken back from a column that is gone.
	if mark, marked := d.Marks[strings.ToLower(request.Column)]; marked && !request.Class.Restricted() {
		return mark.Column, nil
	}
	described, err := p.service.Describe(ctx, who, contract.Ref{Name: request.Column})
	if err != nil {
		return "", err
	}
	if strings.Count(request.Column, ".") < 2 || described.Kind == catalog.External || len(described.Columns) != 1 {
		return "", fault.Invalidf("name a column of the lake, as ZONE.TABLE.COLUMN")
	}
	return p.earliestCopy(ctx, described.ID, described.Columns[0].Column)
}

// earliestCopy returns the column that takes a label in another's place: its origin, unless that is gone.
func (p *Project) earliestCopy(ctx context.Context, table string, column catalog.Column) (string, error) {
	own := catalog.ColumnID(table, column.Name)
	originTable, originColumn := splitColumnID(column.Origin)
	// A pseudonym is no copy of its origin's values.
	if len(column.Domains) > 0 || originTable == "" {
		return own, nil
	}
	found, err := p.readTables(ctx, originTable)
	if err != nil {
		return "", err
	}
	if _, kept := found[0].Column(originColumn); !kept {
		return own, nil
	}
	return column.Origin, nil
}

func (l lakeView) Reclassified(ctx context.Context, who policy.Principal) (contract.Relabelled, error) {
	result := contract.Relabelled{Marks: []contract.Mark{}, Tables: []string{}, Closed: []contract.ClosedTable{}}
	if err := l.guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return result, err
	}
	d, err := l.readDirectives(ctx)
	for _, id := range slices.Sorted(maps.Keys(d.Marks)) {
		result.Marks = append(result.Marks, d.Marks[id])
	}
	return result, cmp.Or(err, l.eachTable(ctx, func(t *table) error {
		if len(t.Closed) > 0 {
			result.Closed = append(result.Closed, closedTable(t))
		}
		return nil
	}))
}
