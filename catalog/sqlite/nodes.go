package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/sluice-data/sluice/catalog"
)

func (s *store) Get(ctx context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	nodes := make([]catalog.Node, len(keys))
	err := s.inSession(ctx, s.reader, func(q *session) error {
		for i, key := range keys {
			nodes[i] = catalog.Node{Key: key}
			err := q.row("SELECT revision, body FROM nodes WHERE kind = ? AND id = ?", []any{key.Kind, key.ID},
				&nodes[i].Revision, (*[]byte)(&nodes[i].Body))
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

func (s *store) List(ctx context.Context, r catalog.Range) ([]catalog.Node, error) {
	// One pair of bounds makes one index range. No UTF-8 text contains the byte 0xFF.
	low, high, order := r.Prefix, r.Prefix+"\xff", "ASC"
	if r.Descending {
		order = "DESC"
	}
	if r.After != "" && r.Descending {
		high = min(high, r.After)
	} else if r.After != "" {
		low = max(low, r.After+"\x00")
	}
	limit := r.Limit
	if limit == 0 {
		limit = -1
	}
	var nodes []catalog.Node
	err := s.inSession(ctx, s.reader, func(q *session) error {
		nodes = nil
		query := "SELECT id, revision, body FROM nodes WHERE kind = ? AND id >= ? AND id < ? ORDER BY id " + order + " LIMIT ?"
		return q.each(query, []any{r.Kind, low, high, limit}, func(rows *sql.Rows) error {
			node := catalog.Node{Key: catalog.Key{Kind: r.Kind}}
			err := rows.Scan(&node.ID, &node.Revision, (*[]byte)(&node.Body))
			nodes = append(nodes, node)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

// ref returns the number by which edges know a node, or 0 if it does not exist.
func (q *session) ref(key catalog.Key) (int64, error) {
	var ref int64
	err := q.row("SELECT ref FROM nodes WHERE kind = ? AND id = ?", []any{key.Kind, key.ID}, &ref)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return ref, err
}
