// Package seal encrypts the files of protected areas in the age format, under keys that a master key unlocks.
package seal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"filippo.io/age"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

const restoreAdvice = "restore the key from your backup, or set SLUICE_KEY_FILE to where it is"

// MasterKeyPath returns where the master key is kept, whether or not it exists yet.
func MasterKeyPath() (string, error) {
	if path := os.Getenv("SLUICE_KEY_FILE"); path != "" {
		return filepath.Abs(path)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf(
			"there is no folder for the master key (%w); set SLUICE_KEY_FILE to a path outside the project",
			err,
		)
	}
	return filepath.Join(dir, "sluice", "master.key"), nil
}

// readMasterKeys returns the keys of a file, the newest first.
func readMasterKeys(path string) ([]age.Identity, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(
			"the master key %s is missing, and protected data cannot be read without it; %s",
			path,
			restoreAdvice,
		)
	}
	if err != nil {
		return nil, fmt.Errorf(
			"the master key cannot be read (%w); check its permissions, or set SLUICE_KEY_FILE to where it is",
			err,
		)
	}
	// The parser's error is left out because it may quote the key.
	identities, err := age.ParseIdentities(bytes.NewReader(content))
	if err == nil && len(identities) > 0 {
		if _, ok := identities[0].(*age.X25519Identity); ok {
			return identities, nil
		}
	}
	return nil, fmt.Errorf(
		"the master key %s is damaged: it should hold an AGE-SECRET-KEY-1 line; %s",
		path,
		restoreAdvice,
	)
}

// AddMasterKey puts a new key at the top of a file, or makes the file. The older keys stay, for other lakes and for
// backups.
func AddMasterKey(path string) (err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return ensureMasterKey(path)
	}
	if _, err := readMasterKeys(path); err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	// The new file also serves as a lock. Without one, of two concurrent rotations one would lose its key.
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf(
			"%w; if no other rotation is under way, remove that file, or name a writable file for the new key",
			err,
		)
	}
	older, readErr := os.ReadFile(path)
	key, err := age.GenerateX25519Identity()
	if err == nil {
		_, err = fmt.Fprintf(draft, "# Added on %s.\n%s\n%s", time.Now().UTC().Format(time.DateOnly), key, older)
	}
	if err = errors.Join(err, readErr, draft.Sync(), draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return errors.Join(os.Rename(draft.Name(), path), storage.SyncDir(filepath.Dir(path)))
}

func ensureMasterKey(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil // reading it will say what is wrong, if anything
	}
	if err := createMasterKey(path); err != nil {
		return fmt.Errorf(
			"the master key %s cannot be created (%w); set SLUICE_KEY_FILE to a writable path outside the project",
			path,
			err,
		)
	}
	return nil
}

func createMasterKey(path string) error {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := makeDurableDir(dir); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".master-*")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(draft, "# Sluice master key. Back it up: protected data is lost without it.\n%s\n", key)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		// Unlike a rename, a link never replaces a key that another process has just made.
		if err = os.Link(draft.Name(), path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return errors.Join(err, os.Remove(draft.Name()), storage.SyncDir(dir))
}

func makeDurableDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDurableDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return storage.SyncDir(parent)
}
