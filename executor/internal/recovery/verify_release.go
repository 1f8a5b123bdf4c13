package recovery

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// VerifiedRelease says how far a release's stored rows could show its anonymity.
// Callers get it as an executor.VerifiedRelease, which describes the fields.
type VerifiedRelease struct {
	Table     string
	Method    string
	K         int64
	L         map[string]int64
	RequiredK int
	Groups    int64
	T         map[string]float64
}

// roundingOfT is the last digit that a distance is measured to.
const roundingOfT = 1e-9

// verifyRelease measures a release's stored rows, and compares that with its thresholds and its report.
func (r *Recovery) verifyRelease(ctx context.Context, d catalog.Dataset, v *Verification) {
	const fix = "stop handing it out, and write it anew with `mode: overwrite` and `sluice run --full`"
	fail := func(problem string, args ...any) { v.add("anonymity", d.Name, fix, problem, args...) }
	if d.Release != nil && d.Release.Privacy != nil {
		r.verifyPrivateRelease(ctx, d, v)
		return
	}
	if d.Rows == 0 {
		return
	}
	if d.Release == nil {
		fail("it has no release report")
		return
	}
	report := *d.Release
	found, err := r.measureAgain(ctx, d)
	if err != nil {
		fail("it cannot be measured: %v", err)
		return
	}
	v.Releases = append(v.Releases, found)
	// A report may have rows though all its cells were withheld, as when it counts them or joins them to a calendar.
	hasGroups := report.Groups > 0 || report.Aggregates == nil
	if k := min(found.K, report.K); hasGroups && k < int64(report.RequiredK) {
		fail("its smallest group has %d, and k is to be %d", k, report.RequiredK)
	}
	for _, cells := range report.Aggregates {
		if cells.Cells > 0 && cells.K < report.K {
			fail("one of its aggregates has a cell of %d, and its report says k = %d", cells.K, report.K)
		}
	}
	// Once a retention has dropped a batch, the report is about other rows than the table has.
	reportApplies := report.Rows == d.Rows
	if reportApplies && (found.K < report.K || found.Groups != report.Groups) {
		fail(
			"it has %d groups and k = %d, and its report says %d and %d",
			found.Groups,
			found.K,
			report.Groups,
			report.K,
		)
	}
	for _, column := range slices.Sorted(maps.Keys(found.L)) {
		l := found.L[column]
		if report.RequiredL > 1 && l < int64(report.RequiredL) {
			fail("a group has %d values of %s, and l is to be %d", l, column, report.RequiredL)
		} else if reportApplies && l < report.L[column] {
			fail("a group has %d values of %s, and its report says %d", l, column, report.L[column])
		}
	}
	for _, column := range slices.Sorted(maps.Keys(found.T)) {
		t := found.T[column]
		if t > report.RequiredT+roundingOfT {
			fail("a group's values of %s are %v from the table's, and t is to be %v", column, t, report.RequiredT)
		} else if reportApplies && t > report.T[column]+2*roundingOfT {
			fail("a group's values of %s are %v from the table's, and its report says %v", column, t, report.T[column])
		}
	}
}

func (r *Recovery) measureAgain(ctx context.Context, d catalog.Dataset) (VerifiedRelease, error) {
	report := *d.Release
	found := VerifiedRelease{Table: d.Name, RequiredK: report.RequiredK}
	if isAggregate := report.PublicRisk == nil; isAggregate {
		// The people behind a cell are not in the table, so the cells can only be counted.
		found.Method = "cells"
		found.K = report.K
		found.L = map[string]int64{}
		found.Groups = d.Rows
		if report.Aggregates != nil {
			found.Groups = report.Groups // a report's rows are made of its cells, and need not be as many
		}
		return found, nil
	}
	byRow, bySubject, err := r.measureRows(ctx, d)
	if err != nil {
		return found, err
	}
	found.Method = "rows"
	found.K = byRow.SmallestGroup
	found.L = byRow.Diversity
	found.Groups = byRow.Groups
	found.T = byRow.Distances
	if bySubject == nil {
		return found, nil
	}
	found.Method = "subjects"
	found.K = bySubject.SmallestGroup
	for column, l := range bySubject.Diversity {
		// From 2 on, this l and the report's are both lower bounds. The number of distinct values is the upper one.
		if l >= 2 {
			l = min(max(l, report.L[column]), found.L[column])
		}
		found.L[column] = l
	}
	return found, nil
}

// measureRows measures a release as if each row were another person's and, if it has a subject column, by that too.
func (r *Recovery) measureRows(ctx context.Context, d catalog.Dataset) (byRow, bySubject *policy.Measured, err error) {
	input, err := r.Lake.EngineInput(ctx, d)
	if err != nil {
		return nil, nil, err
	}
	whole := lake.Part{Dataset: d, Files: input.Files}
	report := *d.Release
	report.PublicRisk = nil // no rule rests on it, so it is not measured again
	numbered := report
	numbered.Subject = "sluice row number"
	numberedSQL := "SELECT *, row_number() OVER () AS " + sqltext.Name(numbered.Subject) + " " + whole.From()
	err = r.Lake.ReadPart(ctx, whole, engine.Options{}, func(session *engine.Session) (err error) {
		if byRow, err = measure.Whole(ctx, session, numberedSQL, &numbered); err != nil {
			return err
		}
		if byRow.Distances, err = measure.WholeDistances(ctx, session, whole.From(), &report, d.Relation); err != nil {
			return err
		}
		if report.Subject != "" && !report.Bounds {
			bySubject, err = measure.Whole(ctx, session, whole.From(), &report)
		}
		return err
	})
	return byRow, bySubject, err
}
