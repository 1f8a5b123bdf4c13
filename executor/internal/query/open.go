package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
)

// EngineInputs finds the files that a statement reads, and returns an engine input for each spelling of each table.
// It leaves out the files, and later the row groups, in which the statement's conditions can match no row.
func (r *Reader) EngineInputs(ctx context.Context, inputs []*Input, s Statement) ([]engine.Input, error) {
	if slices.ContainsFunc(inputs, func(in *Input) bool { return len(in.Beneath) > 0 }) {
		s.Conditions = nil // a view may read more of the same table
	}
	var all []engine.Input
	add := func(next engine.Input) {
		if !slices.ContainsFunc(all, func(known engine.Input) bool { return known.Table == next.Table }) {
			all = append(all, next)
		}
	}
	for _, in := range inputs {
		if view := in.Memory.View; view != nil {
			beneath, err := r.EngineInputs(ctx, in.Beneath, Statement{Spellings: view.Spellings})
			if err != nil {
				return nil, err
			}
			for _, next := range beneath {
				add(next)
			}
		}
		next, err := r.engineInput(ctx, in, s.Conditions[in.Ref()])
		if err != nil {
			return nil, err
		}
		for _, spelling := range s.spellingsOf(in) {
			next.Table = spelling
			add(next)
		}
	}
	return all, nil
}

func (r *Reader) engineInput(ctx context.Context, in *Input, conditions []tables.Condition) (engine.Input, error) {
	if in.Memory.View != nil {
		sql, err := r.viewSQL(ctx, in)
		return engine.Input{Columns: in.Columns, View: sql}, err
	}
	files, err := r.Lake.CachedEngineInput(ctx, r.Server.fileLists, in.Dataset, conditions...)
	if err != nil || in.Increment == nil {
		return files, err
	}
	return in.Increment.Narrow(files)
}

func (r *Reader) viewSQL(ctx context.Context, view *Input) (string, error) {
	if view.Area == catalog.Open {
		return string(view.Memory.View.SQL), nil
	}
	sql, err := r.Lake.Keys.Decrypt(ctx, view.Memory.View.SQL)
	return string(sql), err
}

// IsExpired returns SQL for whether a row is past a retention that goes by one of its columns.
func IsExpired(r catalog.Relation, retention definition.Retention) (string, error) {
	c, found := r.Column(retention.Column)
	if !found || c.Type != "DATE" && !strings.HasPrefix(c.Type, "TIMESTAMP") {
		return "", fault.Invalidf("the retention of %s goes by %s, which is not one of its date or timestamp columns%s",
			r.Name, retention.Column, suggest.Hint(retention.Column, r.ColumnNames()))
	}
	cutoff := time.Now().Add(-retention.Keep).UTC().Format(time.RFC3339Nano)
	return fmt.Sprintf("coalesce(%s < TIMESTAMPTZ '%s', false)", sqltext.Name(c.Name), cutoff), nil
}
