package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
)

// maxViewDepth also ends a cycle of views, which edits to their steps can make.
const maxViewDepth = 32

// readInputs returns the tables that a statement names: current or old versions, or views with what lies beneath them.
// A pending version takes the place of the catalog's.
func (p *Project) readInputs(
	ctx context.Context,
	pending map[string]*table,
	depth int,
	names []string,
) ([]*table, error) {
	bare := make([]string, len(names))
	for i, name := range names {
		if bare[i] = lineage.Unversioned(name); strings.HasPrefix(name, definition.SinkPrefix) {
			return nil, fault.Invalidf(
				"%s is outside the lake, and cannot be read; read the tables that feed it",
				bare[i],
			)
		}
	}
	inputs, err := p.readTables(ctx, bare...)
	for i := 0; i < len(inputs) && err == nil; i++ {
		t := inputs[i]
		switch {
		case names[i] != t.Name && t.exists():
			inputs[i], err = p.oldVersion(ctx, t, names[i])
			continue
		case pending[t.Name] != nil:
			t = new(*pending[t.Name])
		}
		if inputs[i] = t; t.memory.View == nil {
			continue
		}
		if depth == maxViewDepth {
			return nil, fault.Invalidf(
				"the view %s lies on over %d others, or on itself; make one of them a table",
				t.Name,
				maxViewDepth,
			)
		}
		if t.beneath, err = p.readInputs(
			ctx,
			pending,
			depth+1,
			t.memory.View.Tables,
		); err == nil &&
			shapeOf(t.beneath) != t.memory.View.Shape {
			err = fault.Invalidf(
				"the tables beneath the view %s have other columns, labels or areas than it was judged for; run its step %s again",
				t.Name,
				t.Step,
			)
		}
	}
	return inputs, err
}

// oldVersion returns a version under the stricter of its own labels and the table's present ones.
func (p *Project) oldVersion(ctx context.Context, current *table, alias string) (*table, error) {
	all, err := p.versions(ctx, current.Name)
	if err != nil {
		return nil, err
	}
	pin := strings.TrimPrefix(alias, current.Name+"@")
	wanted, _ := strconv.ParseInt(pin[min(1, len(pin)):], 10, 64)
	for _, v := range slices.Backward(all) {
		if v.View == "" &&
			(strings.HasPrefix(pin, "v") && v.Version == wanted || strings.HasPrefix(pin, "t") && v.Updated.UnixMicro() <= wanted) {
			old := *current
			v.Relation, v.Closed, v.Emptied = erasure.WithLaterLabels(v.Relation, current.Relation), current.Closed, ""
			old.Dataset, old.alias, old.memory.Content, old.memory.Stamp = v, alias, digest(
				v.Name,
				v.Version,
			), v.MetadataLocation
			return &old, nil
		}
	}
	if current.View != "" {
		return nil, fault.Invalidf("%s is a view, and keeps no rows; read its tables at that time", current.Name)
	}
	return nil, fault.New(fault.NotFound, "%s has no such version; it keeps those from %d, written at %s, to %d",
		current.Name, all[0].Version, all[0].Updated.Format(time.RFC3339), current.Version)
}

// withBeneath returns some inputs, each after all that lies beneath it.
func withBeneath(inputs []*table) (all []*table) {
	for _, t := range inputs {
		all = append(append(all, withBeneath(t.beneath)...), t)
	}
	return all
}

// engineInputs locates what a statement reads, once for each of its spellings, and without the files that it has no use for.
func (p *Project) engineInputs(ctx context.Context, inputs []*table, s statement) (located []engine.Input, err error) {
	if len(withBeneath(inputs)) > len(inputs) {
		s.Conditions = nil // a view may read more of the same table
	}
	add := func(input engine.Input) {
		if !slices.ContainsFunc(located, func(known engine.Input) bool { return known.Table == input.Table }) {
			located = append(located, input)
		}
	}
	for _, t := range inputs {
		input := engine.Input{Columns: t.Columns}
		var beneath []engine.Input
		if view := t.memory.View; view == nil {
			input, err = p.filesAs(ctx, t.Dataset, s.Conditions[t.key()]...)
			err = cmp.Or(err, t.increment.narrow(&input))
		} else if input.View, err = p.viewSQL(ctx, t); err == nil {
			beneath, err = p.engineInputs(ctx, t.beneath, statement{spellings: view.Spellings})
		}
		if err != nil {
			return nil, err
		}
		for _, other := range beneath {
			add(other)
		}
		for _, input.Table = range spellingsOf(t, s.spellings) {
			add(input)
		}
	}
	return located, nil
}

// filesAs returns a version's files as an input under the table's name.
func (p *Project) filesAs(
	ctx context.Context,
	d catalog.Dataset,
	conditions ...tables.Condition,
) (input engine.Input, err error) {
	input = engine.Input{Table: d.Name, Columns: d.Columns, Evolved: d.Evolved}
	if input.Store, err = p.storageFor(ctx, d.Sealed); err != nil || d.MetadataLocation == "" {
		return input, err
	}
	if input.Files, err = tables.Files(ctx, input.Store, d.MetadataLocation, conditions...); err != nil {
		return input, fmt.Errorf("read the table %s: %w", d.Name, err)
	}
	return input, nil
}
