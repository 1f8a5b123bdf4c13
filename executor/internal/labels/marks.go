package labels

import (
	"context"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policies"
	"github.com/sluice-data/sluice/policy"
)

// columnToMark returns the id of the column that is to get a steward's label.
func (l *Labels) columnToMark(
	ctx context.Context,
	who policy.Principal,
	request contract.Reclassification,
) (string, error) {
	directives, err := l.Lake.Directives(ctx)
	if err != nil {
		return "", err
	}
	// A label can be taken back even from a column that is gone.
	if mark, marked := directives.Marks[strings.ToLower(request.Column)]; marked && !request.Class.Restricted() {
		return mark.Column, nil
	}
	described, err := l.Describe(ctx, who, contract.Ref{Namespace: request.Namespace, Name: request.Column})
	if err != nil {
		return "", err
	}
	// The name is that of a column if it ends in the one column that is described, and is not the dataset's own.
	isColumn := len(described.Columns) == 1 && !strings.EqualFold(request.Column, described.Name) &&
		strings.HasSuffix(strings.ToLower(request.Column), "."+strings.ToLower(described.Columns[0].Name))
	if !isColumn {
		return "", fault.Invalidf("name a column, as ZONE.TABLE.COLUMN or, outside the lake, as DATASET.COLUMN")
	}
	if described.Kind == catalog.External {
		return catalog.ColumnID(described.ID, described.Columns[0].Name), nil
	}
	return l.earliestCopy(ctx, described.ID, described.Columns[0].Column)
}

// earliestCopy returns the id of the column that another one is a copy of, if that still exists, and else its own.
func (l *Labels) earliestCopy(ctx context.Context, table string, column catalog.Column) (string, error) {
	own := catalog.ColumnID(table, column.Name)
	originTable, originColumn := catalog.SplitColumnID(column.Origin)
	isPseudonym := len(column.Domains) > 0 // and so no copy of its origin's values
	if isPseudonym || originTable == "" {
		return own, nil
	}
	origin, err := l.Lake.Table(ctx, originTable)
	if err != nil {
		return "", err
	}
	if _, exists := origin.Column(originColumn); !exists {
		return own, nil
	}
	return column.Origin, nil
}

// setMark puts a steward's label in the place of any that the column had. The class "none" only takes that one away.
func (r *relabelling) setMark(ctx context.Context, mark contract.Mark) error {
	id := strings.ToLower(mark.Column)
	dataset, _ := catalog.SplitColumnID(id)
	r.queue = []string{dataset}

	earlier, wasMarked := r.directives.Marks[id]
	var err error
	switch {
	case wasMarked && earlier.Class != mark.Class:
		err = r.withdraw(ctx, id, earlier.Class)
	case !wasMarked && !mark.Class.Restricted():
		err = r.withdrawLeftovers(ctx, mark.Column)
	}
	if err != nil {
		return err
	}

	d := &r.directives
	if d.Marks == nil {
		d.Marks = map[string]contract.Mark{}
	}
	if d.HadClass == nil {
		d.HadClass = map[string][]string{}
	}
	d.Marks[id] = mark
	if !mark.Class.Restricted() {
		delete(d.Marks, id)
		delete(d.HadClass, id)
	} else if earlier.Class != mark.Class {
		if d.HadClass[id], err = r.datasetsWithClass(ctx, id, mark.Class); err != nil {
			return err
		}
	}
	d.Put(&r.change)
	return nil
}

// withdrawLeftovers cleans up after a label that was taken back under format version 1, which left the label's class on
// appended tables. Only the audit trail remembers such a label, and not which class it had.
func (r *relabelling) withdrawLeftovers(ctx context.Context, column string) error {
	labelled, err := r.labels.wasLabelledInVersion1(ctx, column)
	if err != nil {
		return err
	}
	if !labelled {
		return fault.Invalidf("no steward has given %s a class; what the definition declares is changed there", column)
	}
	var everyClass []catalog.Class
	for _, class := range policies.RestrictedClasses() {
		everyClass = append(everyClass, catalog.Class(class))
	}
	return r.withdraw(ctx, strings.ToLower(column), everyClass...)
}

// wasLabelledInVersion1 looks in the audit trail for a reclassification of a column, or of a copy of it, that has no
// outcome. Later versions record one.
func (l *Labels) wasLabelledInVersion1(ctx context.Context, id string) (bool, error) {
	var before int64
	for {
		entries, err := l.Lake.Trail.List(ctx, before, 1000)
		if err != nil || len(entries) == 0 {
			return false, err
		}
		for _, e := range entries {
			before = e.Sequence
			if e.Action != "reclassify" || !e.Allowed || e.Outcome != "" {
				continue
			}
			name, column := catalog.SplitColumnID(strings.ToLower(e.Object))
			table, err := l.Lake.Table(ctx, name)
			if err != nil {
				return false, err
			}
			labelled, _ := table.Column(column)
			if strings.EqualFold(e.Object, id) || strings.EqualFold(labelled.Origin, id) {
				return true, nil
			}
		}
	}
}
