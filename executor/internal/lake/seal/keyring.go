package seal

import (
	"bytes"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
)

const (
	keyringVersion = 1
	secretBytes    = 32
)

var errDamagedKeyring = errors.New("the lake's keyring is damaged; restore the catalog from a backup")

// Keyring holds the keys of one lake.
type Keyring struct {
	files           *age.X25519Identity
	pseudonymSecret []byte
}

// envelope is the stored form of a keyring. Its version is not encrypted, so that it can be checked without a key.
type envelope struct {
	Version int    `json:"version"`
	Sealed  []byte `json:"sealed"` // secrets, encrypted to the master key
}

type secrets struct {
	Files      string `json:"files"`
	Pseudonyms []byte `json:"pseudonyms"`
}

// NewKeyring makes a lake's keys, and returns them also wrapped under the master key.
// The master key is created if its file does not exist.
func NewKeyring(masterPath string) (k *Keyring, wrapped []byte, err error) {
	if err := ensureMasterKey(masterPath); err != nil {
		return nil, nil, err
	}
	k = &Keyring{pseudonymSecret: make([]byte, secretBytes)}
	rand.Read(k.pseudonymSecret)
	if k.files, err = age.GenerateX25519Identity(); err != nil {
		return nil, nil, err
	}
	if wrapped, err = k.Wrap(masterPath); err != nil {
		return nil, nil, err
	}
	return k, wrapped, nil
}

// Wrap encrypts the keyring under an existing master key. Changing master keys touches no data file.
func (k *Keyring) Wrap(masterPath string) ([]byte, error) {
	master, err := readMasterKeys(masterPath)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(secrets{Files: k.files.String(), Pseudonyms: k.pseudonymSecret})
	if err != nil {
		return nil, err
	}
	sealed, err := encrypt(plain, master[0].(*age.X25519Identity).Recipient())
	if err != nil {
		return nil, err
	}
	return json.Marshal(envelope{Version: keyringVersion, Sealed: sealed})
}

// OpenKeyring unlocks a wrapped keyring. It never creates a key.
func OpenKeyring(masterPath string, wrapped []byte) (*Keyring, error) {
	var stored envelope
	err := json.Unmarshal(wrapped, &stored)
	if stored.Version > keyringVersion {
		return nil, fmt.Errorf(
			"the lake's keyring has format version %d, but this Sluice reads up to %d; upgrade Sluice",
			stored.Version,
			keyringVersion,
		)
	}
	if err != nil || stored.Version < 1 {
		return nil, errDamagedKeyring
	}
	master, err := readMasterKeys(masterPath)
	if err != nil {
		return nil, err
	}
	r, err := age.Decrypt(bytes.NewReader(stored.Sealed), master...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, fmt.Errorf(
			"the master key %s is the wrong one: this lake was sealed with another; %s",
			masterPath,
			restoreAdvice,
		)
	}
	if err != nil {
		return nil, errDamagedKeyring
	}
	return readSecrets(r)
}

func readSecrets(r io.Reader) (*Keyring, error) {
	var keys secrets
	content, err := io.ReadAll(r)
	if err != nil || json.Unmarshal(content, &keys) != nil || len(keys.Pseudonyms) != secretBytes {
		return nil, errDamagedKeyring
	}
	files, err := age.ParseX25519Identity(keys.Files)
	if err != nil {
		return nil, errDamagedKeyring
	}
	return &Keyring{files: files, pseudonymSecret: keys.Pseudonyms}, nil
}

// Encrypt seals something small that the catalog keeps.
func (k *Keyring) Encrypt(plain []byte) ([]byte, error) { return encrypt(plain, k.files.Recipient()) }

// Decrypt undoes Encrypt.
func (k *Keyring) Decrypt(sealed []byte) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), k.files)
	if err != nil {
		return nil, fmt.Errorf("a sealed entry of the catalog is damaged (%w); restore the catalog from a backup", err)
	}
	return io.ReadAll(r)
}

func encrypt(plain []byte, to age.Recipient) ([]byte, error) {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, to)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

// Digest returns a keyed hash of a value, under a key for one purpose. That key differs from those of all pseudonym
// domains.
func (k *Keyring) Digest(purpose, value string) string {
	mac := hmac.New(sha256.New, k.DigestKey(purpose))
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil))
}

// DigestKey derives the HMAC key behind Digest.
func (k *Keyring) DigestKey(purpose string) []byte { return k.derive("sluice/digest/" + purpose) }

// PseudonymKey derives the HMAC key of a pseudonym domain.
func (k *Keyring) PseudonymKey(domain string) []byte { return k.derive("sluice/pseudonym/" + domain) }

func (k *Keyring) derive(use string) []byte {
	key, err := hkdf.Key(sha256.New, k.pseudonymSecret, nil, use, secretBytes)
	if err != nil {
		panic(err) // only for lengths that HKDF cannot give
	}
	return key
}

// Format keeps the keys out of anything that prints a keyring.
func (Keyring) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "keyring") }
