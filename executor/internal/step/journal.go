package step

import (
	"context"
	"slices"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/audit"
)

// Journal collects a run's audit entries and small catalog nodes, so that they can share a transaction with the run's
// next write. That write always comes before any further data is read. A journal is safe for concurrent use.
type Journal struct {
	// Trail is where the journal writes. Without one it records nothing, as for the review of a policy.
	Trail *audit.Trail

	lock    sync.Mutex
	entries []catalog.AuditEntry
	nodes   []catalog.Node
}

// Write commits a change together with all that is waiting, and any more entries.
func (j *Journal) Write(ctx context.Context, change catalog.Change, more ...catalog.AuditEntry) error {
	if j.Trail == nil {
		return nil
	}
	return j.drainInto(func(nodes []catalog.Node, entries []catalog.AuditEntry) error {
		change.Put = slices.Concat(nodes, change.Put)
		return j.Trail.Commit(ctx, change, slices.Concat(entries, more)...)
	})
}

// add has an entry recorded with the next write.
func (j *Journal) add(entry catalog.AuditEntry) {
	j.lock.Lock()
	defer j.lock.Unlock()
	j.entries = append(j.entries, entry)
}

// put has the nodes of a change stored with the next write.
func (j *Journal) put(change catalog.Change) {
	j.lock.Lock()
	defer j.lock.Unlock()
	j.nodes = append(j.nodes, change.Put...)
}

// drainInto hands all that is waiting to a commit, and forgets it if that succeeds.
//
// Other writes wait for a commit that has taken anything, since it may have what they must come after.
func (j *Journal) drainInto(commit func([]catalog.Node, []catalog.AuditEntry) error) error {
	j.lock.Lock()
	if len(j.nodes) == 0 && len(j.entries) == 0 {
		j.lock.Unlock()
		return commit(nil, nil)
	}
	defer j.lock.Unlock()
	if err := commit(j.nodes, j.entries); err != nil {
		return err
	}
	j.nodes = nil
	j.entries = nil
	return nil
}

// commitWithJournal calls lake.Commit, with all that is waiting in the journal.
func (r *Run) commitWithJournal(ctx context.Context, tx lake.Transaction) error {
	return r.Journal.drainInto(func(nodes []catalog.Node, entries []catalog.AuditEntry) error {
		tx.Change.Put = slices.Concat(nodes, tx.Change.Put)
		tx.Entries = entries
		return r.Lake.Commit(ctx, r.Gate, tx)
	})
}
