package transfer

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// marker is the key of a node that exists from before an import's first write until after its last.
var marker = catalog.Key{Kind: "unfinished_import", ID: "catalog"}

var (
	// ErrUnfinished means that the store holds only a part of an import.
	ErrUnfinished = errors.New("an import into this catalog is under way or was interrupted; " +
		"wait for it, or run `sluice catalog import FILE` or `sluice restore --backup FILE` again, which starts over")
	errOvertaken = errors.New("another import has taken over this catalog; let that one finish")
	errEnough    = errors.New("enough keys") // stops a dump early
)

// Unfinished returns an error if the store holds only a part of an import.
func Unfinished(ctx context.Context, store catalog.Store) error {
	found, err := store.Get(ctx, marker)
	if err == nil && found[0].Revision > 0 {
		return ErrUnfinished
	}
	return err
}

// claim is an import's exclusive hold on a store. A later import takes it away by rewriting the marker.
type claim struct {
	store catalog.Store
	// name tells imports apart, since the marker's revision starts over once it is deleted.
	name     string
	revision int64
}

type markerBody struct {
	Import string `json:"import"`
}

// begin claims a store that is empty or unfinished, and leaves only the marker in it.
func begin(ctx context.Context, store catalog.Store) (claim, error) {
	_, revision, err := catalog.Read[markerBody](ctx, store, marker)
	if err != nil {
		return claim{}, err
	}
	c := claim{store: store, name: rand.Text(), revision: revision + 1}
	if revision == 0 {
		if err := c.checkEmpty(ctx); err != nil {
			return claim{}, err
		}
	}
	change := catalog.Change{Require: map[catalog.Key]int64{marker: revision}}
	change.PutJSON(marker, markerBody{c.name})
	if err := store.Commit(ctx, change); err != nil || revision == 0 {
		return c, err
	}
	return c, c.clear(ctx)
}

func (c claim) checkEmpty(ctx context.Context) error {
	keys, err := c.someKeys(ctx, 1)
	if len(keys) > 0 {
		return fault.Invalidf("the catalog is not empty: it has the %s %q; use a new one", keys[0].Kind, keys[0].ID)
	}
	return err
}

// someKeys returns the keys of up to limit nodes, other than the marker.
func (c claim) someKeys(ctx context.Context, limit int) (keys []catalog.Key, err error) {
	err = c.store.Dump(ctx, func(n catalog.Node) error {
		if n.Key != marker {
			keys = append(keys, n.Key)
		}
		if len(keys) == limit {
			return errEnough
		}
		return nil
	}, func(catalog.Edge) error { return errEnough })
	if errors.Is(err, errEnough) {
		err = nil
	}
	return keys, err
}

// check fails if another import has taken the claim away.
func (c claim) check(ctx context.Context) error {
	body, _, err := catalog.Read[markerBody](ctx, c.store, marker)
	if err == nil && body.Import != c.name {
		return errOvertaken
	}
	return err
}

func (c claim) delete(ctx context.Context, keys ...catalog.Key) error {
	if err := c.check(ctx); err != nil {
		return err
	}
	return c.store.Commit(ctx, catalog.Change{Require: map[catalog.Key]int64{marker: c.revision}, Delete: keys})
}

// clear deletes every node but the marker.
func (c claim) clear(ctx context.Context) error {
	for {
		keys, err := c.someKeys(ctx, batchItems)
		if err != nil || len(keys) == 0 {
			return err
		}
		if err := c.delete(ctx, keys...); err != nil {
			return err
		}
	}
}

// finish deletes the marker, which makes the store usable.
func (c claim) finish(ctx context.Context) error { return c.delete(ctx, marker) }

// abandon leaves the store empty.
func (c claim) abandon(ctx context.Context) error {
	if err := c.clear(ctx); err != nil {
		return err
	}
	return c.finish(ctx)
}
