package lake

import (
	"context"
	"sync"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/fault"
)

// KeyringKey names the catalog node that has the lake's keys, encrypted under the master key.
var KeyringKey = catalog.Key{Kind: "setting", ID: "keyring"}

type storedKeyring struct {
	Wrapped []byte `json:"wrapped"`
}

// Keys gives access to the lake's keys. It unlocks them on first use, so a lake without protected data needs none.
type Keys struct {
	lake    *Lake
	lock    sync.Mutex
	keyring *seal.Keyring
}

// Exist reports whether the lake has keys yet.
func (k *Keys) Exist(ctx context.Context) (bool, error) {
	_, revision, err := catalog.Read[storedKeyring](ctx, k.lake.Catalog, KeyringKey)
	return revision > 0, err
}

// Keyring unlocks the lake's keys. It creates them only for a lake that has never had any.
func (k *Keys) Keyring(ctx context.Context) (*seal.Keyring, error) {
	k.lock.Lock()
	defer k.lock.Unlock()
	if k.keyring != nil {
		return k.keyring, nil
	}
	master, err := seal.MasterKeyPath()
	if err != nil {
		return nil, err
	}
	if err := k.checkOutsideLake(master); err != nil {
		return nil, err
	}
	var wrapped []byte
	err = RetryOnConflict(func() (err error) {
		wrapped, err = k.readOrCreate(ctx, master)
		return err
	})
	if err != nil {
		return nil, err
	}
	k.keyring, err = seal.OpenKeyring(master, wrapped)
	return k.keyring, err
}

// readOrCreate returns the encrypted keyring. It fails with a conflict if another process has just created one.
func (k *Keys) readOrCreate(ctx context.Context, master string) ([]byte, error) {
	stored, revision, err := catalog.Read[storedKeyring](ctx, k.lake.Catalog, KeyringKey)
	if err != nil || revision > 0 {
		return stored.Wrapped, err
	}
	if _, stored.Wrapped, err = seal.NewKeyring(master); err != nil {
		return nil, err
	}
	var change catalog.Change
	change.Expect(KeyringKey, 0)
	change.PutJSON(KeyringKey, stored)
	return stored.Wrapped, k.lake.Catalog.Commit(ctx, change)
}

func (k *Keys) checkOutsideLake(master string) error {
	if k.lake.InStateDir(master) {
		return fault.Invalidf(
			"the master key %s is inside the lake that it protects; point SLUICE_KEY_FILE elsewhere", master)
	}
	return nil
}

// Rewrap adds a new master key to a file, and returns the change that puts the lake's keys under it.
func (k *Keys) Rewrap(ctx context.Context, file string) (catalog.Change, error) {
	var change catalog.Change
	keyring, err := k.Keyring(ctx)
	if err != nil {
		return change, err
	}
	if err := k.checkOutsideLake(file); err != nil {
		return change, err
	}
	// The new master key must be durable before anything depends on it.
	if err := seal.AddMasterKey(file); err != nil {
		return change, err
	}
	wrapped, err := keyring.Wrap(file)
	if err != nil {
		return change, err
	}
	change.PutJSON(KeyringKey, storedKeyring{Wrapped: wrapped})
	return change, nil
}

// Encrypt seals a value that is to be stored in the catalog.
func (k *Keys) Encrypt(ctx context.Context, plain []byte) ([]byte, error) {
	keyring, err := k.Keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keyring.Encrypt(plain)
}

// Decrypt reverses Encrypt.
func (k *Keys) Decrypt(ctx context.Context, sealed []byte) ([]byte, error) {
	keyring, err := k.Keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keyring.Decrypt(sealed)
}

// Digest returns a keyed digest, which hides even a value that is easy to guess.
func (k *Keys) Digest(ctx context.Context, text string) (string, error) {
	keyring, err := k.Keyring(ctx)
	if err != nil {
		return "", err
	}
	return keyring.Digest("row", text), nil
}

// ErasureKey returns the key under which values become tombstones.
func (k *Keys) ErasureKey(ctx context.Context) ([]byte, error) {
	keyring, err := k.Keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keyring.DigestKey("erasure"), nil
}

// AddErasureKey lets a session compare values with tombstones.
func (k *Keys) AddErasureKey(ctx context.Context, o *engine.Options) error {
	key, err := k.ErasureKey(ctx)
	if err != nil {
		return err
	}
	if o.PseudonymKeys == nil {
		o.PseudonymKeys = map[string][]byte{}
	}
	o.PseudonymKeys[erasure.KeyDomain] = key
	return nil
}

// AddPseudonymKeys lets a session make the pseudonyms of some domains.
func (k *Keys) AddPseudonymKeys(ctx context.Context, o *engine.Options, domains []string) error {
	for _, domain := range domains {
		keyring, err := k.Keyring(ctx)
		if err != nil {
			return err
		}
		if o.PseudonymKeys == nil {
			o.PseudonymKeys = map[string][]byte{}
		}
		o.PseudonymKeys[domain] = keyring.PseudonymKey(domain)
	}
	return nil
}
