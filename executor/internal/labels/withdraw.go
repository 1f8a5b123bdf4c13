package labels

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/lineage"
)

// withdrawal takes a steward's label off everything that it has reached.
//
// A column keeps only one path for each class, so a class that came from the label may have a second cause. The class
// is therefore removed first. The relabelling then visits the tables, adds what still follows from their inputs, and
// closes again what still breaks the policy.
type withdrawal struct {
	relabelling *relabelling
	classes     []catalog.Class
	// table and column say where the label stood.
	table, column string
	// reopening has the tables that the label has closed. Closing a release undid its anonymization, so all their
	// restricted labels are worked out anew.
	reopening map[string]bool
}

func (r *relabelling) newWithdrawal(id string, classes ...catalog.Class) withdrawal {
	table, column := catalog.SplitColumnID(id)
	return withdrawal{relabelling: r, classes: classes, table: table, column: column, reopening: map[string]bool{}}
}

// withdraw begins to take back the classes that a steward had given to a column. The directives still have the mark.
func (r *relabelling) withdraw(ctx context.Context, id string, classes ...catalog.Class) error {
	w := r.newWithdrawal(id, classes...)
	hadClass, isRecorded := r.directives.HadClass[id]
	declared, err := w.declaredClasses(ctx, isRecorded)
	if err != nil {
		return err
	}
	w.classes = slices.DeleteFunc(w.classes, func(class catalog.Class) bool { return slices.Contains(declared, class) })

	dependents, err := r.dependents()
	if err != nil {
		return err
	}
	reached := reachable([]string{w.table}, dependents)
	// What lies upstream is visited too, since only its old versions know the labels of columns that it has dropped.
	r.queue = reachable(reached, reversed(dependents))
	reached = slices.DeleteFunc(reached, func(name string) bool { return slices.Contains(hadClass, name) })
	if err := w.findReopening(ctx, reached); err != nil {
		return err
	}
	for _, name := range reached {
		if err := w.removeFrom(ctx, name); err != nil {
			return err
		}
	}
	return r.followSources(ctx)
}

// datasetsWithClass names the datasets that have a class from a column, before a steward's label gives it to them all.
func (r *relabelling) datasetsWithClass(ctx context.Context, id string, class catalog.Class) ([]string, error) {
	w := r.newWithdrawal(id, class)
	names := []string{}
	if !lake.IsSource(w.table) {
		return names, nil // only a steward can make a class begin in a table's column
	}
	dependents, err := r.dependents()
	if err != nil {
		return nil, err
	}
	for _, name := range reachable([]string{w.table}, dependents) {
		hasClass, err := w.affectsAnyVersion(ctx, name)
		if err != nil {
			return nil, err
		}
		if hasClass {
			names = append(names, name)
		}
	}
	return names, nil
}

// declaredClasses returns the classes that the column has without any steward, if it is a source's.
// IsRecorded says whether the directives know which datasets had the class before the mark.
func (w withdrawal) declaredClasses(ctx context.Context, isRecorded bool) ([]catalog.Class, error) {
	if !lake.IsSource(w.table) {
		return nil, nil
	}
	l := w.relabelling.labels
	for _, source := range l.Definition.Sources {
		if lake.SourceID(source.Name) != w.table {
			continue
		}
		first, err := l.Lake.FirstLoad(ctx, source.Name, nil)
		if err != nil {
			return nil, err
		}
		columns := []catalog.Column{{Name: w.column}}
		classes.Label(columns, source, first.Columns, classes.IsProtected(l.Definition, source))
		return columns[0].Classes, nil
	}
	isIngested := strings.HasPrefix(w.table, lake.SourceID(lake.IngestPrefix))
	if !isIngested && !isRecorded {
		return slices.Clone(w.classes), nil // the definition no longer has the source, which may have declared any
	}
	// The columns of undeclared files are unclassified if they go to a protected area.
	dependents, err := w.relabelling.dependents()
	if err != nil {
		return nil, err
	}
	loaded, err := l.Lake.Tables(ctx, dependents[w.table]...)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(loaded, func(t *lake.Table) bool { return t.Area == catalog.Protected }) {
		return []catalog.Class{catalog.Unclassified}, nil
	}
	return nil, nil
}

// findReopening finds the closed tables that have the label, or were made from one that is reopening.
func (w withdrawal) findReopening(ctx context.Context, reached []string) error {
	for foundMore := true; foundMore; {
		foundMore = false
		for _, name := range reached {
			t, err := w.relabelling.dataset(ctx, name)
			if err != nil {
				return err
			}
			if len(t.Closed) == 0 || w.reopening[name] {
				continue
			}
			w.relabelling.wasClosed[name] = true
			affected, err := w.affectsAnyVersion(ctx, name)
			if err != nil {
				return err
			}
			_, fullyTraceable, err := w.untraceableColumns(ctx, t)
			if err != nil {
				return err
			}
			if affected && fullyTraceable {
				w.reopening[name] = true
				foundMore = true
			}
		}
	}
	return nil
}

// untraceableColumns returns a table's columns that were made of several others, of which one has been dropped. That
// one may have had the class too. It also reports whether the inputs still have every column that the table has used.
func (w withdrawal) untraceableColumns(ctx context.Context, t *lake.Table) (map[string]bool, bool, error) {
	derivations, err := w.relabelling.derivationsOf(ctx, t.Name)
	if err != nil {
		return nil, false, err
	}
	untraceable := map[string]bool{}
	usesDropped := false
	for _, d := range derivations.All {
		if d.IsGone(t) {
			continue
		}
		inputs, err := w.relabelling.inputLabels(ctx, d)
		if err != nil {
			return nil, false, err
		}
		isDropped := func(ref lineage.Ref) bool {
			_, exists := inputs[ref.Table].Column(ref.Column)
			return ref.Aspect == "" && ref.Column != "" && !exists
		}
		for i, output := range d.Analysis.Outputs {
			refs := slices.Concat(output.Direct, output.Shared, output.Keys)
			if len(refs) > 1 && slices.ContainsFunc(refs, isDropped) {
				untraceable[strings.ToLower(d.Result.Columns[i].Name)] = true
			}
		}
		for ref := range query.UsedColumns(d.Analysis) {
			usesDropped = usesDropped || isDropped(ref)
		}
	}
	return untraceable, !usesDropped && len(untraceable) == 0, nil
}

// removeFrom takes the label off a dataset, its old versions, and its derivations.
func (w withdrawal) removeFrom(ctx context.Context, name string) error {
	r := w.relabelling
	t, err := r.dataset(ctx, name)
	if err != nil {
		return err
	}
	keep, _, err := w.untraceableColumns(ctx, t)
	if err != nil {
		return err
	}
	if w.affects(t.Relation) {
		t.Relation = w.without(t.Relation, keep)
		r.changed[name] = true
	}
	if w.reopening[name] {
		t.Closed = nil
		r.changed[name] = true
	}
	versions, err := r.labels.Lake.Versions(ctx, name)
	if err != nil {
		return err
	}
	for _, v := range versions {
		if v.Version < t.Version && w.affects(v.Relation) {
			v.Relation = w.without(v.Relation, keep)
			r.oldVersions[catalog.VersionKey(name, v.Version)] = v
		}
	}

	derivations, err := r.derivationsOf(ctx, name)
	if err != nil || len(derivations.All) == 0 {
		return err
	}
	// A step's result has the labels from before its anonymization, which closing the table has not changed.
	fromInputs := w
	fromInputs.reopening = maps.Clone(w.reopening)
	delete(fromInputs.reopening, name)
	for i, d := range derivations.All {
		derivations.All[i].Result = fromInputs.without(d.Result, keep)
	}
	r.derivations[name] = derivations
	derivations.Put(&r.change, name)
	return nil
}

// cameFromLabel reports whether the path by which a class has arrived shows that the label has caused it.
func (w withdrawal) cameFromLabel(class catalog.Class, path []string) bool {
	if !class.Restricted() || len(path) == 0 {
		return false
	}
	// In a table, a label on a measure goes to another column, so there the table's name must do.
	table, column := catalog.SplitColumnID(strings.ToLower(path[0]))
	startsAtLabel := table == w.table && (column == w.column || !lake.IsSource(table))
	if startsAtLabel && slices.Contains(w.classes, class) {
		return true
	}
	return slices.ContainsFunc(path, func(id string) bool {
		table, _ := catalog.SplitColumnID(id)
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
		c.Classes = slices.DeleteFunc(slices.Clone(c.Classes), func(class catalog.Class) bool {
			path, isInherited := c.Paths[class]
			if !isInherited {
				path = []string{catalog.ColumnID(r.Name, c.Name)}
			}
			return w.cameFromLabel(class, path)
		})
		c.Paths = maps.Clone(c.Paths)
		maps.DeleteFunc(c.Paths, func(class catalog.Class, _ []string) bool { return !c.Has(class) })
		if len(c.Classes) == 0 {
			c.Classes = []catalog.Class{catalog.Public}
		}
		r.Columns[i] = c
	}
	r.Influences = slices.DeleteFunc(slices.Clone(r.Influences), func(influence catalog.Influence) bool {
		return w.cameFromLabel(influence.Class, influence.Path)
	})
	return r
}

func (w withdrawal) affects(r catalog.Relation) bool {
	return lake.LabelDigest(w.without(r, nil)) != lake.LabelDigest(r)
}

func (w withdrawal) affectsAnyVersion(ctx context.Context, name string) (bool, error) {
	t, err := w.relabelling.dataset(ctx, name)
	if err != nil {
		return false, err
	}
	versions, err := w.relabelling.labels.Lake.Versions(ctx, name)
	if err != nil {
		return false, err
	}
	affectsVersion := func(v catalog.Dataset) bool { return w.affects(v.Relation) }
	return w.affects(t.Relation) || slices.ContainsFunc(versions, affectsVersion), nil
}

// reachable returns some names, followed by all that the edges lead to from them.
func reachable(start []string, edges map[string][]string) []string {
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

func reversed(edges map[string][]string) map[string][]string {
	back := map[string][]string{}
	for _, from := range slices.Sorted(maps.Keys(edges)) {
		for _, to := range edges[from] {
			back[to] = append(back[to], from)
		}
	}
	return back
}
