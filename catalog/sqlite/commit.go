package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice-data/sluice/catalog"
)

func (s *store) Commit(ctx context.Context, c catalog.Change) error {
	return s.inSession(ctx, s.writer, func(q *session) error {
		// The clock is read under the lock, so that timestamps follow the order of commits.
		at := c.At
		if at.IsZero() {
			at = time.Now()
		}
		for key, revision := range c.Require {
			if err := q.require(key, revision); err != nil {
				return err
			}
		}
		for _, key := range c.Delete {
			if err := q.delete(key); err != nil {
				return err
			}
		}
		for _, node := range c.Put {
			if err := q.put(node); err != nil {
				return err
			}
		}
		if err := q.raiseFormat(c.Put); err != nil {
			return err
		}
		links := linker{session: q, at: at.UnixMicro(), refs: map[catalog.Key]int64{}}
		for _, set := range c.Link {
			if err := links.link(set); err != nil {
				return err
			}
		}
		return nil
	})
}

func (q *session) require(key catalog.Key, want int64) error {
	var revision int64
	err := q.row("SELECT revision FROM nodes WHERE kind = ? AND id = ?", []any{key.Kind, key.ID}, &revision)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if revision != want {
		return fmt.Errorf("%w: %s %q is at revision %d, not %d", catalog.ErrConflict, key.Kind, key.ID, revision, want)
	}
	return nil
}

func (q *session) delete(key catalog.Key) error {
	ref, err := q.ref(key)
	if err != nil || ref == 0 {
		return err
	}
	if err := q.exec("DELETE FROM edges WHERE source = ?1 OR target = ?1", ref); err != nil {
		return err
	}
	return q.exec("DELETE FROM nodes WHERE ref = ?", ref)
}

func (q *session) put(node catalog.Node) error {
	if !utf8.ValidString(node.ID) {
		return fmt.Errorf("the id %q of a %s is not UTF-8", node.ID, node.Kind)
	}
	const upsertNode = insertNode +
		" ON CONFLICT (kind, id) DO UPDATE SET revision = revision + 1, words = excluded.words, body = excluded.body"
	return q.exec(upsertNode, node.Kind, node.ID, 1, strings.Join(node.Words, " "), []byte(node.Body))
}

const insertNode = "INSERT INTO nodes (kind, id, revision, words, body) VALUES (?, ?, ?, ?, coalesce(?, x''))"
