package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/sluice-data/sluice/catalog"
)

func (s *store) Get(ctx context.Context, keys ...catalog.Key) ([]catalog.Node, error) {
	nodes := make([]catalog.Node, len(keys))
	err := s.inSession(ctx, s.reader, func(q *session) error {
		for i, key := range keys {
			nodes[i] = catalog.Node{Key: key}
			const query = "SELECT " + wholeNode + " FROM nodes n WHERE kind = ? AND id = ?"
			err := q.eachNode(query, []any{key.Kind, key.ID}, func(n catalog.Node) error {
				nodes[i] = n
				return nil
			})
			if err != nil {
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
	low, high := r.Prefix, r.Prefix+"\xff"
	order := "ASC"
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
	selected := wholeNode
	if r.KeysOnly {
		selected = "n.kind, n.id, n.revision, '', NULL"
	}
	var nodes []catalog.Node
	err := s.inSession(ctx, s.reader, func(q *session) error {
		nodes = nil
		from, args, err := q.withWords(r.Words)
		if err != nil {
			return err
		}
		query := "SELECT " + selected + " FROM " + from +
			" kind = ? AND id >= ? AND id < ? ORDER BY id " + order + " LIMIT ?"
		return q.eachNode(query, append(args, r.Kind, low, high, limit), func(n catalog.Node) error {
			nodes = append(nodes, n)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return nodes, nil
}

const wholeNode = "n.kind, n.id, n.revision, n.words, n.body"

func (q *session) eachNode(query string, args []any, visit func(catalog.Node) error) error {
	return q.each(query, args, func(rows *sql.Rows) error {
		var n catalog.Node
		var words string
		if err := rows.Scan(&n.Kind, &n.ID, &n.Revision, &words, (*[]byte)(&n.Body)); err != nil {
			return err
		}
		if words != "" {
			n.Words = strings.Split(words, " ")
		}
		return visit(n)
	})
}

// ref returns the row number by which edges refer to a node, or 0 if the node does not exist.
func (q *session) ref(key catalog.Key) (int64, error) {
	var ref int64
	err := q.row("SELECT ref FROM nodes WHERE kind = ? AND id = ?", []any{key.Kind, key.ID}, &ref)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return ref, err
}
