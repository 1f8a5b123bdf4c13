package step

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/policy"
)

// target is what receives a step's result.
type target interface {
	// describe completes the catalog's description of the next version.
	describe(p *Plan, next *lake.Table)
	// isUpToDate is asked when nothing that the step depends on has changed. If it is false, the step runs anyway.
	isUpToDate(ctx context.Context, p *Plan) (bool, error)
	// stage makes the version ready to commit. It must have the result judged, or else the commit is refused.
	stage(ctx context.Context, s *Staged) error
	// finish ends an attempt whose first staged version is this target's.
	finish(ctx context.Context, a *Attempt, with catalog.Change) error
}

func targetOf(t Task) target {
	switch {
	case t.Sink != nil:
		return sinkTarget{}
	case t.Mode == "view":
		return viewTarget{}
	default:
		return tableTarget{}
	}
}

// tableTarget is an Iceberg table in the lake.
type tableTarget struct{}

func (tableTarget) describe(*Plan, *lake.Table) {}

func (tableTarget) isUpToDate(context.Context, *Plan) (bool, error) { return true, nil }

func (tableTarget) stage(ctx context.Context, s *Staged) error {
	if !s.Plan.HasRows {
		return s.keepRows(ctx)
	}
	files, err := s.writeRows(ctx)
	if err != nil {
		return err
	}
	if err := s.draft.Complete(ctx, files); err != nil {
		return err
	}
	if err := s.checkConstraints(ctx); err != nil {
		return err
	}
	s.Table.Constraints = constraintsOf(s.Plan.Settings.Schema)
	return s.Plan.engine.profile(ctx, s)
}

func (tableTarget) finish(ctx context.Context, a *Attempt, with catalog.Change) error {
	return a.commitStaged(ctx, with)
}

// viewTarget keeps the step's SQL in the catalog, and no rows.
type viewTarget struct{}

func (viewTarget) describe(p *Plan, next *lake.Table) {
	next.View = p.Statement.Masked
	next.Sealed = false
	next.PartitionBy = nil
}

func (viewTarget) isUpToDate(context.Context, *Plan) (bool, error) { return true, nil }

func (viewTarget) stage(ctx context.Context, s *Staged) (err error) {
	sql := []byte(s.Plan.Query)
	if s.Table.Area != catalog.Open {
		if sql, err = s.Plan.Run.Lake.Keys.Encrypt(ctx, sql); err != nil {
			return err
		}
	}
	s.Table.Memory.View.SQL = sql
	s.Table.Memory.Oldest = s.Table.Version
	return s.judge(ctx, &policy.Measured{})
}

func (viewTarget) finish(ctx context.Context, a *Attempt, with catalog.Change) error {
	return a.commitStaged(ctx, with)
}
