package runner

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/policy"
)

// turn is one occasion on which a batch step's trigger has run it: a time, or a state of the tables that it waits for.
//
// The catalog keeps each step's last turn. A turn commits with its step's rows, on the condition that nobody else has
// taken it. So a crash loses no turn, and two servers double none.
type turn struct {
	Time time.Time `json:"time"`
	// Tables has the stamps of the tables under `after`.
	Tables string `json:"tables,omitempty"`
}

func turnKey(s *definition.Step) catalog.Key {
	return catalog.Key{Kind: "turn", ID: s.Pipeline + "/" + s.Name}
}

// dueTurn is a turn that is yet to be committed, with the revision of the step's last one.
type dueTurn struct {
	turn
	revision int64
}

func (t dueTurn) put(change *catalog.Change, s *definition.Step) {
	change.Expect(turnKey(s), t.revision)
	change.PutJSON(turnKey(s), t.turn)
}

// RunDue runs the batch steps whose triggers are due. Several turns that a step has missed make one run.
func (r *Runner) RunDue(ctx context.Context, who policy.Principal, o Options) error {
	turns := map[*definition.Step]dueTurn{}
	due := map[*definition.Step]bool{}
	for _, s := range r.stepsOf(o.Pipeline) {
		if s.Streamed || !s.Trigger.Set() {
			continue
		}
		next, isDue, err := r.nextTurn(ctx, s)
		if err != nil {
			return err
		}
		if isDue {
			due[s] = true
		}
		// A step's first turn is recorded even if it is not due, since a schedule counts from there.
		if isDue || next.revision == 0 {
			turns[s] = next
		}
	}
	if len(due) > 0 {
		run := r.newRun(who, o)
		run.turns = turns
		run.only = func(s *definition.Step) bool { return due[s] }
		if _, err := run.execute(ctx); err != nil {
			return err
		}
	}
	// The run has removed the turns that it committed. The steps of the others had no rows, or did not pass.
	for s, t := range turns {
		var change catalog.Change
		t.put(&change, s)
		if err := r.Lake.Catalog.Commit(ctx, change); err != nil && !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}

// nextTurn returns the turn that a step would take now, and whether its trigger calls for that.
func (r *Runner) nextTurn(ctx context.Context, s *definition.Step) (next dueTurn, isDue bool, err error) {
	last, revision, err := catalog.Read[turn](ctx, r.Lake.Catalog, turnKey(s))
	if err != nil {
		return next, false, err
	}
	awaited, err := r.Lake.Tables(ctx, s.Trigger.After...)
	if err != nil {
		return next, false, err
	}
	next = dueTurn{turn: turn{Time: time.Now().UTC()}, revision: revision}
	for _, table := range awaited {
		next.Tables += table.Memory.Stamp
	}
	switch trigger := s.Trigger; {
	case trigger.Cron != nil:
		scheduled := trigger.Cron.Next(last.Time)
		isDue = revision > 0 && !scheduled.IsZero() && !scheduled.After(next.Time)
	case trigger.Every > 0:
		isDue = next.Time.Truncate(trigger.Every).After(last.Time)
	default:
		isDue = next.Tables != last.Tables
	}
	return next, isDue, nil
}

// takeTurns returns the change with which a unit's commit takes its steps' turns.
func (r *run) takeTurns(tasks unit) catalog.Change {
	var change catalog.Change
	for _, t := range tasks {
		if own, isDue := r.turns[t.Step]; isDue {
			own.put(&change, t.Step)
		}
	}
	return change
}

func (r *run) forgetTurns(tasks unit) {
	for _, t := range tasks {
		delete(r.turns, t.Step)
	}
}

// hasLostTurn reports whether a unit is to be skipped, because another process has taken the turn that it runs for.
// In doubt it is not, and the unit's commit will tell.
func (r *run) hasLostTurn(ctx context.Context, tasks unit) bool {
	lost := false
	for _, t := range tasks {
		own, isDue := r.turns[t.Step]
		if !isDue {
			continue
		}
		nodes, err := r.runner.Lake.Catalog.Get(ctx, turnKey(t.Step))
		if err == nil && nodes[0].Revision != own.revision {
			delete(r.turns, t.Step)
			lost = true
		}
	}
	first := tasks[0]
	// If this run has overwritten a sink, its rows may have arrived after the winner's, so it has to put that right.
	mustRepairSink := r.steps.HasDelivered(first.To) && first.Mode != "append"
	// An emptied table is refilled whoever has its turn.
	return lost && !first.Refill && !mustRepairSink
}
