package sqlite

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// forever is the end of a current edge.
const forever = math.MaxInt64

const (
	edgesFrom = `SELECT n.ref, n.kind, n.id, e.note, e.owner, e.since, e.until
		FROM edges e CROSS JOIN nodes n ON n.ref = e.target WHERE e.source = ?1 AND e.kind = ?2 AND e.until > ?3 ` +
		`AND e.since <= ?3`
	edgesTo = `SELECT n.ref, n.kind, n.id, e.note, e.owner, e.since, e.until
		FROM edges e CROSS JOIN nodes n ON n.ref = e.source WHERE e.target = ?1 AND e.kind = ?2 AND e.until > ?3 ` +
		`AND e.since <= ?3`
)

// reachedNode is a node that the walk has reached.
type reachedNode struct {
	ref   int64
	key   catalog.Key
	depth int
}

// walker visits each node once, and so crosses each edge once.
type walker struct {
	*session
	catalog.Walk
	queue []reachedNode
	seen  map[int64]bool
	edges []catalog.Edge
}

func (s *store) Walk(ctx context.Context, walk catalog.Walk) ([]catalog.Edge, error) {
	walk.Kinds = slices.Compact(slices.Sorted(slices.Values(walk.Kinds)))
	var w walker
	err := s.inSession(ctx, s.reader, func(q *session) error {
		w = walker{session: q, Walk: walk, seen: map[int64]bool{}}
		return w.run()
	})
	if err != nil {
		return nil, err
	}
	return w.edges, nil
}

func (w *walker) run() error {
	for _, key := range w.Start {
		ref, err := w.ref(key)
		if err != nil {
			return err
		}
		w.enqueue(reachedNode{ref: ref, key: key})
	}
	for i := 0; i < len(w.queue); i++ {
		for _, kind := range w.Kinds {
			if err := w.expand(w.queue[i], kind); err != nil {
				return err
			}
		}
	}
	return nil
}

// enqueue queues a node, unless it has been seen or lies at the walk's greatest depth.
func (w *walker) enqueue(next reachedNode) {
	if !w.seen[next.ref] && (w.Depth == 0 || next.depth < w.Depth) {
		w.seen[next.ref] = true
		w.queue = append(w.queue, next)
	}
}

// expand collects a node's edges of one kind, and queues the nodes that they lead to.
func (w *walker) expand(here reachedNode, kind string) error {
	query := edgesFrom
	if w.Backward {
		query = edgesTo
	}
	moment := int64(forever - 1)
	if !w.AsOf.IsZero() {
		moment = w.AsOf.UnixMicro()
	}
	return w.each(query, []any{here.ref, kind, moment}, func(rows *sql.Rows) error {
		edge := catalog.Edge{Kind: kind}
		next := reachedNode{depth: here.depth + 1}
		var since, until int64
		err := rows.Scan(&next.ref, &next.key.Kind, &next.key.ID, &edge.Note, &edge.Owner, &since, &until)
		if err != nil {
			return err
		}
		edge.From, edge.To = here.key, next.key
		edge.Since, edge.Until = lifetime(since, until)
		if w.Backward {
			edge.From, edge.To = edge.To, edge.From
		}
		w.edges = append(w.edges, edge)
		w.enqueue(next)
		return nil
	})
}

func lifetime(since, until int64) (begin, end time.Time) {
	if until != forever {
		end = time.UnixMicro(until).UTC()
	}
	return time.UnixMicro(since).UTC(), end
}
