package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/policy"
)

// turn is what a batch step's trigger last ran it for: a time, or the state of the tables that it waits for.
type turn struct {
	Time   time.Time `json:"time"`
	Tables string    `json:"tables,omitempty"`
}

func turnKey(s *definition.Step) catalog.Key {
	return catalog.Key{Kind: "turn", ID: s.Pipeline + "/" + s.Name}
}

// dueTurn is a turn, with the revision of the one before it.
type dueTurn struct {
	turn
	revision int64
}

func (t dueTurn) addTo(change *catalog.Change, s *definition.Step) {
	change.Expect(turnKey(s), t.revision)
	change.PutJSON(turnKey(s), t.turn)
}

// runDue runs the batch steps whose triggers are due. A turn commits with its step's rows, on the condition that nobody else has
// taken it, so a crash loses none and two servers double none. Turns that were missed make one run.
func (p *Project) runDue(ctx context.Context, who policy.Principal, o RunOptions) error {
	turns, due := map[*definition.Step]dueTurn{}, map[*definition.Step]bool{}
	for _, step := range p.stepsOf(o.Pipeline) {
		if step.Streamed || !step.Trigger.Set() {
			continue
		}
		last, revision, err := catalog.Read[turn](ctx, p.store, turnKey(step))
		awaited, unread := p.readTables(ctx, step.Trigger.After...)
		if err = cmp.Or(err, unread); err != nil {
			return err
		}
		now := turn{Time: time.Now().UTC()}
		for _, t := range awaited {
			now.Tables += t.memory.Stamp
		}
		switch t := step.Trigger; {
		case t.Cron != nil:
			next := t.Cron.Next(last.Time)
			due[step] = revision > 0 && !next.IsZero() && !next.After(now.Time)
		case t.Every > 0:
			due[step] = now.Time.Truncate(t.Every).After(last.Time)
		default:
			due[step] = now.Tables != last.Tables
		}
		if due[step] || revision == 0 {
			turns[step] = dueTurn{now, revision}
		}
	}
	if len(turns) == 0 {
		return nil
	}
	r := p.newRun(who, o)
	r.turns = turns
	if r.only = func(s *definition.Step) bool { return due[s] }; slices.ContainsFunc(p.definition.Steps(), r.only) {
		if _, err := r.execute(ctx, nil); err != nil {
			return err
		}
	}
	// What is left had nothing to commit, or did not pass.
	for step, t := range r.turns {
		var change catalog.Change
		t.addTo(&change, step)
		if err := p.store.Commit(ctx, change); err != nil && !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}

// withTurns has the turns of some tasks go with their commit.
func (r *run) withTurns(tasks []task, commit func() error) error {
	for _, t := range tasks {
		if _, due := r.turns[t.Step]; due {
			r.taking = append(r.taking, t.Step)
		}
	}
	err := commit()
	for i := 0; i < len(r.taking) && err == nil; i++ {
		delete(r.turns, r.taking[i])
	}
	r.taking = nil
	return err
}

func (r *run) takeTurns(change *catalog.Change) {
	for _, step := range r.taking {
		r.turns[step].addTo(change, step)
	}
}

// turnTaken reports whether another process has taken the turn that some tasks run for. In doubt, their commit will tell.
func (r *run) turnTaken(ctx context.Context, tasks []task) (taken bool) {
	for _, t := range tasks {
		if own, due := r.turns[t.Step]; due {
			if nodes, err := r.store.Get(ctx, turnKey(t.Step)); err == nil && nodes[0].Revision != own.revision {
				delete(r.turns, t.Step)
				taken = true
			}
		}
	}
	// A buffer is refilled whoever has its turn. A sink that was given this run's rows may have got them after the winner's.
	return taken && r.refilling == "" && (r.overtaken[tasks[0].To] == "" || tasks[0].Mode == "append")
}
