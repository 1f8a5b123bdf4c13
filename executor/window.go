package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// windows is all that a windowed step remembers. The rows of open windows stay in its input, sealed and erased as any others.
// Times are in microseconds.
type windows struct {
	// Cut is the column and the size that the rest goes by.
	Cut string `json:"cut"`
	// Watermark is the time up to which windows are closed.
	Watermark int64 `json:"watermark"`
	// Floor is a version of the input with no row of an open window. Marks are later ones, each with its last window's end.
	Floor int64      `json:"floor"`
	Marks [][2]int64 `json:"marks"`
	// Ends holds those of the open windows that have rows.
	Ends []int64 `json:"ends"`
}

// advanceWindows moves the watermark by the new rows, and points the step at the rows of the windows that are due.
func (r *run) advanceWindows(ctx context.Context, s *staged) error {
	p, w := s.plan, s.plan.Window
	state := windows{Watermark: math.MinInt64, Floor: p.streaming.increment.after}
	if sealed := p.memory.Windows; sealed != nil {
		plain, err := r.decrypt(ctx, sealed)
		if err = cmp.Or(err, json.Unmarshal(plain, &state)); err != nil {
			return err
		}
	}
	if cut := fmt.Sprint(strings.ToLower(w.Time), " ", w.Size); state.Cut != cut {
		// After an edit, the rows of the open windows are sorted into the new ones.
		state.Cut, state.Marks, state.Ends, p.streaming.increment = cut, nil, nil, &increment{
			after: state.Floor,
			rows:  "true",
		}
	}
	moment := sqltext.Name(w.Time)
	end := fmt.Sprintf(
		"epoch_us(time_bucket(to_microseconds(%d), %s::TIMESTAMP)) + %[1]d",
		w.Size.Microseconds(),
		moment,
	)
	// A clock that is far ahead must not close every window, nor keep one open for good.
	now := time.Now()
	timely := fmt.Sprintf(
		"CASE WHEN isfinite(%s) THEN %s > %d AND epoch_us(%[1]s) < %[4]d ELSE false END",
		moment,
		end,
		state.Watermark,
		now.Add(24*time.Hour).UnixMicro(),
	)
	whole, err := r.filesAs(ctx, p.streaming.Dataset)
	if err == nil {
		err = p.streaming.increment.narrow(&whole)
	}
	if err != nil {
		return err
	}
	var touched []int64
	closedBefore := state.Watermark
	err = r.within(
		ctx,
		part{Dataset: p.streaming.Dataset, files: whole.Files},
		engine.Options{},
		func(session *engine.Session) error {
			query := fmt.Sprintf(
				"SELECT (CASE WHEN %s THEN %s END)::VARCHAR, max(epoch_us(%s))::VARCHAR, count(*)::VARCHAR FROM %s GROUP BY 1",
				timely,
				end,
				moment,
				sqltext.Table(whole.Table),
			)
			return session.Query(ctx, query, func([]catalog.Column) error { return nil }, func(row []any) error {
				number := func(i int) int64 {
					n, _ := strconv.ParseInt(fmt.Sprint(row[i]), 10, 64) // the query makes it one
					return n
				}
				if row[0] == nil {
					s.late = number(2)
				} else {
					touched, state.Watermark = append(
						touched,
						number(0),
					), max(
						state.Watermark,
						min(number(1), now.UnixMicro())-w.Watermark.Microseconds(),
					)
				}
				return nil
			})
		},
	)
	if err != nil {
		return err
	}
	floor := state.Floor
	due := state.advance(p.streaming.Version, touched)
	if w.Update {
		due = touched
	}
	list, _ := json.Marshal(append([]int64{closedBefore}, due...)) // numbers always encode
	p.streaming.increment = &increment{after: floor, rows: fmt.Sprintf("%s AND %s IN %s", timely, end, list)}
	if len(due) == 0 && p.previous.exists() {
		p.hasRows, s.table.memory.Stamp, s.table.memory.Content = false, p.previous.memory.Stamp, p.previous.memory.Content
	}
	plain, _ := json.Marshal(state)
	s.table.memory.Windows, err = r.encrypt(ctx, plain)
	return err
}

// advance takes in the windows that a version has added to, and returns those that the watermark has closed.
func (w *windows) advance(version int64, touched []int64) (closed []int64) {
	w.Ends = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.Ends, touched))))
	last := w.Watermark
	if len(w.Ends) > 0 {
		last = w.Ends[len(w.Ends)-1]
	}
	w.Marks = append(slices.DeleteFunc(w.Marks, func(m [2]int64) bool { return m[1] >= last }), [2]int64{version, last})
	for len(w.Marks) > 0 && w.Marks[0][1] <= w.Watermark {
		w.Floor, w.Marks = w.Marks[0][0], w.Marks[1:]
	}
	for len(w.Ends) > 0 && w.Ends[0] <= w.Watermark {
		closed, w.Ends = append(closed, w.Ends[0]), w.Ends[1:]
	}
	return closed
}
