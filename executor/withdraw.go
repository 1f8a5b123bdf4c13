package executor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/lineage"
)

// withdrawal takes a steward's label off everything that it has reached.
//
// A column keeps only one path for each class, so a class that came from the label may have a second cause. The class
// is therefore removed first. The relabelling then visits the tables, adds what still follows from their inputs, and
// closes again what still breaks the policy.
type withdrawal struct {
	*relabelling
	classes []catalog.Class
	// table and column say where the label stood.
	table, column string
	// reopening holds the tables that the label has closed. Closing a release undid its anonymization, so
	// all their restricted labels are worked out anew.
	reopening map[string]bool
}

func (r *relabelling) newWithdrawal(id string, classes ...catalog.Class) withdrawal {
	w := withdrawal{relabelling: r, classes: classes, reopening: map[string]bool{}}
	w.table, w.column = splitColumnID(id)
	return w
}

// havingClass names the datasets that have a class from a column, before a steward's label gives it to them all.
func (r *relabelling) havingClass(ctx context.Context, id string, class catalog.Class) ([]string, error) {
	w := r.newWithdrawal(id, class)
	// Only a steward can make a class begin in a table's column.
	if !isSource(w.table) {
		return []string{}, nil
	}
	readers, err := r.readers()
	if err != nil {
		return nil, err
	}
	having := []string{}
	for _, name := range closure([]string{w.table}, readers) {
		has, err := w.touchesAnyVersion(ctx, name)
		if err != nil {
			return nil, err
		}
		if has {
			having = append(having, name)
		}
	}
	return having, nil
}

// withdraw begins to take back what a steward had given to a column, while the directives still have the mark.
func (r *relabelling) withdraw(ctx context.Context, id string, classes ...catalog.Class) error {
	w := r.newWithdrawal(id, classes...)
	hadClass, recorded := r.directives.HadClass[id]
	declared, err := w.declaredClasses(ctx, recorded)
	if err != nil {
		return err
	}
	w.classes = slices.DeleteFunc(w.classes, func(class catalog.Class) bool { return slices.Contains(declared, class) })
	readers, err := r.readers()
	if err != nil {
		return err
	}
	reached := closure([]string{w.table}, readers)
	// What lies upstream is visited too, since only its old versions know the labels of columns that it has lost.
	r.queue = closure(reached, inverted(readers))
	reached = slices.DeleteFunc(reached, func(name string) bool { return slices.Contains(hadClass, name) })
	if err := w.findReopening(ctx, reached); err != nil {
		return err
	}
	for _, name := range reached {
		if err := w.removeFrom(ctx, name); err != nil {
			return err
		}
	}
	return r.addSources(ctx)
}

// splitColumnID returns the dataset and the column of ZONE.TABLE.COLUMN.
func splitColumnID(id string) (dataset, column string) {
	parts := strings.SplitN(id, ".", 3)
	if len(parts) < 3 {
		return "", ""
	}
	return parts[0] + "." + parts[1], parts[2]
}

// closure returns some names, followed by all that the edges lead to from them.
func closure(start []string, edges map[string][]string) []string {
	names := slices.Clone(start)
	for i := 0; i < len(names); i++ {
		for _, next := range edges[names[i]] {
			if !slices.Contains(names, next) {
				names = append(names, next)
			}
		}
	}
	return names
}

func inverted(edges map[string][]string) map[string][]string {
	back := map[string][]string{}
	for _, from := range slices.Sorted(maps.Keys(edges)) {
		for _, to := range edges[from] {
			back[to] = append(back[to], from)
		}
	}
	return back
}

// declaredClasses returns the classes that a source's column has without any steward. If it is not recorded who had the
// class before the mark, a source that the definition no longer has may have declared any.
func (w withdrawal) declaredClasses(ctx context.Context, recorded bool) ([]catalog.Class, error) {
	if !isSource(w.table) {
		return nil, nil
	}
	for _, source := range w.definition.Sources {
		if sourceID(source) != w.table {
			continue
		}
		first, _, err := catalog.Read[firstLoad](ctx, w.store, firstLoadKey(source))
		declared := catalog.Relation{Columns: []catalog.Column{{Name: w.column}}}
		labelSource(&declared, source, first.Columns, w.isProtected(task{Step: &definition.Step{}, source: source}))
		return declared.Columns[0].Classes, err
	}
	if ingested := strings.HasPrefix(w.table, "source.file:"); !ingested && !recorded {
		return slices.Clone(w.classes), nil
	}
	// Undeclared files are unclassified if they go to a protected area.
	readers, err := w.readers()
	if err != nil {
		return nil, err
	}
	loaded, err := w.readTables(ctx, readers[w.table]...)
	if slices.ContainsFunc(loaded, func(t *table) bool { return t.Area == catalog.Protected }) {
		return []catalog.Class{catalog.Unclassified}, err
	}
	return nil, err
}

// cameFromLabel reports whether the way by which a class arrived shows that the label caused it.
func (w withdrawal) cameFromLabel(class catalog.Class, path []string) bool {
	if !class.Restricted() || len(path) == 0 {
		return false
	}
	// In a table, a label on a measure goes to another column, so the table's name must do.
	table, column := splitColumnID(strings.ToLower(path[0]))
	if slices.Contains(w.classes, class) && table == w.table && (column == w.column || !isSource(table)) {
		return true
	}
	return slices.ContainsFunc(path, func(id string) bool {
		table, _ := splitColumnID(id)
		return w.reopening[table] || w.reopening[id]
	})
}

// without returns a relation without what came from the label, except in the columns to keep.
func (w withdrawal) without(r catalog.Relation, keep map[string]bool) catalog.Relation {
	r.Columns = slices.Clone(r.Columns)
	for i, c := range r.Columns {
		if keep[strings.ToLower(c.Name)] {
			continue
		}
		c.Paths = maps.Clone(c.Paths)
		c.Classes = slices.DeleteFunc(slices.Clone(c.Classes), func(class catalog.Class) bool {
			path, inherited := c.Paths[class]
			if !inherited {
				path = []string{catalog.ColumnID(r.Name, c.Name)}
			}
			return w.cameFromLabel(class, path)
		})
		maps.DeleteFunc(c.Paths, func(class catalog.Class, _ []string) bool { return !c.Has(class) })
		if len(c.Classes) == 0 {
			c.Classes = []catalog.Class{catalog.Public}
		}
		r.Columns[i] = c
	}
	r.Influences = slices.DeleteFunc(slices.Clone(r.Influences), func(i catalog.Influence) bool {
		return w.cameFromLabel(i.Class, i.Path)
	})
	return r
}

func (w withdrawal) touches(r catalog.Relation) bool {
	return labelDigest(w.without(r, nil)) != labelDigest(r)
}

func (w withdrawal) touchesAnyVersion(ctx context.Context, name string) (bool, error) {
	t, err := w.dataset(ctx, name)
	if err != nil {
		return false, err
	}
	versions, err := w.versions(ctx, name)
	return w.touches(t.Relation) ||
		slices.ContainsFunc(versions, func(v catalog.Dataset) bool { return w.touches(v.Relation) }), err
}

// findReopening finds the closed tables that have the label, or were made from one that has.
func (w withdrawal) findReopening(ctx context.Context, reached []string) error {
	for more := true; more; {
		more = false
		for _, name := range reached {
			t, err := w.dataset(ctx, name)
			if err != nil {
				return err
			}
			if len(t.Closed) == 0 || w.reopening[name] {
				continue
			}
			w.wasClosed[name] = true
			touched, err := w.touchesAnyVersion(ctx, name)
			if err != nil {
				return err
			}
			_, complete, err := w.untraceable(ctx, t)
			if err != nil {
				return err
			}
			if touched && complete {
				w.reopening[name], more = true, true
			}
		}
	}
	return nil
}

// untraceable returns the columns of a table that were made of several others, of which one is gone: that one may have
// had the class too. It also reports whether the inputs still have every column that the table's steps have used.
func (w withdrawal) untraceable(ctx context.Context, t *table) (columns map[string]bool, complete bool, err error) {
	stored, err := w.derivationsOf(ctx, t.Name)
	if err != nil {
		return nil, false, err
	}
	columns, complete = map[string]bool{}, true
	for _, d := range stored.All {
		if d.isGone(t) {
			continue
		}
		inputs, err := w.inputLabels(ctx, d)
		if err != nil {
			return nil, false, err
		}
		isGone := func(ref lineage.Ref) bool {
			_, kept := inputs[ref.Table].Column(ref.Column)
			return ref.Aspect == "" && ref.Column != "" && !kept
		}
		for i, out := range d.Analysis.Outputs {
			refs := slices.Concat(out.Direct, out.Shared, out.Keys)
			if len(refs) > 1 && slices.ContainsFunc(refs, isGone) {
				columns[strings.ToLower(d.Result.Columns[i].Name)] = true
			}
		}
		for ref := range usedColumns(d.Analysis) {
			complete = complete && !isGone(ref)
		}
	}
	return columns, complete && len(columns) == 0, nil
}

// removeFrom takes the label off a dataset, its old versions, and the record of how they came about.
func (w withdrawal) removeFrom(ctx context.Context, name string) error {
	t, err := w.dataset(ctx, name)
	if err != nil {
		return err
	}
	keep, _, err := w.untraceable(ctx, t)
	if err != nil {
		return err
	}
	if w.touches(t.Relation) {
		t.Relation = w.without(t.Relation, keep)
		w.changed[name] = true
	}
	if w.reopening[name] {
		t.Closed = nil
		w.changed[name] = true
	}
	versions, err := w.versions(ctx, name)
	if err != nil {
		return err
	}
	for _, v := range versions {
		if v.Version < t.Version && w.touches(v.Relation) {
			v.Relation = w.without(v.Relation, keep)
			w.history[catalog.VersionKey(name, v.Version)] = v
		}
	}
	stored, err := w.derivationsOf(ctx, name)
	if err != nil || len(stored.All) == 0 {
		return err
	}
	// A step's result has the labels from before its anonymization, which closing the table has not changed.
	fromInputs := w
	fromInputs.reopening = maps.Clone(w.reopening)
	delete(fromInputs.reopening, name)
	for i := range stored.All {
		stored.All[i].Result = fromInputs.without(stored.All[i].Result, keep)
	}
	w.revised[name] = stored
	w.change.PutJSON(derivationsKey(name), stored)
	return nil
}
