package executor

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

var keyringKey = catalog.Key{Kind: "setting", ID: "keyring"}

type storedKeyring struct {
	Wrapped []byte `json:"wrapped"`
}

// keyring unlocks the lake's keys. It makes them only for a lake that has never had any.
func (s *state) keyring(ctx context.Context) (*seal.Keyring, error) {
	s.keyLock.Lock()
	defer s.keyLock.Unlock()
	if s.keys != nil {
		return s.keys, nil
	}
	master, err := seal.MasterKeyPath()
	if err != nil {
		return nil, err
	}
	if err := s.checkOutside(master); err != nil {
		return nil, err
	}
	for {
		stored, revision, err := catalog.Read[storedKeyring](ctx, s.store, keyringKey)
		if err != nil {
			return nil, err
		}
		if revision > 0 {
			s.keys, err = seal.OpenKeyring(master, stored.Wrapped)
			return s.keys, err
		}
		if _, stored.Wrapped, err = seal.NewKeyring(master); err != nil {
			return nil, err
		}
		var change catalog.Change
		change.Expect(keyringKey, 0)
		change.PutJSON(keyringKey, stored)
		// If another process was faster, its keys are the lake's.
		if err := s.store.Commit(ctx, change); err != nil && !errors.Is(err, catalog.ErrConflict) {
			return nil, err
		}
	}
}

func (s *state) checkOutside(master string) error {
	if absolute, _ := filepath.Abs(
		master,
	); strings.HasPrefix(
		absolute,
		filepath.Join(s.dir, stateFolder)+string(filepath.Separator),
	) {
		return fault.Invalidf(
			"the master key %s is inside the lake that it protects; point SLUICE_KEY_FILE elsewhere",
			master,
		)
	}
	return nil
}

func (l lakeView) RotateKey(ctx context.Context, who policy.Principal, file string) (_ string, err error) {
	input := policy.Input{Action: "rotate_key", Principal: who}
	if err := l.guard.Start(ctx, input); err != nil {
		return "", err
	}
	if file == "" {
		file, err = seal.MasterKeyPath()
	}
	var stored storedKeyring
	if err == nil {
		stored.Wrapped, err = l.wrapInNewMasterKey(ctx, file)
	}
	if err != nil {
		return "", l.guard.Fail(ctx, input, err)
	}
	var change catalog.Change
	change.PutJSON(keyringKey, stored)
	input.Object = "keyring"
	return file, l.guard.Finish(ctx, input, change)
}

// wrapInNewMasterKey adds a master key to a file, and encrypts the lake's keys to it.
func (s *state) wrapInNewMasterKey(ctx context.Context, file string) ([]byte, error) {
	keys, err := s.keyring(ctx)
	if err := cmp.Or(err, s.checkOutside(file)); err != nil {
		return nil, err
	}
	// The new key is durable before anything depends on it.
	if err := seal.AddMasterKey(file); err != nil {
		return nil, err
	}
	return keys.Wrap(file)
}

// storageFor returns the store through which a table's files are read and written.
func (s *state) storageFor(ctx context.Context, sealed bool) (storage.Store, error) {
	if !sealed {
		return s.lake, nil
	}
	keys, err := s.keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keys.Seal(s.lake), nil
}

func (s *state) encrypt(ctx context.Context, plain []byte) ([]byte, error) {
	keys, err := s.keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keys.Encrypt(plain)
}

func (s *state) decrypt(ctx context.Context, sealed []byte) ([]byte, error) {
	keys, err := s.keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keys.Decrypt(sealed)
}
