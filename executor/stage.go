package executor

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/profile"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/policy"
)

// staged is a version whose files are written and synced, and which nothing points at yet.
type staged struct {
	plan  *plan
	table *table
	draft *tables.Draft
	// files are set for a sink, which has no table to list them.
	files []tables.DataFile
	// rows were written, of read that the step's query gave. replaced is set if a merge took old ones away.
	rows, read int64
	replaced   bool
	// late rows came for a window that was closed.
	late int64
	// notes say what was found while the step ran.
	notes []string
	// referenced holds the tables that its foreign keys were checked against.
	referenced  []*table
	profile     *profile.Collector
	sketches    []byte
	derivations derivations
	decision    catalog.AuditEntry
}

// discard removes the staged files. Any that it misses are unreferenced, and sealed or fit to be open.
func (s *staged) discard(ctx context.Context) {
	if s.draft != nil {
		_ = s.draft.Discard(ctx)
	}
}

// judgeFunc asks the gate whether a measured result may be committed.
type judgeFunc func(*policy.Measured) (allowed bool, err error)

// stage runs a plan, and has its result judged. It reports whether that is allowed, and otherwise leaves no file.
func (r *run) stage(ctx context.Context, s *staged, judge judgeFunc) (allowed bool, err error) {
	if s.plan.Window != nil {
		if err := r.advanceWindows(ctx, s); err != nil {
			return false, err
		}
	}
	if s.plan.Held {
		r.settleHeld(s)
	}
	switch p := s.plan; {
	case p.isView():
		if err := r.stageView(ctx, s); err != nil {
			return false, err
		}
		return judge(&policy.Measured{})
	case !p.hasRows:
		s.table.Rows, s.table.MetadataLocation, s.table.SnapshotID = p.previous.Rows, p.previous.MetadataLocation, p.previous.SnapshotID
		s.table.Constraints = p.previous.Constraints
		if s.table.Counts = p.previous.Counts; p.releases() {
			return judge(&policy.Measured{Anonymity: &policy.Anonymity{}})
		}
		return judge(&policy.Measured{})
	}
	if err := r.beginDraft(ctx, s); err != nil {
		return false, err
	}
	files, allowed, err := r.produce(ctx, s, judge)
	if err == nil && allowed && s.plan.Sink != nil {
		s.keepForSink(files)
		return true, nil
	}
	if err == nil && allowed {
		err = r.finishDraft(ctx, s, files)
	}
	if err == nil && allowed {
		err, s.table.Constraints = r.checkConstraints(ctx, s), constraintsOf(s.plan.settings.Schema)
	}
	if err == nil && allowed {
		err = r.finishProfile(ctx, s)
	}
	if err != nil || !allowed {
		s.discard(ctx)
		return false, err
	}
	return true, nil
}
