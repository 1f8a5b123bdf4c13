package executor

import (
	"cmp"
	"context"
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

// runDue runs the batch steps whose triggers are due. A turn is recorded after its run, so a crash loses none,
// and a second server that takes the same one finds the step unchanged. Turns that were missed make one run.
func (p *Project) runDue(ctx context.Context, who policy.Principal, o RunOptions) error {
	var taken catalog.Change
	due := map[*definition.Step]bool{}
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
			taken.PutJSON(turnKey(step), now)
		}
	}
	if len(taken.Put) == 0 {
		return nil
	}
	r := p.newRun(who, o)
	if r.only = func(s *definition.Step) bool { return due[s] }; slices.ContainsFunc(p.definition.Steps(), r.only) {
		if _, err := r.execute(ctx, nil); err != nil {
			return err
		}
	}
	return p.store.Commit(ctx, taken)
}
