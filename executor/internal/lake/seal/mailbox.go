package seal

import (
	"crypto/ecdh"
	"crypto/hpke"
	"errors"
)

// mailboxUse is the context string of the mailbox's key and messages, which binds them to this one use.
const mailboxUse = "sluice/mailbox/1"

// Mailbox decrypts messages that anyone who has its public key can encrypt with Letter. It uses HPKE (RFC 9180), under
// a key that is separate from that of the files.
type Mailbox struct{ key hpke.PrivateKey }

// Mailbox derives the lake's mailbox, which stays the same when the master key changes.
func (k *Keyring) Mailbox() (Mailbox, error) {
	key, err := hpke.DHKEM(ecdh.X25519()).DeriveKeyPair(k.derive(mailboxUse))
	return Mailbox{key}, err
}

// Address is the public key.
func (m Mailbox) Address() []byte { return m.key.PublicKey().Bytes() }

// Open decrypts what Letter has encrypted.
func (m Mailbox) Open(letter []byte) ([]byte, error) {
	plain, err := hpke.Open(m.key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(mailboxUse), letter)
	if err != nil {
		return nil, errors.New("it is damaged, or was not encrypted to this lake's key")
	}
	return plain, nil
}

// Letter encrypts a message for the mailbox whose Address is given.
func Letter(address, plain []byte) ([]byte, error) {
	key, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(address)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(mailboxUse), plain)
}
