package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// Why a table has been emptied.
const (
	loaded  = "loaded"
	expired = "expired"
)

// expiredRows is SQL for whether a row is past a retention by column.
func expiredRows(r catalog.Relation, retention definition.Retention) (string, error) {
	c, ok := r.Column(retention.Column)
	if !ok || c.Type != "DATE" && !strings.HasPrefix(c.Type, "TIMESTAMP") {
		return "", fault.Invalidf("the retention of %s goes by %s, which is not one of its date or timestamp columns%s",
			r.Name, retention.Column, suggest.Hint(retention.Column, r.ColumnNames()))
	}
	return fmt.Sprintf(
		"coalesce(%s < TIMESTAMPTZ '%s', false)",
		sqltext.Name(c.Name),
		time.Now().Add(-retention.Keep).UTC().Format(time.RFC3339Nano),
	), nil
}

// expire removes the rows that are past a table's retention, from every version, and the versions that are past its history.
func (p *Project) expire(ctx context.Context, who policy.Principal, done *contract.MaintainedTable) error {
	retention, history := p.definition.Retention(done.Table), p.definition.Tables[done.Table].History
	if retention.Keep > 0 {
		history = min(cmp.Or(history, retention.Keep), retention.Keep)
	}
	if history == 0 {
		return nil
	}
	return p.revise(ctx, done.Table, func(r *revision) (*policy.Input, error) {
		var before int64
		for _, v := range r.all {
			if time.Since(v.Updated) > history {
				before = v.Version
			}
		}
		done.VersionsExpired, done.RowsExpired = r.dropHistory(before), 0
		parts, err := p.parts(ctx, r.kept())
		for i := 0; i < len(parts) && err == nil && retention.Keep > 0; i++ {
			err = r.expireRows(ctx, parts[i], retention, done)
		}
		if err != nil || done.VersionsExpired+len(r.replaced) == 0 {
			return nil, err
		}
		// Steps follow a table that loses some rows. One that has expired whole must not empty what was made of it.
		if overwritten := r.previous.memory.Basis != ""; overwritten && retention.Column == "" && done.RowsExpired > 0 {
			r.next.Emptied = expired
		} else if done.RowsExpired > 0 {
			r.next.memory.Stamp = newID(time.Now().UTC())
		}
		return &policy.Input{Action: "maintain", Principal: who}, nil
	})
}

func (r *revision) expireRows(
	ctx context.Context,
	whole part,
	retention definition.Retention,
	done *contract.MaintainedTable,
) error {
	count := func(rows int64) {
		if whole.current {
			done.RowsExpired += rows
		}
	}
	if retention.Column == "" {
		for _, f := range whole.files {
			if time.Since(f.Written()) > retention.Keep {
				r.replaced[f.Location] = nil
				count(f.Rows)
			}
		}
		return nil
	}
	past, err := expiredRows(whole.Relation, retention)
	if !whole.current && err != nil {
		return nil //nolint:nilerr // the version is from before the column, and goes when it is old
	}
	if whole.Anonymized {
		return fault.Invalidf("a retention by column would shrink the groups of %s; give it no column", whole.Name)
	}
	for _, file := range whole.singly() {
		if err != nil {
			break
		}
		err = r.within(ctx, file, engine.Options{}, func(s *engine.Session) error {
			rows, err := s.Ints(ctx, "SELECT count(*) "+file.all()+" WHERE "+past)
			if err != nil || rows[0] == 0 {
				return err
			}
			count(rows[0])
			return r.replace(ctx, s, file, file.all()+" WHERE NOT "+past)
		})
	}
	return err
}

// drain empties a table that is kept until loaded, once every step that reads it has read these rows.
func (p *Project) drain(ctx context.Context, who policy.Principal, name string, tasks []task) (rows int64, err error) {
	readers := map[string]bool{}
	for _, t := range tasks {
		if slices.Contains(t.statement.Tables, name) {
			readers[t.To] = true
		}
	}
	edges, err := p.store.Walk(
		ctx,
		catalog.Walk{Start: []catalog.Key{catalog.DatasetKey(name)}, Kinds: []string{catalog.EdgeFeeds}, Depth: 1},
	)
	if err != nil {
		return 0, err
	}
	for _, e := range edges {
		if !strings.HasPrefix(e.Owner, catalog.ReportedBy) {
			readers[e.To.ID] = true
		}
	}
	err = p.revise(ctx, name, func(r *revision) (*policy.Input, error) {
		rows = 0
		made, err := p.readTables(ctx, slices.Collect(maps.Keys(readers))...)
		// A step that overwrites needs all rows each time, and appended ones cannot be loaded again.
		appended := slices.ContainsFunc(tasks, func(t task) bool { return t.To == name && t.Mode == "append" }) ||
			r.previous.memory.Basis == ""
		needed := slices.ContainsFunc(
			tasks,
			func(t task) bool { return appended && readers[t.To] && t.Mode == "overwrite" },
		)
		unread := slices.ContainsFunc(
			made,
			func(t *table) bool { return t.memory.Read[name] != r.previous.memory.Stamp },
		)
		if err != nil || len(made) == 0 || r.previous.Rows == 0 || needed || unread {
			return nil, err
		}
		r.dropHistory(r.previous.Version)
		parts, err := p.parts(ctx, r.kept())
		for _, part := range parts {
			for _, f := range part.files {
				r.replaced[f.Location] = nil
			}
		}
		if rows = r.previous.Rows; !appended {
			r.next.Emptied = loaded
		}
		return &policy.Input{Action: "maintain", Principal: who}, err
	})
	return rows, err
}
