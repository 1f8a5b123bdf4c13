package step

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/audit"
)

// Journal collects a run's audit entries and small catalog nodes, so that they can share a transaction with the run's
// next write. That write always comes before any further data is read.
type Journal struct {
	// Trail is where the journal writes. Without one it records nothing, as for the review of a policy.
	Trail *audit.Trail

	entries []catalog.AuditEntry
	waiting catalog.Change
}

// Write commits a change together with all that is waiting, and any more entries.
func (j *Journal) Write(ctx context.Context, change catalog.Change, more ...catalog.AuditEntry) error {
	if j.Trail == nil {
		return nil
	}
	change.Put = slices.Concat(j.waiting.Put, change.Put)
	if err := j.Trail.Commit(ctx, change, slices.Concat(j.entries, more)...); err != nil {
		return err
	}
	j.clear()
	return nil
}

// add has an entry recorded with the next write.
func (j *Journal) add(entry catalog.AuditEntry) {
	j.entries = append(j.entries, entry)
}

func (j *Journal) clear() {
	j.entries = nil
	j.waiting = catalog.Change{}
}

// commitWithJournal calls lake.Commit, with all that is waiting in the journal.
func (r *Run) commitWithJournal(ctx context.Context, tx lake.Transaction) error {
	tx.Change.Put = slices.Concat(r.Journal.waiting.Put, tx.Change.Put)
	tx.Entries = r.Journal.entries
	if err := r.Lake.Commit(ctx, r.Gate, tx); err != nil {
		return err
	}
	r.Journal.clear()
	return nil
}
