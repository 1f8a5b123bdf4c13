package seal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"

	"github.com/sluice-data/sluice/executor/internal/lake/storage"
)

// Seal returns a store that encrypts every file on its way into s, and decrypts it on its way out.
func (k *Keyring) Seal(s storage.Store) storage.Store { return sealedStore{s, k} }

type sealedStore struct {
	storage.Store
	keyring *Keyring
}

func (s sealedStore) Create(ctx context.Context, location string) (io.WriteCloser, error) {
	file, err := s.Store.Create(ctx, location)
	if err != nil {
		return nil, err
	}
	encrypter, err := age.Encrypt(file, s.keyring.files.Recipient())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return sealedWriter{encrypter, file}, nil
}

func (s sealedStore) Claim(ctx context.Context, location string, content []byte) error {
	var sealed bytes.Buffer
	encrypter, err := age.Encrypt(&sealed, s.keyring.files.Recipient())
	if err != nil {
		return err
	}
	_, err = encrypter.Write(content)
	if err = errors.Join(err, encrypter.Close()); err != nil {
		return err
	}
	return s.Store.Claim(ctx, location, sealed.Bytes())
}

type sealedWriter struct {
	io.WriteCloser
	file io.Closer
}

func (w sealedWriter) Close() error { return errors.Join(w.WriteCloser.Close(), w.file.Close()) }

func (s sealedStore) Open(ctx context.Context, location string) (storage.File, error) {
	file, err := s.Store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	// age's own error is left out: it quotes the start of a file that is not sealed.
	content, size, err := age.DecryptReaderAt(file, file.Size(), s.keyring.files)
	if err != nil {
		err = fmt.Errorf(
			"%s cannot be unsealed: it is damaged, or was not sealed with this lake's keys",
			s.Locate(location),
		)
		return nil, errors.Join(err, file.Close())
	}
	return sealedFile{io.NewSectionReader(content, 0, size), file}, nil
}

type sealedFile struct {
	*io.SectionReader
	io.Closer
}

// IsSealed reports whether a file begins with age's header. A file that has only a part of the header, as a killed
// writer may leave it, counts as sealed.
func IsSealed(ctx context.Context, s storage.Store, location string) (bool, error) {
	const beginning = "age-encryption.org/v1\n"
	file, err := s.Open(ctx, location)
	if err != nil {
		return false, err
	}
	start := make([]byte, min(file.Size(), int64(len(beginning))))
	_, err = io.ReadFull(file, start)
	return string(start) == beginning[:len(start)], errors.Join(err, file.Close())
}

// Sealing returns a writer that encrypts into w, and must be closed.
func (k *Keyring) Sealing(w io.Writer) (io.WriteCloser, error) {
	return age.Encrypt(w, k.files.Recipient())
}

// Unsealing returns a reader that decrypts what was written through Sealing.
func (k *Keyring) Unsealing(r io.Reader) (io.Reader, error) { return age.Decrypt(r, k.files) }
