// Package spool holds rows that are read more than once, outside memory. They go into a file that has no name and is
// encrypted under a key that only this process knows.
package spool

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"filippo.io/age"
)

// Spool is written once, and then read any number of times.
type Spool struct {
	Rows int64

	file    *os.File
	key     *age.X25519Identity
	sealer  io.WriteCloser
	width   int
	encoded []byte
	sum     [4]uint64
}

// New starts a spool on the file system of a folder.
func New(dir string) (s *Spool, err error) {
	s = &Spool{}
	if s.key, err = age.GenerateX25519Identity(); err != nil {
		return nil, err
	}
	if s.file, err = os.CreateTemp(dir, "spool-"); err != nil {
		return nil, err
	}
	if err = os.Remove(s.file.Name()); err == nil {
		s.sealer, err = age.Encrypt(s.file, s.key.Recipient())
	}
	if err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	return s, nil
}

// AppendCell encodes a cell so that NULL, which is nil, differs from the empty text.
func AppendCell(to, cell []byte) []byte {
	if cell == nil {
		return append(to, 0)
	}
	return append(binary.AppendUvarint(to, uint64(len(cell))+1), cell...)
}

// Add writes a row.
func (s *Spool) Add(cells [][]byte) error {
	s.Rows++
	s.width = len(cells)
	s.encoded = s.encoded[:0]
	for _, cell := range cells {
		s.encoded = AppendCell(s.encoded, cell)
	}
	digest := sha256.Sum256(s.encoded)
	for i := range s.sum {
		s.sum[i] += binary.LittleEndian.Uint64(digest[8*i:])
	}
	_, err := s.sealer.Write(s.encoded)
	return err
}

// Finish ends the writing. It returns a digest of the rows that does not depend on their order.
func (s *Spool) Finish() (string, error) { return fmt.Sprintf("%x", s.sum), s.sealer.Close() }

// Open starts a pass over the rows. Its result gives each row, and then io.EOF. The cells are valid until the next
// call.
func (s *Spool) Open() (next func() ([][]byte, error)) {
	plain, err := age.Decrypt(io.NewSectionReader(s.file, 0, math.MaxInt64), s.key)
	stream := bufio.NewReader(plain)
	left := s.Rows
	cells, buffers := make([][]byte, s.width), make([][]byte, s.width)
	return func() ([][]byte, error) {
		if left == 0 {
			return nil, io.EOF
		}
		for i := 0; i < len(cells) && err == nil; i++ {
			var length uint64
			if length, err = binary.ReadUvarint(stream); length == 0 || err != nil {
				cells[i] = nil
				continue
			}
			buffers[i] = slices.Grow(buffers[i][:0], int(length))
			cells[i] = buffers[i][:length-1]
			_, err = io.ReadFull(stream, cells[i])
		}
		left--
		if err != nil {
			return nil, errors.New("the rows that were put aside cannot be read back; check the disk, and run again")
		}
		return cells, nil
	}
}

// Close frees the file.
func (s *Spool) Close() { _ = s.file.Close() }
