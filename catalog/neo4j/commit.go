package neo4j

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// beginWrite takes the write lock, and adds $kinds to the catalog's list of edge kinds. That list is needed because
// each kind has its own index, and an owner's edges must be looked up in all of them.
const beginWrite = writeLock +
	`SET c.edge_kinds = coalesce(c.edge_kinds, []) + [k IN $kinds WHERE NOT k IN coalesce(c.edge_kinds, [])]
WITH c.edge_kinds AS kinds
`

// changeNodes checks a change's requirements and, if they hold, applies its deletes and puts. It returns the catalog's
// edge kinds, and the first requirement that has failed.
const changeNodes = beginWrite + `CALL (kinds) {
	UNWIND $require AS r
	OPTIONAL MATCH (n:_Node {_key: r.key}) USING INDEX SEEK n:_Node(_key)
	WITH r, coalesce(n._revision, 0) AS revision WHERE revision <> r.revision
	RETURN collect([r.name, revision, r.revision])[0] AS stale
}
CALL (stale) {
	UNWIND CASE WHEN stale IS NULL THEN $delete ELSE [] END AS key
	MATCH (n:_Node {_key: key}) USING INDEX SEEK n:_Node(_key)
	DETACH DELETE n
}
CALL (stale) {
	UNWIND CASE WHEN stale IS NULL THEN $put ELSE [] END AS p
	MERGE (n:_Node {_key: p.key})
	WITH n, p, coalesce(n._revision, 0) + p.writes AS revision
	SET n = p.properties, n._revision = revision, n:$(p.label)
}
RETURN kinds, stale`

func (s *store) Commit(ctx context.Context, c catalog.Change) error {
	var edges []catalog.Edge
	for _, set := range c.Link {
		for _, edge := range set.Edges {
			edge.Owner = set.Owner
			edges = append(edges, edge)
		}
	}
	kinds, err := checkEdges(edges)
	if err != nil {
		return err
	}
	p, err := nodeChanges(c)
	if err != nil {
		return err
	}
	p["kinds"] = kinds
	return s.write(ctx, kinds, func(run runner) error {
		row, err := run.one(changeNodes, p)
		if err != nil {
			return err
		}
		if stale := as[[]any](row[1]); stale != nil {
			return fmt.Errorf("%w: %s is at revision %d, not %d", catalog.ErrConflict, stale[0], stale[1], stale[2])
		}
		if err := run.raiseFormat(c.Put); err != nil {
			return err
		}
		// The clock is read under the lock, so that timestamps follow the order of commits.
		at := c.At
		if at.IsZero() {
			at = time.Now()
		}
		return run.link(c.Link, as[[]any](row[0]), at)
	})
}

// nodeChanges returns the parameters of the statement changeNodes.
func nodeChanges(c catalog.Change) (params, error) {
	var require, put []params
	for key, revision := range c.Require {
		name := fmt.Sprintf("%s %q", key.Kind, key.ID)
		require = append(require, params{"key": encodeKey(key), "revision": revision, "name": name})
	}
	// If a node is put several times, the last body wins, and each put raises the revision.
	writes := make(map[catalog.Key]int, len(c.Put))
	last := make(map[catalog.Key]int, len(c.Put))
	for i, node := range c.Put {
		writes[node.Key]++
		last[node.Key] = i
	}
	for i, node := range c.Put {
		if last[node.Key] != i {
			continue
		}
		encoded, err := encodeNode(node)
		if err != nil {
			return nil, err
		}
		encoded["writes"] = writes[node.Key]
		put = append(put, encoded)
	}
	return params{"require": require, "delete": encodeKeys(c.Delete), "put": put}, nil
}
