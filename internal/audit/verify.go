package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

// Verify follows the chain from its start, through the archives too, and returns its last entry. heads are hashes of
// entries from earlier checks. The chain must pass through them, which shows that it has been neither cut short nor
// rewritten since.
func (t *Trail) Verify(ctx context.Context, heads ...string) (last catalog.AuditEntry, err error) {
	heads = slices.Clone(heads)
	endsInArchive := false
	for {
		nodes, isArchived, err := t.nodesAfter(ctx, last.Sequence)
		if err != nil {
			return last, err
		}
		if len(nodes) == 0 {
			break
		}
		endsInArchive = isArchived
		for _, n := range nodes {
			entry, err := follow(last, n)
			if err != nil {
				return last, err
			}
			last = entry
			heads = slices.DeleteFunc(heads, func(head string) bool { return strings.EqualFold(head, entry.Hash) })
		}
	}
	if endsInArchive {
		return last, broken(
			"the audit trail has been cut short after entry %d: it lacks the record of its last archive",
			last.Sequence,
		)
	}
	if len(heads) > 0 {
		return last, broken("the audit trail does not pass through the head %s: "+
			"it has been cut short or rewritten since, or is another lake's", heads[0])
	}
	return last, nil
}

// nodesAfter returns some of the entries that follow a sequence number, from the catalog or else from an archive.
func (t *Trail) nodesAfter(ctx context.Context, sequence int64) (nodes []catalog.Node, isArchived bool, err error) {
	r := catalog.Range{Kind: kind, Limit: 1000}
	if sequence > 0 {
		r.After = key(sequence).ID
	}
	if nodes, err = t.store.List(ctx, r); err != nil {
		return nil, false, err
	}
	next := sequence + 1
	archive, err := t.archiveBefore(ctx, next+1)
	if err != nil || archive.Last < next || archive.First > next {
		return nodes, false, err
	}
	if nodes, err = t.read(ctx, archive); err != nil {
		return nil, false, err
	}
	return nodes[next-archive.First:], true, nil
}

// follow returns a stored entry, provided that it is the one after last.
func follow(last catalog.AuditEntry, n catalog.Node) (catalog.AuditEntry, error) {
	entry, intact, err := decode(n)
	switch {
	case err != nil:
		return entry, err
	case !intact:
		return entry, broken("audit entry %d was edited: it does not match its hash", last.Sequence+1)
	case entry.Sequence != last.Sequence+1 || entry.Previous != last.Hash || n.Key != key(entry.Sequence):
		return entry, broken("the audit trail is broken after entry %d: the next entry does not follow from it",
			last.Sequence)
	}
	return entry, nil
}

// BrokenError says how the chain was tampered with.
type BrokenError string

func (e BrokenError) Error() string { return string(e) }

func broken(format string, args ...any) error { return BrokenError(fmt.Sprintf(format, args...)) }
