package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// PutJSON adds a node to the change. It panics on a body that JSON cannot hold, which is a bug in the caller.
func (c *Change) PutJSON(key Key, body any) {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(fmt.Sprintf("encode %s %q: %v", key.Kind, key.ID, err))
	}
	c.Put = append(c.Put, Node{Key: key, Body: encoded})
}

// Expect makes the change conditional on a node's revision.
func (c *Change) Expect(key Key, revision int64) {
	if c.Require == nil {
		c.Require = map[Key]int64{}
	}
	c.Require[key] = revision
}

// Decode returns a node's body, or the zero value if the node does not exist.
func Decode[T any](n Node) (T, error) {
	var body T
	if n.Revision == 0 {
		return body, nil
	}
	if err := json.Unmarshal(n.Body, &body); err != nil {
		return body, fmt.Errorf("the catalog's %s %q is damaged: %w; restore the catalog from a backup",
			n.Kind, n.ID, err)
	}
	return body, nil
}

// Read returns one node's body and revision, which is 0 if the node does not exist.
func Read[T any](ctx context.Context, s Store, key Key) (body T, revision int64, err error) {
	nodes, err := s.Get(ctx, key)
	if err != nil {
		return body, 0, err
	}
	body, err = Decode[T](nodes[0])
	return body, nodes[0].Revision, err
}

// Holds returns ErrConflict unless the change's requirements still hold. A writer that has added requirements of its
// own to a change uses it after a conflict, to learn whether only the added ones have failed.
func (c *Change) Holds(ctx context.Context, s Store) error {
	nodes, err := s.Get(ctx, slices.Collect(maps.Keys(c.Require))...)
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if n.Revision != c.Require[n.Key] {
			return fmt.Errorf("%s %s: %w", n.Kind, n.ID, ErrConflict)
		}
	}
	return nil
}

// ReadAll returns the bodies of the nodes in a range.
func ReadAll[T any](ctx context.Context, s Store, r Range) ([]T, error) {
	nodes, err := s.List(ctx, r)
	if err != nil {
		return []T{}, err
	}
	return decodeAll[T](nodes)
}

// ReadEach returns one body for each key, in order. That of a missing node is the zero value.
func ReadEach[T any](ctx context.Context, s Store, keys []Key) ([]T, error) {
	nodes, err := s.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	return decodeAll[T](nodes)
}

func decodeAll[T any](nodes []Node) (bodies []T, err error) {
	bodies = make([]T, len(nodes))
	for i, n := range nodes {
		if bodies[i], err = Decode[T](n); err != nil {
			return bodies, err
		}
	}
	return bodies, nil
}
