package admission

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-data/sluice/internal/fault"
)

func enter(t *testing.T, q *Queue, user string) *Turn {
	t.Helper()
	turn, err := q.Enter(t.Context(), user)
	if err != nil {
		t.Fatal(err)
	}
	return turn
}

func TestEachBusyUserLeavesSlotsForTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(Limits{Slots: 6})
		for range 3 {
			enter(t, q, "ana")
		}
		started := time.Now()
		if _, err := q.Enter(
			t.Context(),
			"ana",
		); fault.KindOf(err) != fault.Busy ||
			time.Since(started) != defaultTimeout {
			t.Fatalf("a fourth query gave %v after %v", err, time.Since(started))
		}
		enter(t, q, "bob")
		enter(t, q, "bob")
		if _, err := q.Enter(t.Context(), "bob"); fault.KindOf(err) != fault.Busy {
			t.Fatalf("the second user's third query gave %v", err)
		}
		enter(t, q, "sue")
		if time.Since(started) != 2*defaultTimeout {
			t.Error("another user had to wait")
		}
	})
}

func TestUsersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(Limits{Slots: 1})
		first := enter(t, q, "ana")
		var order []string
		for _, user := range []string{"ana", "ana", "ana", "bob", "bob"} {
			go func() {
				_ = q.Run(t.Context(), user, func(context.Context) error {
					order = append(order, user)
					return nil
				})
			}()
			synctest.Wait()
		}
		first.Leave()
		first.Leave()
		synctest.Wait()
		if want := []string{"bob", "ana", "bob", "ana", "ana"}; !slices.Equal(order, want) {
			t.Errorf("got %v, want %v", order, want)
		}
		if q.free != 1 || len(q.users) != 0 {
			t.Errorf("%d slots are free, and %d users are left", q.free, len(q.users))
		}
	})
}

func TestOnlySoManyRequestsOfAUserWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(Limits{Slots: 1})
		enter(t, q, "ana")
		ctx, cancel := context.WithCancel(t.Context())
		for range maxWaiting {
			go func() {
				if _, err := q.Enter(ctx, "ana"); !errors.Is(err, context.Canceled) {
					t.Errorf("a cancelled request gave %v", err)
				}
			}()
		}
		synctest.Wait()
		started := time.Now()
		if _, err := q.Enter(ctx, "ana"); fault.KindOf(err) != fault.Busy || time.Since(started) > 0 {
			t.Errorf("one more gave %v after %v", err, time.Since(started))
		}
		cancel()
		synctest.Wait()
		if waiting := len(q.users["ana"].waiting); waiting > 0 {
			t.Errorf("%d cancelled requests still wait", waiting)
		}
	})
}

func TestWaitingForTheReaderDoesNotCountAsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := enter(t, NewQueue(Limits{Timeout: 10 * time.Second}), "ana")
		started := time.Now()
		err := turn.Run(t.Context(), func(ctx context.Context) error {
			for range 3 {
				time.Sleep(time.Second)
				ready := make(chan struct{})
				time.AfterFunc(9*time.Second, func() { close(ready) })
				if err := turn.WaitForReader(ctx, ready); err != nil {
					return err
				}
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if fault.KindOf(err) != fault.Limit || time.Since(started) != 37*time.Second {
			t.Errorf("got %v after %v", err, time.Since(started))
		}
	})
}

func TestAStalledReaderIsOverTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turn := enter(t, NewQueue(Limits{}), "ana")
		err := turn.Run(t.Context(), func(ctx context.Context) error { return turn.WaitForReader(ctx, nil) })
		if fault.KindOf(err) != fault.Limit {
			t.Errorf("got %v", err)
		}
	})
}

func TestSlowReadersGiveWayToAUserWithoutASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(Limits{Slots: 4})
		var cutOff []string
		for _, user := range []string{"ana", "ana", "sue", "tom"} {
			turn := enter(t, q, user)
			turn.MarkLagging(func() {
				cutOff = append(cutOff, user)
				turn.Leave()
			})
		}
		if _, err := q.Enter(t.Context(), "sue"); fault.KindOf(err) != fault.Busy || len(cutOff) > 0 {
			t.Fatalf("a user who has a slot got %v, and has cut off %v", err, cutOff)
		}
		enter(t, q, "bob")
		if !slices.Equal(cutOff, []string{"ana"}) {
			t.Errorf("%v were cut off", cutOff)
		}
	})
}

func TestAStreamThatIsReadSlowlyGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(Limits{Slots: 1})
		turn := enter(t, q, "ana")
		go func() {
			defer turn.Leave()
			err := turn.Run(t.Context(), func(ctx context.Context) error { return turn.WaitForReader(ctx, nil) })
			if fault.KindOf(err) != fault.Busy {
				t.Errorf("the stream ended with %v", err)
			}
		}()
		enter(t, q, "bob")
	})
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
