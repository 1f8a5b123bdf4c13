package streaming

import (
	"context"
	"fmt"
	"math"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// maxTimelineMarks bounds what a join remembers of each table. With fewer marks it only reads more files than it must.
const maxTimelineMarks = 64

// timeline says how far the times in a table had come by some of its versions, the oldest first. It stands in for the
// bounds of each file, which a protected table does not keep.
type timeline []timelineMark

// timelineMark says that no row up to a version has a later time than Latest, in microseconds.
type timelineMark struct {
	Version int64 `json:"version"`
	Latest  int64 `json:"latest"`
}

// lastVersionBefore returns a version up to which all rows are earlier than a time, or 0 if none is known.
func (t timeline) lastVersionBefore(micros int64) (version int64) {
	for _, mark := range t {
		if mark.Latest < micros {
			version = mark.Version
		}
	}
	return version
}

// extend returns the timeline after a version that has brought rows of some times.
func (t timeline) extend(version int64, arrived timeSpan) timeline {
	if arrived.isEmpty {
		return t
	}
	if last := len(t) - 1; last >= 0 && t[last].Latest >= arrived.latest {
		t[last].Version = version
		return t
	}
	t = append(t, timelineMark{Version: version, Latest: arrived.latest})
	if len(t) <= maxTimelineMarks {
		return t
	}
	// Most rows come in time, so the recent marks matter most. Every second one of the older half goes.
	var thinned timeline
	for i, mark := range t {
		if i%2 == 0 || i >= len(t)/2 {
			thinned = append(thinned, mark)
		}
	}
	return thinned
}

// timeSpan has the earliest and the latest time of some rows, in microseconds.
type timeSpan struct {
	earliest, latest int64
	// isEmpty is set if no row has a time.
	isEmpty bool
}

// readTimeSpan returns the span of the new rows of one side of a join.
func readTimeSpan(ctx context.Context, p *step.Plan, side joinSide) (timeSpan, error) {
	unread, err := unreadPart(ctx, p, side.Input, &query.Increment{After: side.position})
	if err != nil || len(unread.Files) == 0 {
		return timeSpan{isEmpty: true}, err
	}
	spanSQL := fmt.Sprintf(
		"SELECT coalesce(min(epoch_us(%[1]s)), %[2]d), coalesce(max(epoch_us(%[1]s)), 0) %[3]s WHERE isfinite(%[1]s)",
		sqltext.Name(side.time), int64(math.MaxInt64), unread.From())
	row, err := p.Run.Lake.Ints(ctx, unread, engine.Options{}, spanSQL)
	if err != nil {
		return timeSpan{}, err
	}
	return timeSpan{earliest: row[0], latest: row[1], isEmpty: row[0] > row[1]}, nil
}
