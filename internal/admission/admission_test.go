package admission

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

func TestARequestWaitsForAFreeSlot(t *testing.T) {
	q := NewQueue(Limits{})
	for range cap(q.slots) {
		q.slots <- struct{}{}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	err := q.Run(ctx, func(context.Context) error { return nil })
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a full queue gave %v", err)
	}
	<-q.slots
	for range 2 { // the first call must free its slot again
		if err := q.Run(t.Context(), func(context.Context) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestASlowRequestIsOverTheLimit(t *testing.T) {
	err := NewQueue(Limits{Timeout: time.Millisecond}).Run(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	if fault.KindOf(err) != fault.Limit {
		t.Fatalf("got %v", err)
	}
}

func TestAResultEndsAtTheFirstLimit(t *testing.T) {
	q := NewQueue(Limits{Rows: 5})
	for _, c := range []struct{ maxRows, rowBytes, want int }{
		{maxRows: 0, rowBytes: 1, want: 5},
		{maxRows: 3, rowBytes: 1, want: 3},
		{maxRows: 9, rowBytes: 1, want: 5},
		{maxRows: 0, rowBytes: maxResultBytes / 2, want: 2},
	} {
		budget := q.NewResultBudget(c.maxRows)
		rows := 0
		for budget.AddRow(c.rowBytes) {
			rows++
		}
		if rows != c.want {
			t.Errorf("%+v: got %d rows", c, rows)
		}
	}
}
