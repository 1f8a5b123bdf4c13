package sqlite

import (
	"context"
	"database/sql"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

const allEdges = `SELECT e.kind, a.kind, a.id, b.kind, b.id, e.note, e.owner, e.since, e.until
	FROM edges e CROSS JOIN nodes a ON a.ref = e.source CROSS JOIN nodes b ON b.ref = e.target`

func (s *store) Dump(ctx context.Context, node func(catalog.Node) error, edge func(catalog.Edge) error) error {
	// A reader can be locked out only before its first row, so a retry never visits anything twice.
	return s.inSession(ctx, s.reader, func(q *session) error {
		if err := q.eachNode("SELECT "+wholeNode+" FROM nodes n", nil, node); err != nil {
			return err
		}
		return q.each(allEdges, nil, func(rows *sql.Rows) error {
			var e catalog.Edge
			var since, until int64
			err := rows.Scan(&e.Kind, &e.From.Kind, &e.From.ID, &e.To.Kind, &e.To.ID, &e.Note, &e.Owner, &since, &until)
			if err != nil {
				return err
			}
			e.Since, e.Until = lifetime(since, until)
			return edge(e)
		})
	})
}

func (s *store) Restore(ctx context.Context, nodes []catalog.Node, edges []catalog.Edge) error {
	return s.inSession(ctx, s.writer, func(q *session) error {
		for _, n := range nodes {
			err := q.exec(insertNode, n.Kind, n.ID, n.Revision, strings.Join(n.Words, " "), []byte(n.Body))
			if err != nil {
				return err
			}
		}
		if err := q.raiseFormat(nodes); err != nil {
			return err
		}
		links := linker{session: q, refs: map[catalog.Key]int64{}}
		for _, e := range edges {
			if err := links.restore(e); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l linker) restore(e catalog.Edge) error {
	id, err := l.identify(e)
	if err != nil {
		return err
	}
	until := int64(forever)
	if !e.Until.IsZero() {
		until = e.Until.UnixMicro()
	}
	return l.exec("INSERT INTO edges (owner, kind, source, target, note, since, until) VALUES (?, ?, ?, ?, ?, ?, ?)",
		e.Owner, e.Kind, id.source, id.target, e.Note, e.Since.UnixMicro(), until)
}
