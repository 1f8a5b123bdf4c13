package executor

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const kindRun = "run"

var rulesKey = catalog.Key{Kind: "setting", ID: "rules"}

// storedRules identifies the policy, zones, users and readers that the latest run started with.
type storedRules struct {
	Digest string `json:"digest"`
}

// begin records that the run has started, and makes its rules the catalog's current ones.
func (r *run) begin(ctx context.Context) error {
	rules := storedRules{digest(r.guard.Gate.Digest(), r.definition.Zones, r.definition.Users, r.definition.Tables)}
	for {
		current, revision, err := catalog.Read[storedRules](ctx, r.store, rulesKey)
		if err = cmp.Or(err, r.checkLake(ctx)); err != nil {
			return err
		}
		var change catalog.Change
		change.Expect(rulesKey, revision)
		r.rulesRevision = revision
		if revision == 0 {
			change.PutJSON(aliasesInUseKey, struct{}{})
		}
		if current != rules && (r.commits() || revision == 0) {
			r.rulesRevision++
			change.PutJSON(rulesKey, rules)
			for _, zone := range r.definition.Zones {
				change.PutJSON(catalog.Key{Kind: catalog.KindZone, ID: zone.Name}, zone)
			}
		}
		r.record(&change)
		if err := r.store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
}

var errOvertaken = fault.New(
	fault.Conflict,
	"the policy, zones or users changed while the step ran, so it was not committed; run it again",
)

// checkRules fails if another run has since started under other rules.
func (r *run) checkRules(ctx context.Context) error {
	_, revision, err := catalog.Read[storedRules](ctx, r.store, rulesKey)
	if err == nil && revision != r.rulesRevision {
		return errOvertaken
	}
	return err
}

// quoted covers double quotes too, which are often put around a value by mistake.
var quoted = regexp.MustCompile(`['"].*['"]|['"].*|\b\d{4,}\b`)

// masked is an error without what it may quote of a step's SQL, whose literals stay out of the catalog.
func masked(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return quoted.ReplaceAllString(first, "?")
}

func runKey(id string) catalog.Key { return catalog.Key{Kind: kindRun, ID: id} }

// recordInterval is how far the recorded report of a run may lag, lest many short steps each rewrite it.
const recordInterval = 2 * time.Second

func (r *run) record(change *catalog.Change) {
	r.recorded = time.Now()
	report := r.report
	report.Steps = slices.Clone(report.Steps)
	for i, step := range report.Steps {
		report.Steps[i].Error = masked(step.Error)
	}
	change.PutJSON(runKey(report.ID), report)
}

const pulseInterval = 30 * time.Second

type pulse struct {
	Time time.Time `json:"time"`
}

func pulseKey(id string) catalog.Key { return catalog.Key{Kind: "run_pulse", ID: id} }

// pulse shows other processes that a long run is alive, until stop is called. A missed beat harms nothing else.
func (r *run) pulse(ctx context.Context) (stop func()) {
	key, done := pulseKey(r.report.ID), make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for beats := 0; ; beats++ {
			select {
			case now := <-time.After(pulseInterval):
				var change catalog.Change
				change.PutJSON(key, pulse{now})
				_ = r.store.Commit(ctx, change)
			case <-done:
				if beats > 0 {
					_ = r.store.Commit(context.WithoutCancel(ctx), catalog.Change{Delete: []catalog.Key{key}})
				}
				return
			}
		}
	})
	return func() { close(done); beating.Wait() }
}

// Runs returns recorded runs, the newest first: up to limit of them before the run with an id, or from the newest for "".
func (p *Project) Runs(ctx context.Context, who policy.Principal, before string, limit int) ([]Report, error) {
	return p.readRuns(ctx, who, catalog.Range{Kind: kindRun, After: before, Limit: limit, Descending: true})
}

// Report returns one recorded run.
func (p *Project) Report(ctx context.Context, who policy.Principal, id string) (Report, error) {
	found, err := p.readRuns(ctx, who, catalog.Range{Kind: kindRun, Prefix: id, Limit: 1})
	if err == nil && (len(found) == 0 || found[0].ID != id) {
		err = fault.New(fault.NotFound, "there is no run %q", id)
	}
	if err != nil {
		return Report{}, err
	}
	return found[0], nil
}

func (p *Project) readRuns(ctx context.Context, who policy.Principal, r catalog.Range) ([]Report, error) {
	if err := p.guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return nil, err
	}
	reports, err := p.recordedRuns(ctx, r)
	if err != nil {
		return nil, err
	}
	names := p.newRevealer(who)
	for i := range reports {
		reports[i] = names.report(ctx, reports[i])
	}
	return reports, names.record(ctx)
}

func (p *Project) recordedRuns(ctx context.Context, r catalog.Range) ([]Report, error) {
	reports, err := catalog.ReadAll[Report](ctx, p.store, r)
	for i := 0; i < len(reports) && err == nil; i++ {
		if report := &reports[i]; report.Status == Running && time.Since(report.Started) > 4*pulseInterval {
			var last pulse
			if last, _, err = catalog.Read[pulse](
				ctx,
				p.store,
				pulseKey(report.ID),
			); time.Since(
				last.Time,
			) > 4*pulseInterval {
				report.Status, report.Notes = Failed, []string{
					"its process ended before it did; what it had committed stands",
				}
			}
		}
	}
	return reports, err
}

// findResumed notes the steps that passed in the pipeline's last run, if that did not succeed.
func (r *run) findResumed(ctx context.Context) error {
	runs, err := r.recordedRuns(ctx, catalog.Range{Kind: kindRun, Limit: 1000, Descending: true})
	i := slices.IndexFunc(runs, func(run Report) bool {
		return run.Pipeline == r.Pipeline && !run.DryRun && len(run.Steps) > 0 && run.Steps[0].Pipeline != ""
	})
	if r.resumed = map[string]bool{}; i >= 0 && runs[i].Status != OK {
		for _, step := range runs[i].Steps {
			r.resumed[step.Pipeline+"/"+step.Name] = step.Status == OK || step.Status == Unchanged
		}
	}
	return err
}
