package lake

import (
	"context"
	"errors"
	"math"

	"github.com/sluice-data/sluice/catalog"
)

// MaxAttempts bounds how often work starts over because other writers keep changing its tables.
const MaxAttempts = 25

// Retry calls attempt until it succeeds, or fails for another reason than a race with a writer.
//
// An attempt returns the tables that it has read. It has lost a race if it fails with catalog.ErrConflict, or with
// any error while one of those tables has changed, since that commit may have deleted the files that it was reading.
func (l *Lake) Retry(ctx context.Context, attempt func() (read []*Table, err error)) error {
	var read []*Table
	lostRace := func(err error) bool {
		return ctx.Err() == nil && (isConflict(err) || l.Changed(ctx, read...))
	}
	return RetryIf(MaxAttempts, lostRace, func() (err error) {
		read, err = attempt()
		return err
	})
}

// Changed reports whether any of the tables has been written or swept since it was read. In doubt, it has not.
func (l *Lake) Changed(ctx context.Context, read ...*Table) bool {
	for _, t := range read {
		nodes, err := l.Catalog.Get(ctx, catalog.DatasetKey(t.Name), fenceKey(t.Name))
		if err != nil {
			continue
		}
		if nodes[0].Revision != t.Revisions.Dataset || nodes[1].Revision != t.Revisions.Fence {
			return true
		}
	}
	return false
}

// RetryOnConflict calls attempt until it ends with anything but catalog.ErrConflict. It is for small updates of the
// catalog. They need no limit, since they are quick and each conflict means that another writer has got through.
func RetryOnConflict(attempt func() error) error {
	return RetryIf(math.MaxInt, isConflict, attempt)
}

// RetryIf calls attempt up to limit times, for as long as it fails with an error that is worth another try.
func RetryIf(limit int, isWorthRetrying func(error) bool, attempt func() error) error {
	for attempts := 1; ; attempts++ {
		err := attempt()
		if err == nil || attempts == limit || !isWorthRetrying(err) {
			return err
		}
	}
}

func isConflict(err error) bool {
	return errors.Is(err, catalog.ErrConflict)
}

// UpdateNode edits one catalog node, and returns its new body. It writes nothing if the edit changes nothing.
func UpdateNode[T any](ctx context.Context, store catalog.Store, key catalog.Key, edit func(*T)) (T, error) {
	var body T
	err := RetryOnConflict(func() error {
		current, revision, err := catalog.Read[T](ctx, store, key)
		if err != nil {
			return err
		}
		body = current
		before := Digest(body)
		edit(&body)
		if Digest(body) == before {
			return nil
		}
		var change catalog.Change
		change.Expect(key, revision)
		change.PutJSON(key, body)
		return store.Commit(ctx, change)
	})
	return body, err
}
