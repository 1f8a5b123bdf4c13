package audit

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// Whoever reads the trail asks the catalog for entries first, and then for the archives that have the rest. Entries
// only move that way, so none is missed while another process archives.

// List returns up to limit entries before the given sequence number, newest first, archived ones too. Before 0 starts
// at the newest, and a limit of 0 is none.
func (t *Trail) List(ctx context.Context, before int64, limit int) ([]catalog.AuditEntry, error) {
	r := catalog.Range{Kind: kind, Limit: limit, Descending: true}
	if before > 0 {
		r.After = key(before).ID
	}
	nodes, err := t.store.List(ctx, r)
	if err != nil {
		return nil, err
	}
	entries, err := decodeAll(nodes)
	for err == nil && (limit == 0 || len(entries) < limit) {
		if len(entries) > 0 {
			before = max(entries[len(entries)-1].Sequence, 1)
		}
		var older []catalog.AuditEntry
		if older, err = t.listArchived(ctx, before, max(limit-len(entries), 0)); len(older) == 0 {
			break
		}
		entries = append(entries, older...)
	}
	return entries, err
}

// listArchived is like List, within the one archive that has the newest of those entries.
func (t *Trail) listArchived(ctx context.Context, before int64, limit int) ([]catalog.AuditEntry, error) {
	archive, err := t.archiveBefore(ctx, before)
	if err != nil || archive.File == "" {
		return nil, err
	}
	nodes, err := t.read(ctx, archive)
	if err != nil {
		return nil, err
	}
	if before > 0 && before <= archive.Last {
		nodes = nodes[:max(before-archive.First, 0)]
	}
	slices.Reverse(nodes)
	if limit > 0 {
		nodes = nodes[:min(limit, len(nodes))]
	}
	entries, err := decodeAll(nodes)
	for i, e := range entries {
		if key(e.Sequence) != nodes[i].Key {
			return nil, broken("the archive %s has other entries than the catalog says", t.Files.Locate(archive.File))
		}
	}
	return entries, err
}

func decodeAll(nodes []catalog.Node) (entries []catalog.AuditEntry, err error) {
	entries = make([]catalog.AuditEntry, len(nodes))
	for i, n := range nodes {
		if entries[i], _, err = decode(n); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Size says how large the trail is.
type Size struct {
	Entries int64     `json:"entries" doc:"Those in the catalog"`
	Bytes   int64     `json:"bytes" doc:"About how much they take there"`
	Oldest  time.Time `json:"oldest,omitzero" doc:"The time of the first of them"`

	Archives        int   `json:"archives"`
	ArchivedEntries int64 `json:"archived_entries"`
	ArchivedBytes   int64 `json:"archived_bytes"`
}

// sampled is how many entries at each end of the trail stand for the sizes of all.
const sampled = 500

// Size measures the trail, without reading all of it.
func (t *Trail) Size(ctx context.Context) (size Size, err error) {
	oldest, err := t.store.List(ctx, catalog.Range{Kind: kind, Limit: sampled})
	if err != nil {
		return size, err
	}
	newest, err := t.store.List(ctx, catalog.Range{Kind: kind, Limit: sampled, Descending: true})
	if err != nil || len(oldest) == 0 || len(newest) == 0 {
		return size, err
	}
	ends, err := decodeAll([]catalog.Node{oldest[0], newest[0]})
	if err != nil {
		return size, err
	}
	size.Oldest = ends[0].Time
	size.Entries = ends[1].Sequence - ends[0].Sequence + 1
	sample := slices.Concat(oldest, newest)
	for _, n := range sample {
		size.Bytes += int64(len(n.Body))
	}
	size.Bytes = size.Bytes * size.Entries / int64(len(sample))

	archives, err := t.Archives(ctx)
	size.Archives = len(archives)
	for _, archive := range archives {
		size.ArchivedEntries += archive.Last - archive.First + 1
		size.ArchivedBytes += archive.Bytes
	}
	return size, err
}
