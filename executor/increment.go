package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// keptStreamVersions bounds the history of a table that a stream writes, in any zone, so that a commit's cost stays flat.
const keptStreamVersions = 10

// abandonedAfter is for how many versions a table's files stay apart for a reader whose step is gone, in case it comes back.
var abandonedAfter int64 = 1000

// increment narrows an input to what a stream step has yet to see.
type increment struct {
	// after is a version: only files with rows from later ones are read.
	after int64
	// rows, if set, is a condition that picks among them. Otherwise no file may have earlier rows too.
	rows string
	// With a limit, it ends at the first version that brings it to so many rows, and lowers upTo to that.
	limit, upTo int64
}

func (n *increment) narrow(input *engine.Input) error {
	if n == nil {
		return nil
	}
	if n.rows != "" {
		input.Screen = func(selectSQL string) string { return "FROM (" + selectSQL + ") WHERE " + n.rows }
	}
	var err error
	input.Files = slices.DeleteFunc(input.Files, func(f tables.DataFile) bool {
		first, last := f.Versions()
		if n.rows == "" && n.after > 0 && first <= n.after && n.after < last {
			err = fault.New(
				fault.Conflict,
				"the rows of %s after its version %d have been merged with earlier ones; start anew, into another table",
				input.Table,
				n.after,
			)
		}
		return n.after > 0 && last <= n.after
	})
	if n.limit > 0 {
		input.Files = n.cut(input.Files)
	}
	return err
}

func (n *increment) cut(files []tables.DataFile) []tables.DataFile {
	firstOf := func(f tables.DataFile) int64 {
		first, _ := f.Versions()
		return first
	}
	slices.SortStableFunc(files, func(a, b tables.DataFile) int { return cmp.Compare(firstOf(a), firstOf(b)) })
	var rows, reached int64
	for i, f := range files {
		first, last := f.Versions()
		if rows >= n.limit && reached > 0 && first > reached {
			n.upTo = reached
			return files[:i]
		}
		rows, reached = rows+f.Rows, max(reached, last)
	}
	return files
}

// streamed returns the table whose new rows the task reads, if there is one.
func (t task) streamed() string {
	if t.Streamed && t.StreamOf == "" && len(t.statement.Tables) == 1 {
		return t.statement.Tables[0]
	}
	return t.StreamOf
}

// planIncrement finds where a step stands in the table that it streams.
func (r *run) planIncrement(p *plan) error {
	name := p.streamed()
	at := slices.IndexFunc(p.inputs, func(t *table) bool { return t.key() == name && t.alias == "" })
	if at < 0 {
		return fault.Invalidf(
			"name the one table of the step's sql whose new rows it takes, as in `stream: %s`; the others are read whole",
			cmp.Or(append(p.statement.Tables, "ZONE.TABLE")...),
		)
	}
	p.streaming = p.inputs[at]
	switch {
	case p.streaming.memory.View != nil || slices.ContainsFunc(withBeneath(p.inputs), func(t *table) bool { return t != p.streaming && t.key() == name }):
		return fault.Invalidf("%s cannot be streamed as a view, or beside a view of it; read the table itself", name)
	case p.Window != nil && r.definition.Retention(name).Loaded:
		return fault.Invalidf(
			"%s is emptied once it is loaded, and open windows need its rows; put the window over a table that keeps them",
			name,
		)
	case p.Window == nil && !p.Held && p.sumsUp(name):
		return fault.Invalidf(
			"this would sum up each micro-batch of %s on its own; add a `window`, or leave out `stream`",
			name,
		)
	}
	if last := p.previous.memory; last.StreamOf == name {
		p.streaming.increment, p.memory.Windows = &increment{after: last.Position}, last.Windows
	} else {
		p.streaming.increment = &increment{}
	}
	p.memory.StreamOf, p.memory.Position, p.memory.Seen = name, p.streaming.Version, p.streaming.memory.Stamp
	if w := p.Window; w != nil {
		if c, ok := p.streaming.Column(w.Time); !ok || !strings.HasPrefix(c.Type, "TIMESTAMP") {
			return fault.Invalidf(
				"the window goes by %s, which is no timestamp column of %s%s",
				w.Time,
				name,
				suggest.Hint(w.Time, p.streaming.ColumnNames()),
			)
		}
	}
	return nil
}

// sumsUp reports whether the query combines rows of one of its tables.
func (p *plan) sumsUp(name string) bool {
	return len(p.inputs) == 1 && slices.Contains(p.analysis.Operations, "aggregation") ||
		slices.ContainsFunc(p.analysis.Uses, func(u lineage.Use) bool {
			return u.Table == name && slices.Contains([]string{"group", "count", "window"}, u.Kind)
		})
}

// settleStream works out whether a stream step has anything to do: only what is new counts, and no change to the step or to a joined table.
func (r *run) settleStream(p *plan) {
	last := p.previous.memory
	moved := last.StreamOf != p.memory.StreamOf || last.Seen != p.memory.Seen
	switch {
	case p.Held:
		_, judged := r.waitingRows[p.Main()]
		moved = moved || judged
	case p.DeadLetters:
		moved = p.messages.rejected > 0
	case p.messages != nil:
		moved = p.messages.start.madeAnew || !maps.Equal(last.Offsets, p.memory.Offsets)
	}
	p.hasRows = moved || !p.previous.exists()
	p.unchanged, p.memory.Stamp = !p.hasRows, fmt.Sprint(r.report.ID, " ", p.previous.Version)
	p.memory.Content = p.memory.Stamp
}

// streamedUpTo returns the last version of a table that all its streaming readers have taken.
func (p *Project) streamedUpTo(ctx context.Context, t *table) (int64, error) {
	edges, err := p.store.Walk(
		ctx,
		catalog.Walk{Start: []catalog.Key{catalog.DatasetKey(t.Name)}, Kinds: []string{catalog.EdgeFeeds}, Depth: 1},
	)
	if err != nil {
		return 0, err
	}
	var names []string
	for _, e := range edges {
		names = append(names, e.To.ID)
	}
	readers, err := p.readTables(ctx, names...)
	forwarded, unlisted := p.forwarded(ctx)
	lagoon, _, unread := catalog.Read[lagoonState](ctx, p.store, lagoonKey)
	upTo := t.Version
	if err = cmp.Or(err, unlisted, unread); slices.Contains(forwarded, t.Name) {
		upTo = lagoon.Received[t.Name]
	}
	for _, reader := range readers {
		for _, m := range append(slices.Collect(maps.Values(reader.memory.Others)), reader.memory.writerMemory) {
			if m.StreamOf == t.Name && (t.Version-m.Position <= abandonedAfter || p.hasStepFor(ctx, reader)) {
				upTo = min(upTo, m.Position)
			}
		}
	}
	return upTo, err
}

// hasStepFor reports whether a step still writes a table. In doubt, one does.
func (p *Project) hasStepFor(ctx context.Context, t *table) bool {
	project, err := p.withPipeline(ctx, t.Pipeline)
	return err != nil ||
		slices.ContainsFunc(project.definition.Steps(), func(s *definition.Step) bool { return s.To == t.Name })
}
