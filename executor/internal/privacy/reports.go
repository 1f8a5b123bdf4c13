package privacy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/lineage"
)

// This file tells which reports an erasure changes. They have no row of the person to count, so it goes by what they
// are made from.

// effect is what an erasure does to the rows of one table.
type effect struct {
	// now is set if they change with the erasure, and later if they change when the table's step next runs.
	now, later bool
	// retainedIn names the tables that retain rows of the person which this one has, or was made from.
	retainedIn []string
}

// forecast follows an erasure's effect along the tables that it has reached.
type forecast struct {
	eraser  *eraser
	tables  map[string]*lake.Table
	project *definition.Project
	effects map[string]effect
	reports []contract.AffectedReport
}

func (e *eraser) newForecast(project *definition.Project, reached *reach) *forecast {
	return &forecast{eraser: e, tables: reached.tables, project: project, effects: map[string]effect{}}
}

// affectedReports lists the reports that were made from the person's rows, with when each changes.
func (e *eraser) affectedReports(
	ctx context.Context, project *definition.Project, reached *reach,
) ([]contract.AffectedReport, error) {
	f := e.newForecast(project, reached)
	for _, name := range reached.tableNames() {
		if _, err := f.effectOn(ctx, name); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(f.reports, func(a, b contract.AffectedReport) int { return strings.Compare(a.Table, b.Table) })
	return f.reports, nil
}

func (f *forecast) effectOn(ctx context.Context, name string) (effect, error) {
	t := f.tables[name]
	if known, isKnown := f.effects[name]; isKnown || t == nil {
		return known, nil
	}
	f.effects[name] = effect{} // for a table that is made from itself
	from, err := f.effectOnInputs(ctx, t)
	if err != nil {
		return effect{}, err
	}
	result := f.eraser.resultFor(name)
	isMadeAnew := t.View != "" || result.Rebuilt
	own := effect{retainedIn: from.retainedIn}
	// Rows that only old versions have, or that a table has handed on, may still be in what was made from it.
	own.now = result.Deleted+result.Redacted > 0 || t.Emptied != "" || isMadeAnew && from.now
	own.later = from.later && (isMadeAnew || f.isRecomputed(t)) || from.now && !isMadeAnew && f.isRecomputed(t)
	if result.Current.Retained > 0 {
		own.retainedIn = []string{name}
	}
	f.effects[name] = own
	f.list(t, own, from)
	return own, nil
}

// effectOnInputs sums up the effect on what a table's current rows were made from, as the table's step sees that.
func (f *forecast) effectOnInputs(ctx context.Context, t *lake.Table) (effect, error) {
	inputs, err := f.inputsOf(ctx, t)
	if err != nil {
		return effect{}, err
	}
	var sum effect
	for _, name := range inputs {
		on, err := f.effectOn(ctx, name)
		if err != nil {
			return effect{}, err
		}
		// Retained rows reach only tables that retain too, unless they are a release's.
		isHidden := slices.Contains(on.retainedIn, name) && !f.retains(t) && !f.tables[name].Anonymized
		sum.now = sum.now || on.now || isHidden
		sum.later = sum.later || on.later && !isHidden
		sum.retainedIn = append(sum.retainedIn, on.retainedIn...)
	}
	sum.retainedIn = slices.Compact(slices.Sorted(slices.Values(sum.retainedIn)))
	return sum, nil
}

func (f *forecast) inputsOf(ctx context.Context, t *lake.Table) ([]string, error) {
	if t.Memory.View != nil {
		return t.Memory.View.Tables, nil
	}
	derivations, err := f.eraser.lake.Derivations(ctx, t.Name)
	var inputs []string
	for _, d := range derivations.All {
		if d.Ended != 0 {
			continue
		}
		for _, input := range d.Analysis.Inputs {
			inputs = append(inputs, lineage.Unversioned(input))
		}
	}
	return inputs, err
}

func (f *forecast) retains(t *lake.Table) bool {
	return f.eraser.privacy.onErase(t).Action == definition.Retain
}

// isRecomputed reports whether the next run replaces rows that a table has with what its inputs give then.
func (f *forecast) isRecomputed(t *lake.Table) bool {
	return slices.ContainsFunc(f.project.Steps(), func(s *definition.Step) bool {
		return s.To == t.Name && (s.Mode == "overwrite" || s.Mode == "merge" && isReport(t))
	})
}

// isReport reports whether a table is a release, or has no key by which a person's rows could be counted.
func isReport(t *lake.Table) bool {
	return t.Anonymized || !slices.ContainsFunc(t.Columns, erasure.IsKey)
}

// list adds a table to the reports if it is one, or if it is going to lose rows that the certificate calls retained.
func (f *forecast) list(t *lake.Table, own, from effect) {
	isMadeFromThem := from.now || from.later || len(from.retainedIn) > 0 || t.Anonymized && own.now
	losesRetainedRows := own.later && slices.Contains(own.retainedIn, t.Name)
	if !isMadeFromThem || !isReport(t) && !losesRetainedRows {
		return
	}
	report := contract.AffectedReport{Table: t.Name, RetainedIn: from.retainedIn}
	report.Changes, report.Reason = f.explain(t, own, from)
	if report.Changes != contract.ChangesNever {
		report.Reason += differencingCaveat(t) + f.spendingCaveat(t)
	}
	f.reports = append(f.reports, report)
}

// spendingCaveat continues the reason why a report changes, if it is private.
func (f *forecast) spendingCaveat(t *lake.Table) string {
	if t.Release == nil || t.Release.Privacy == nil {
		return ""
	}
	caveat := fmt.Sprintf("; its new noise takes epsilon %v of the privacy budget", t.Release.Privacy.Epsilon)
	if f.eraser.dryRun {
		caveat += ", and it stays as it is if `sluice budget` has less left"
	}
	return caveat
}

// explain says when a report changes, and why.
func (f *forecast) explain(t *lake.Table, own, from effect) (changes, reason string) {
	retainers := strings.Join(from.retainedIn, " and ")
	switch {
	case own.now:
		reason = "it no longer counts the person"
		if retainers != "" && !f.retains(t) {
			reason += ", nor their rows that are retained in " + retainers + ", since it does not retain"
		}
		if own.later {
			reason += "; it may change again at its next run"
		}
		return contract.ChangesNow, reason
	case own.later && f.retains(t):
		return contract.ChangesAtNextRun, "it retains, but it is made anew from a table that loses the person, " +
			"and then lacks what it had from there; to keep that, have all its inputs retain, or append to it"
	case own.later:
		return contract.ChangesAtNextRun, "it still counts the person, until it is made anew without them"
	case f.retains(t):
		return contract.ChangesNever, "it retains, and goes on counting the person"
	default:
		return contract.ChangesNever, "it is not made anew without the person, so its rows may still count them"
	}
}
