package streaming

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// maxClockLead is how far in the future a row's time may lie. A clock that is further ahead must not close every
// window, nor keep one open for good.
const maxClockLead = 24 * time.Hour

// windows is all that a windowed step remembers. The rows of open windows stay in the step's input, where they are
// sealed and erased like any others. Times are in microseconds.
type windows struct {
	// Cut is the time column and the size of the windows that the other fields are about.
	Cut string `json:"cut"`
	// Watermark is the time up to which windows are closed.
	Watermark int64 `json:"watermark"`
	// Floor is a version of the input up to which no row is in an open window, so earlier files need not be read.
	Floor int64 `json:"floor"`
	// Marks are later versions, each with the end of its last window. When that closes, the version becomes the Floor.
	Marks [][2]int64 `json:"marks"`
	// Ends has the ends of the open windows that have rows, in order.
	Ends []int64 `json:"ends"`
}

// advanceWindows moves the watermark on by the input's new rows, and narrows the input to the windows that are due.
func advanceWindows(ctx context.Context, s *step.Staged, input *query.Input) error {
	p, window := s.Plan, s.Plan.Window
	state := windows{Watermark: math.MinInt64, Floor: input.Increment.After}
	if err := decryptState(ctx, p, p.Memory.Windows, &state); err != nil {
		return err
	}
	if cut := fmt.Sprint(strings.ToLower(window.Time), " ", window.Size); state.Cut != cut {
		// The step is new or has been edited, so the rows of all open windows are sorted into windows afresh.
		state = windows{Cut: cut, Watermark: state.Watermark, Floor: state.Floor}
		input.Increment = &query.Increment{After: state.Floor, Condition: "true"}
	}
	sql := newWindowSQL(window, state.Watermark)
	arrived, err := readArrivals(ctx, p, input, sql)
	if err != nil {
		return err
	}
	s.Late = arrived.late

	before := state
	if len(arrived.ends) > 0 {
		latest := min(arrived.latest, sql.now.UnixMicro())
		state.Watermark = max(state.Watermark, latest-window.Watermark.Microseconds())
	}
	due := state.advance(input.Version, arrived.ends)
	if window.Update {
		due = arrived.ends
	}
	// The old watermark matches no timely row. It only keeps the list from being empty.
	ends, _ := json.Marshal(append([]int64{before.Watermark}, due...)) // numbers always encode
	input.Increment = &query.Increment{
		After:     before.Floor,
		Condition: fmt.Sprintf("%s AND %s IN %s", sql.isTimely, sql.end, ends),
	}
	if len(due) == 0 && p.KeepsExistingRows() {
		p.HasRows = false
		s.Table.Memory.Stamp = p.Previous.Memory.Stamp
		s.Table.Memory.Content = p.Previous.Memory.Content
	}
	s.Table.Memory.Windows, err = encryptState(ctx, p, state)
	return err
}

// windowSQL has expressions over a row of the input.
type windowSQL struct {
	// time is the row's time, and end is the end of its window in microseconds.
	time, end string
	// isTimely says whether the row's window is still open, and its time is believable as of now.
	isTimely string
	now      time.Time
}

func newWindowSQL(window *definition.Window, watermark int64) windowSQL {
	sql := windowSQL{time: sqltext.Name(window.Time), now: time.Now()}
	sql.end = fmt.Sprintf("epoch_us(time_bucket(to_microseconds(%d), %s::TIMESTAMP)) + %[1]d",
		window.Size.Microseconds(), sql.time)
	sql.isTimely = fmt.Sprintf("CASE WHEN isfinite(%s) THEN %s > %d AND epoch_us(%[1]s) < %[4]d ELSE false END",
		sql.time, sql.end, watermark, sql.now.Add(maxClockLead).UnixMicro())
	return sql
}

// arrivals sums up the new rows of a windowed step's input.
type arrivals struct {
	// ends has the ends of the windows that have gained rows, and latest is the time of the latest of those rows.
	ends   []int64
	latest int64
	// late is how many rows are not timely.
	late int64
}

func readArrivals(ctx context.Context, p *step.Plan, input *query.Input, sql windowSQL) (arrivals, error) {
	arrived := arrivals{latest: math.MinInt64}
	part, err := unreadPart(ctx, p, input, input.Increment)
	if err != nil {
		return arrived, err
	}
	byWindow := fmt.Sprintf("SELECT (CASE WHEN %s THEN %s END)::BIGINT, max(epoch_us(%s)), count(*) %s GROUP BY 1",
		sql.isTimely, sql.end, sql.time, part.From())
	addWindow := func(row []any) error { //nolint:unparam // EachRow sets the signature
		end, isTimely := row[0].(int64)
		if !isTimely {
			arrived.late, _ = row[2].(int64)
			return nil
		}
		latest, _ := row[1].(int64)
		arrived.ends = append(arrived.ends, end)
		arrived.latest = max(arrived.latest, latest)
		return nil
	}
	err = p.Run.Lake.ReadPart(ctx, part, engine.Options{}, func(session *engine.Session) error {
		return session.EachRow(ctx, byWindow, addWindow)
	})
	return arrived, err
}

// advance takes in the windows that a version of the input has added to, and returns the ones that are now closed.
func (w *windows) advance(version int64, ends []int64) (closed []int64) {
	w.Ends = slices.Concat(w.Ends, ends)
	slices.Sort(w.Ends)
	w.Ends = slices.Compact(w.Ends)
	lastEnd := w.Watermark
	if len(w.Ends) > 0 {
		lastEnd = w.Ends[len(w.Ends)-1]
	}
	// This version's mark makes any earlier one needless that would not close before it.
	w.Marks = slices.DeleteFunc(w.Marks, func(mark [2]int64) bool { return mark[1] >= lastEnd })
	w.Marks = append(w.Marks, [2]int64{version, lastEnd})
	for len(w.Marks) > 0 && w.Marks[0][1] <= w.Watermark {
		w.Floor = w.Marks[0][0]
		w.Marks = w.Marks[1:]
	}
	for len(w.Ends) > 0 && w.Ends[0] <= w.Watermark {
		closed = append(closed, w.Ends[0])
		w.Ends = w.Ends[1:]
	}
	return closed
}
