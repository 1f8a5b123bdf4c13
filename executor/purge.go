package executor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// purge takes the person out of every version of a table, as far as they can be found in it.
func (e *erasing) purge(ctx context.Context, name string) error {
	var result contract.ErasedTable
	err := e.revise(ctx, name, func(r *revision) (*policy.Input, error) {
		result = *e.result(name)
		result.Retained, result.Current.Retained, result.Old.Retained = 0, 0, 0
		parts, err := e.Project.parts(ctx, e.asDeclared(r.all))
		input := &policy.Input{Action: "erase", Principal: e.who}
		for i := 0; i < len(parts) && err == nil; i++ {
			err = e.purgePart(ctx, r, parts[i], input, &result)
		}
		if err != nil || len(r.replaced) == 0 {
			return nil, err
		}
		r.next.memory.Stamp, result.FilesDeleted = e.certificate.ID, result.FilesDeleted+len(r.replaced)
		r.change.PutJSON(e.resultKey(name), result)
		return input, nil
	})
	*e.result(name) = result
	return err
}

func (e *erasing) purgePart(
	ctx context.Context,
	r *revision,
	whole part,
	input *policy.Input,
	result *contract.ErasedTable,
) error {
	onErase := e.onErase(r.previous)
	// Without their subjects, the groups of a release cannot be counted again; only its step can make it smaller.
	countable := whole.Release != nil && whole.Release.Subject != ""
	screen := e.found.Screen(
		whole.Relation,
		onErase.Action == definition.Retain || countable || onErase.Action == definition.Delete && !whole.Anonymized,
	)
	if screen == nil {
		return nil
	}
	rows, err := e.ints(ctx, whole, e.options, screen.Count(whole.all()))
	if err != nil || rows[0]+rows[1] == 0 {
		return err
	}
	if onErase.Action == definition.Retain {
		result.Reason = onErase.Reason
		result.Add(contract.ErasedRows{Retained: rows[0] + rows[1]}, whole.current)
		return nil
	}
	result.Add(contract.ErasedRows{Deleted: rows[0], Redacted: rows[1]}, whole.current)
	// A preview goes on only to count the rows of others that a release would withhold.
	if e.dryRun && !countable {
		return nil
	}
	for _, file := range whole.singly() {
		err := e.within(ctx, file, e.options, func(s *engine.Session) error {
			rows, err := s.Ints(ctx, screen.Count(file.all()))
			if err != nil || rows[0]+rows[1] == 0 {
				return err
			}
			left := screen.Apply(file.all())
			if countable {
				if left, err = releaseAgain(ctx, s, r.next, left, input); err != nil {
					return err
				}
				result.Add(contract.ErasedRows{Withheld: input.Measured.WithheldRows}, whole.current)
			}
			if e.dryRun {
				return nil
			}
			return r.replace(ctx, s, file, left)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// releaseAgain withholds the groups that have become too small, and measures the rest for the gate.
func releaseAgain(
	ctx context.Context,
	s *engine.Session,
	t *table,
	selectSQL string,
	input *policy.Input,
) (string, error) {
	again := anonymize.Again(t.Relation, *t.Release)
	_, err := again.Stage(ctx, s, selectSQL)
	if err == nil {
		input.Measured, err = measure.Of(ctx, s, again.Release())
	}
	if err != nil {
		return "", err
	}
	input.Anonymize, t.Release = again.Policy(), anonymize.ReportAgain(*t.Release, input.Measured)
	return again.Select(), nil
}

// rebuild runs the steps of what was derived, and drops the old versions in which the person cannot be found.
func (e *erasing) rebuild(ctx context.Context, reached *reach) (err error) {
	project, only := e.Project, map[string]bool{}
	for _, t := range reached.tables {
		if project, err = project.withPipeline(ctx, t.Pipeline); err != nil {
			return err
		}
	}
	for _, step := range project.definition.Steps() {
		if t := reached.tables[step.To]; t != nil && step.Mode == "overwrite" && !step.Held && t.Emptied == "" &&
			e.onErase(t).Action != definition.Retain &&
			(step.From == "" || len(erasure.Unkeyed(t.Relation)) > 0 && step.Anonymize != nil) {
			only[step.To], e.result(step.To).Rebuilt = true, e.dryRun
		}
	}
	if len(only) > 0 && !e.dryRun {
		r := project.newRun(e.system("erasure"), RunOptions{Full: true})
		r.only = func(s *definition.Step) bool { return only[s.To] }
		report, err := r.execute(ctx, nil)
		if err != nil {
			return err
		}
		for _, step := range report.Steps {
			result := e.result(step.Target)
			if result.Rebuilt = step.Status == OK; !result.Rebuilt {
				result.Reason = "not rebuilt: " + masked(
					cmp.Or(step.Error, (&policy.DeniedError{Violations: step.Violations}).Error()),
				)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(reached.tables)) {
		t, result := reached.tables[name], e.result(name)
		if e.onErase(t).Action == definition.Retain {
			continue
		}
		if columns := e.unmatched(t.Relation); !result.Rebuilt && len(columns) > 0 && t.Rows > 0 {
			fix := "write it anew with `mode: overwrite`"
			if slices.ContainsFunc(
				project.definition.Steps(),
				func(s *definition.Step) bool { return s.Held && s.To == name },
			) {
				fix = "run its stream once the step's `hold` has passed"
			} else if t.saved() {
				fix = "save a query over it that has the subject's key or lacks these columns"
			}
			reached.leave("table", name, "its columns "+strings.Join(columns, ", ")+
				" have no key beside them, nor an identifier that is this person's alone, and it could not be rebuilt; "+fix+", then erase again")
		}
		if err := e.dropUnsearchable(ctx, result); err != nil {
			return err
		}
	}
	return nil
}

// dropUnsearchable drops a table's history up to the last old version with values that no key stands beside.
func (e *erasing) dropUnsearchable(ctx context.Context, result *contract.ErasedTable) error {
	return e.revise(ctx, result.Table, func(r *revision) (*policy.Input, error) {
		var before int64
		versions := e.asDeclared(r.all)
		for _, v := range versions {
			labels := erasure.WithLaterLabels(v.Relation, versions[len(versions)-1].Relation)
			unsearchable := slices.ContainsFunc(e.unkeyed(labels), func(c catalog.Column) bool {
				return result.Rebuilt || !e.finds(labels, c.Person)
			})
			if replaced := v.Version < r.previous.Version || e.dryRun && result.Rebuilt; unsearchable && replaced {
				before = v.Version + 1
			}
		}
		if result.VersionsDropped = r.dropHistory(before); result.VersionsDropped == 0 || e.dryRun {
			return nil, nil
		}
		return &policy.Input{Action: "erase", Principal: e.who}, nil
	})
}
