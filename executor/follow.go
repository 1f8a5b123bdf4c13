package executor

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/policy"
)

const (
	schedulePoll = time.Second
	// idleExchange is how often a lagoon with nothing to ship calls its lake, which audits each call.
	idleExchange = time.Minute
	// restAfterFailure is how long a stream step that did not pass is left alone, unless the project's files change.
	restAfterFailure = 10 * time.Second
)

// Follow runs the streams, the batch steps whose triggers are due and the exchange between lagoons and lake, until ctx ends. It takes up changes to the
// project's files before each micro-batch. Of the options it heeds Pipeline, and Done, which hears of each commit and failure.
// Of the processes that follow the same on one Neo4j, one works and the others stand by.
func (p *Project) Follow(ctx context.Context, who policy.Principal, o RunOptions) {
	if !p.inNeo4j {
		p.follow(ctx, who, o)
		return
	}
	p.whileLeading(
		ctx,
		digest(o.Pipeline, who.Roles, who.Clearance),
		func(ctx context.Context) { p.latest(ctx).follow(ctx, who, o) },
	)
}

func (p *Project) follow(ctx context.Context, who policy.Principal, o RunOptions) {
	var lock sync.Mutex
	tell := func(step StepReport) {
		lock.Lock()
		defer lock.Unlock()
		if o.Done != nil && step.Status != Unchanged && ctx.Err() == nil {
			o.Done(step)
		}
	}
	var loops sync.WaitGroup
	var exchanged time.Time
	exchange := func(p *Project, ctx context.Context, who policy.Principal, _ RunOptions) error {
		if time.Since(exchanged) < idleExchange && !p.hasToShip(ctx) {
			return nil
		}
		exchanged = time.Now()
		return p.exchange(ctx, who)
	}
	var in inbox
	defer in.close()
	takeShipments := func(p *Project, ctx context.Context, _ policy.Principal, _ RunOptions) error {
		if p.definition.LagoonsTopic == "" {
			return nil
		}
		passedOver, err := in.drain(ctx, p)
		if len(passedOver) > 0 {
			tell(StepReport{Pipeline: o.Pipeline, Status: Failed, Error: strings.Join(passedOver, "\n")})
		}
		return err
	}
	for _, pass := range []func(*Project, context.Context, policy.Principal, RunOptions) error{(*Project).runStreams, (*Project).runDue, (*Project).catchUpAll, exchange, takeShipments} {
		loops.Go(func() {
			for current := p; ctx.Err() == nil; {
				pause := schedulePoll
				if err := pass(current, ctx, who, RunOptions{Pipeline: o.Pipeline, Done: tell}); err != nil {
					tell(StepReport{Pipeline: o.Pipeline, Status: Failed, Error: err.Error()})
					pause = restAfterFailure
				}
				if next := current.latest(ctx); next != current {
					current = next
				} else {
					sleep(ctx, pause)
				}
			}
		})
	}
	loops.Wait()
}

// latest returns the project under its files as they are now, unless those are not valid.
func (p *Project) latest(ctx context.Context) *Project {
	if next, err := p.Reload(ctx); err == nil {
		return next
	}
	return p
}

// stepsOf returns the steps of one pipeline, or of all.
func (p *Project) stepsOf(pipeline string) []*definition.Step {
	chosen := p.definition.WithIncluded(pipeline)
	return slices.DeleteFunc(
		p.definition.Steps(),
		func(s *definition.Step) bool { return pipeline != "" && !slices.Contains(chosen, s.Pipeline) },
	)
}
