package streaming

import (
	"context"
	"errors"
	"math"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// Backlog returns about how many messages or rows a stream step has yet to take. Counting a table's rows reads its
// metadata, so unless countRows is set, the answer for a table is only 0 or 1.
func (s *Sources) Backlog(ctx context.Context, t step.Task, countRows bool) (int64, error) {
	target, err := s.polledTable(ctx, t.To)
	if err != nil {
		return 0, err
	}
	if !target.Exists() {
		return math.MaxInt64, nil // the first micro-batch creates the table, with or without rows
	}
	own, _ := t.AsWriterOf(target)
	last := own.Memory.WriterMemory
	if t.Source != nil {
		return s.waitingMessages(ctx, t, last)
	}
	if t.Join == nil {
		return s.backlogIn(ctx, t.StreamedTable(), last, countRows)
	}
	inFirst, firstErr := s.backlogIn(ctx, t.Join.Sides[0].Table, last, countRows)
	inSecond, secondErr := s.backlogIn(ctx, t.Join.Sides[1].Table, last, countRows)
	return inFirst + inSecond, errors.Join(firstErr, secondErr)
}

// polledTable returns a table's current version, which must not be changed. A follower asks many times a second, so
// the version is decoded only when it is new.
func (s *Sources) polledTable(ctx context.Context, name string) (*lake.Table, error) {
	if known := s.polled[name]; known != nil && !s.lake.Changed(ctx, known) {
		return known, nil
	}
	table, err := s.lake.Table(ctx, name)
	s.polled[name] = table
	return table, err
}

// backlogIn is Backlog for one of the tables that a step streams.
func (s *Sources) backlogIn(ctx context.Context, name string, last lake.WriterMemory, countRows bool) (int64, error) {
	table, err := s.polledTable(ctx, name)
	if err != nil {
		return 0, err
	}
	position, seen := last.Position, last.Seen
	if name == last.Join.Table {
		position, seen = last.Join.Position, last.Join.Seen
	}
	switch {
	case seen == table.Memory.Stamp:
		return 0, nil
	case !countRows:
		return 1, nil
	default:
		return s.waitingRows(ctx, table, position)
	}
}

func (s *Sources) waitingRows(ctx context.Context, table *lake.Table, after int64) (int64, error) {
	whole, err := s.lake.EngineInput(ctx, table.Dataset)
	if err != nil {
		return 0, err
	}
	increment := query.Increment{After: after}
	unread, err := increment.Narrow(whole)
	if err != nil {
		return 0, err
	}
	var rows int64
	for _, f := range unread.Files {
		rows += f.Rows
	}
	return max(rows, 1), nil
}

func (s *Sources) waitingMessages(ctx context.Context, t step.Task, last lake.WriterMemory) (int64, error) {
	feeds, err := s.feedsOf(t)
	if err != nil {
		return 0, err
	}
	start, err := s.findStart(ctx, t.Source, last, feeds, false)
	if err != nil {
		return 0, err
	}
	var waiting int64
	for _, feed := range feeds {
		lag, err := feed.Lag(ctx, start.offsets)
		if err != nil {
			return 0, err
		}
		waiting += lag
	}
	return waiting, nil
}
