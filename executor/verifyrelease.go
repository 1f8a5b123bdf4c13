package executor

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// VerifiedRelease says how far a release's stored rows could show its anonymity.
type VerifiedRelease struct {
	Table string `json:"table"`
	// Method is "subjects" if K and L were measured again. Without a subject column it is "rows": K counts the rows
	// of the smallest group, and L its values. For an aggregate it is "cells": they were counted, and K is the report's.
	Method    string           `json:"method"`
	K         int64            `json:"k"`
	L         map[string]int64 `json:"l"`
	RequiredK int              `json:"required_k"`
	Groups    int64            `json:"groups"`
}

func (p *Project) verifyRelease(ctx context.Context, d catalog.Dataset, v *Verification) {
	wrong := func(problem string, args ...any) {
		v.find(
			"anonymity",
			d.Name,
			"stop handing it out, and write it anew with `mode: overwrite` and `sluice run --full`",
			problem,
			args...)
	}
	if d.Rows == 0 {
		return
	}
	if d.Release == nil {
		wrong("it has no release report")
		return
	}
	report := *d.Release
	found, err := p.measureAgain(ctx, d)
	if err != nil {
		wrong("it cannot be measured: %v", err)
		return
	}
	v.Releases = append(v.Releases, found)
	if least := min(found.K, report.K); least < int64(report.RequiredK) {
		wrong("its smallest group has %d, and k is to be %d", least, report.RequiredK)
	}
	// Once a retention has dropped a batch, the report is about other rows.
	covered := report.Rows == d.Rows
	if covered && (found.K < report.K || found.Groups != report.Groups) {
		wrong(
			"it has %d groups and k = %d, and its report says %d and %d",
			found.Groups,
			found.K,
			report.Groups,
			report.K,
		)
	}
	for _, name := range slices.Sorted(maps.Keys(found.L)) {
		if l := found.L[name]; report.RequiredL > 1 && l < int64(report.RequiredL) {
			wrong("a group has %d values of %s, and l is to be %d", l, name, report.RequiredL)
		} else if covered && l < report.L[name] {
			wrong("a group has %d values of %s, and its report says %d", l, name, report.L[name])
		}
	}
}

func (p *Project) measureAgain(ctx context.Context, d catalog.Dataset) (found VerifiedRelease, err error) {
	report := *d.Release
	found = VerifiedRelease{
		Table:     d.Name,
		Method:    "cells",
		K:         report.K,
		L:         map[string]int64{},
		RequiredK: report.RequiredK,
		Groups:    d.Rows,
	}
	if report.PublicRisk == nil {
		return found, nil
	}
	input, err := p.filesAs(ctx, d)
	if err != nil {
		return found, err
	}
	whole := part{Dataset: d, files: input.Files}
	var byRow, bySubject *policy.Measured
	err = p.within(ctx, whole, engine.Options{}, func(s *engine.Session) (err error) {
		report.PublicRisk = nil // no rule rests on it
		numbered := report
		numbered.Subject = "sluice row number"
		byRow, err = measure.Whole(
			ctx,
			s,
			"SELECT *, row_number() OVER () AS "+sqltext.Name(numbered.Subject)+" "+whole.all(),
			&numbered,
		)
		if err == nil && report.Subject != "" && !report.Bounds {
			bySubject, err = measure.Whole(ctx, s, whole.all(), &report)
		}
		return err
	})
	if err != nil {
		return found, err
	}
	found.Method, found.K, found.L, found.Groups = "rows", byRow.SmallestGroup, byRow.Diversity, byRow.Groups
	if bySubject == nil {
		return found, nil
	}
	found.Method, found.K = "subjects", bySubject.SmallestGroup
	for name, l := range bySubject.Diversity {
		// From 2 on it is a lower bound, as the report's is. The number of values is the upper one.
		if l >= 2 {
			l = min(max(l, report.L[name]), found.L[name])
		}
		found.L[name] = l
	}
	return found, nil
}
