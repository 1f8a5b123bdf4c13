package executor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
)

// digest tells whether what the catalog remembers has changed.
func digest(parts ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		panic(fmt.Sprintf("digest: %v", err))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// updateNode edits a node, again if another process was faster. It writes nothing if the edit changes nothing.
func updateNode[T any](ctx context.Context, store catalog.Store, key catalog.Key, edit func(*T)) (T, error) {
	for {
		body, revision, err := catalog.Read[T](ctx, store, key)
		before := digest(body)
		if edit(&body); err != nil || digest(body) == before {
			return body, err
		}
		var change catalog.Change
		change.Expect(key, revision)
		change.PutJSON(key, body)
		if err := store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return body, err
		}
	}
}
