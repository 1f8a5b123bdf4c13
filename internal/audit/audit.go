// Package audit keeps the hash-chained trail of policy decisions in the catalog, and its old entries in archives.
package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/sluice-data/sluice/catalog"
)

const kind = "audit"

// link is an entry as stored. The hash covers the entry's bytes, so that adding a field to
// catalog.AuditEntry leaves older hashes valid.
type link struct {
	Hash  string          `json:"hash"`
	Entry json.RawMessage `json:"entry"`
}

func key(sequence int64) catalog.Key {
	return catalog.Key{Kind: kind, ID: fmt.Sprintf("%016d", sequence)}
}

func hash(entry []byte) string {
	sum := sha256.Sum256(entry)
	return hex.EncodeToString(sum[:])
}

// Trail appends to, and reads, the audit trail of one store.
type Trail struct {
	// Files has the archives. It must be set for a trail that has any, or is to get some.
	Files Files

	store catalog.Store
	// appending is held while entries are committed. It keeps this process's writers from competing for the next
	// sequence number. Between processes, the store's conditional commit decides.
	appending sync.Mutex

	// batchLock guards next, which is the batch that new entries join.
	batchLock sync.Mutex
	next      *batch
}

// batch holds the nodes and entries that have queued up while another transaction was being committed.
type batch struct {
	nodes   []catalog.Node
	entries []catalog.AuditEntry
	written bool
	err     error
}

// New returns the trail that is kept in store.
func New(store catalog.Store) *Trail { return &Trail{store: store} }

// Commit applies a change and appends the entries, in one transaction.
func (t *Trail) Commit(ctx context.Context, change catalog.Change, entries ...catalog.AuditEntry) error {
	if len(change.Require)+len(change.Delete)+len(change.Link) == 0 {
		return t.commitInBatch(ctx, change.Put, entries)
	}
	t.appending.Lock()
	defer t.appending.Unlock()
	return t.commit(ctx, change, entries)
}

// commitInBatch commits unconditional writes, which cannot conflict. Concurrent callers share one transaction, and so
// one sync to disk. Whoever first gets the lock t.appending commits the batch for all.
func (t *Trail) commitInBatch(ctx context.Context, nodes []catalog.Node, entries []catalog.AuditEntry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t.batchLock.Lock()
	if t.next == nil {
		t.next = &batch{}
	}
	b := t.next
	b.nodes = append(b.nodes, nodes...)
	b.entries = append(b.entries, entries...)
	t.batchLock.Unlock()

	t.appending.Lock()
	defer t.appending.Unlock()
	if !b.written {
		t.batchLock.Lock()
		t.next = nil
		t.batchLock.Unlock()
		// One caller's cancellation must not fail the others.
		b.err = t.commit(context.WithoutCancel(ctx), catalog.Change{Put: b.nodes}, b.entries)
		b.written = true
	}
	return b.err
}

func (t *Trail) commit(ctx context.Context, change catalog.Change, entries []catalog.AuditEntry) error {
	for {
		last, revision, err := t.head(ctx)
		if err != nil {
			return err
		}
		chained, err := chain(change, last, entries)
		if err != nil {
			return err
		}
		// The next entry's key is free again once that entry is archived. So the one before must not be archived yet.
		if len(entries) > 0 && revision > 0 {
			chained.Expect(key(last.Sequence), revision)
		} else if len(entries) > 0 {
			chained.Expect(archiveKey(last.Sequence+1), 0)
		}
		if err = t.store.Commit(ctx, chained); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
		// Unless the change's own conditions have failed, another process has appended first: retry at the new end.
		if err := change.Holds(ctx, t.store); err != nil {
			return err
		}
	}
}

// head returns the last entry, and the revision of its node. Its sequence number is taken from its key, because a
// number that was edited in the body could point to a taken key, and every append would then conflict forever.
func (t *Trail) head(ctx context.Context) (last catalog.AuditEntry, revision int64, err error) {
	nodes, err := t.store.List(ctx, catalog.Range{Kind: kind, Limit: 1, Descending: true})
	if err != nil {
		return last, 0, err
	}
	if len(nodes) == 0 {
		return t.headOfEmpty(ctx)
	}
	if last, _, err = decode(nodes[0]); err != nil {
		return last, 0, err
	}
	last.Sequence, err = strconv.ParseInt(nodes[0].ID, 10, 64)
	if err != nil || nodes[0].Key != key(last.Sequence) {
		return last, 0, fmt.Errorf(
			"the audit trail ends in %q, which is no entry's number; restore the catalog from a backup",
			nodes[0].ID,
		)
	}
	return last, nodes[0].Revision, nil
}

// headOfEmpty is head for a catalog without entries. Archiving leaves some, so if there are archives, the rest were
// deleted. The hash is then left out, which keeps the break in the chain visible.
func (t *Trail) headOfEmpty(ctx context.Context) (last catalog.AuditEntry, revision int64, err error) {
	archive, err := t.archiveBefore(ctx, 0)
	return catalog.AuditEntry{Sequence: archive.Last}, 0, err
}

// chain returns a copy of change that also appends the entries after last, each with the hash of the one before.
func chain(change catalog.Change, last catalog.AuditEntry, entries []catalog.AuditEntry) (catalog.Change, error) {
	change.Require = maps.Clone(change.Require)
	change.Put = slices.Clip(change.Put)
	for _, entry := range entries {
		entry.Sequence = last.Sequence + 1
		entry.Previous = last.Hash
		entry.Hash = ""
		encoded, err := json.Marshal(entry)
		if err != nil {
			return change, fmt.Errorf("encode an audit entry: %w", err)
		}
		entry.Hash = hash(encoded)
		change.Expect(key(entry.Sequence), 0)
		change.PutJSON(key(entry.Sequence), link{entry.Hash, encoded})
		last = entry
	}
	return change, nil
}

// decode returns a stored entry, and whether it still matches its hash.
func decode(n catalog.Node) (entry catalog.AuditEntry, intact bool, err error) {
	stored, err := catalog.Decode[link](n)
	if err != nil {
		return entry, false, err
	}
	n.Body = stored.Entry
	entry, err = catalog.Decode[catalog.AuditEntry](n)
	entry.Hash = stored.Hash
	return entry, hash(stored.Entry) == stored.Hash, err
}
