package seal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v lacks %q", err, part)
		}
	}
}

func newKeyring(t *testing.T) (k *Keyring, wrapped []byte, masterPath string) {
	t.Helper()
	masterPath = filepath.Join(t.TempDir(), "config", "master.key")
	k, wrapped, err := NewKeyring(masterPath)
	must(t, err)
	return k, wrapped, masterPath
}

func TestMasterKeyPath(t *testing.T) {
	t.Setenv("SLUICE_KEY_FILE", "/keys/k")
	if path, err := MasterKeyPath(); err != nil || path != "/keys/k" {
		t.Errorf("got %s, %v", path, err)
	}
	t.Setenv("SLUICE_KEY_FILE", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("HOME", "/home/ann")
	if path, err := MasterKeyPath(); err != nil || !strings.HasPrefix(path, "/home/ann/") ||
		!strings.HasSuffix(path, "/sluice/master.key") {
		t.Errorf("got %s, %v", path, err)
	}
	t.Setenv("HOME", "")
	_, err := MasterKeyPath()
	wantError(t, err, "SLUICE_KEY_FILE")
}

func TestLakesCreatedAtOnceShareOnePrivateMasterKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b", "master.key")
	wrapped, errs := make([][]byte, 8), make([]error, 8)
	var group sync.WaitGroup
	for i := range wrapped {
		group.Go(func() { _, wrapped[i], errs[i] = NewKeyring(path) })
	}
	group.Wait()
	for i := range wrapped {
		must(t, errs[i])
		_, err := OpenKeyring(path, wrapped[i])
		must(t, err)
	}
	info, err := os.Stat(path)
	must(t, err)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("files %v, mode %v", entries, info.Mode())
	}
}

func TestABadMasterKeyIsExplainedAndNeverReplaced(t *testing.T) {
	_, wrapped, path := newKeyring(t)
	_, _, otherPath := newKeyring(t)
	_, err := OpenKeyring(otherPath, wrapped)
	wantError(t, err, otherPath, "wrong", "SLUICE_KEY_FILE")

	for _, damaged := range []string{"", "AGE-SECRET-KEY-1HALF"} {
		must(t, os.WriteFile(path, []byte(damaged), 0o600))
		_, err = OpenKeyring(path, wrapped)
		wantError(t, err, path, "damaged", "backup")
		_, _, err = NewKeyring(path)
		wantError(t, err, path, "damaged")
		if content, _ := os.ReadFile(path); string(content) != damaged {
			t.Error("a damaged key was replaced")
		}
	}

	must(t, os.Remove(path))
	_, err = OpenKeyring(path, wrapped)
	wantError(t, err, path, "missing", "backup")
	if _, err := os.Stat(path); err == nil {
		t.Error("a missing key was replaced")
	}
}

func TestABadKeyringIsRefused(t *testing.T) {
	_, wrapped, path := newKeyring(t)
	for stored, want := range map[string]string{
		`{"version":2,"sealed":{}}`: "upgrade", `{"version":1}`: "damaged", string(wrapped[:50]): "damaged",
	} {
		_, err := OpenKeyring(path, []byte(stored))
		wantError(t, err, want)
	}
}

func TestRewrappingKeepsFilesAndPseudonyms(t *testing.T) {
	keyring, _, _ := newKeyring(t)
	other, _, newMaster := newKeyring(t)
	plain, err := storage.Local(t.TempDir())
	must(t, err)
	location, content := plain.Root()+"/a", bytes.Repeat([]byte("secret"), 50_000)
	must(t, storage.WriteFile(t.Context(), keyring.Seal(plain), location, content))

	rewrapped, err := keyring.Wrap(newMaster)
	must(t, err)
	reopened, err := OpenKeyring(newMaster, rewrapped)
	must(t, err)
	if got, err := storage.ReadFile(t.Context(), reopened.Seal(plain), location); err != nil ||
		!bytes.Equal(got, content) {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
	key := keyring.PseudonymKey("a")
	if !bytes.Equal(key, reopened.PseudonymKey("a")) || bytes.Equal(key, keyring.PseudonymKey("b")) ||
		bytes.Equal(key, other.PseudonymKey("a")) {
		t.Error("a pseudonym key must depend on the lake and the domain, and on nothing else")
	}
	if printed := fmt.Sprintf("%v %+v", keyring, *keyring); printed != "keyring keyring" {
		t.Error("printing a keyring shows its keys")
	}
}

func TestASealedFileOpensOnlyIntactAndWithItsKeyring(t *testing.T) {
	keyring, _, _ := newKeyring(t)
	other, _, _ := newKeyring(t)
	plain, err := storage.Local(t.TempDir())
	must(t, err)
	ctx, location := t.Context(), plain.Root()+"/a"
	must(t, storage.WriteFile(ctx, keyring.Seal(plain), location, bytes.Repeat([]byte("secret"), 50_000)))
	sealed, err := os.ReadFile(location)
	must(t, err)
	if bytes.Contains(sealed, []byte("secret")) {
		t.Error("the file is in clear")
	}
	_, err = other.Seal(plain).Open(ctx, location)
	wantError(t, err, location, "cannot be unsealed")

	flipped := bytes.Clone(sealed)
	flipped[1000] ^= 1
	for _, damaged := range [][]byte{flipped, sealed[:len(sealed)-1], []byte("secret\n")} {
		must(t, os.WriteFile(location, damaged, 0o600))
		if _, err := storage.ReadFile(ctx, keyring.Seal(plain), location); err == nil ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("reading a damaged file: %v", err)
		}
	}
}
