package engine

import (
	"crypto/aes"
	"crypto/rand"
	"encoding/binary"
	mathrand "math/rand/v2"
)

const shuffleFunction = "sluice_shuffle"

// Shuffled returns a sort key that is random, but keeps the rows with one value of an expression together.
func Shuffled(expr string) string { return shuffleFunction + "(hash(" + expr + "))" }

// newShuffler encrypts each hash under a key that nobody keeps, so that the order tells nothing of the values.
// The lower half of the result orders one value's rows.
func newShuffler() hashFunction {
	key := make([]byte, aes.BlockSize)
	_, _ = rand.Read(key)           // it never fails
	cipher, _ := aes.NewCipher(key) // only a key's length can be wrong
	return func(hashes, places []uint64) {
		block, encrypted := make([]byte, aes.BlockSize), make([]byte, aes.BlockSize)
		for i, hash := range hashes {
			binary.LittleEndian.PutUint64(block, hash)
			cipher.Encrypt(encrypted, block)
			places[i] = binary.LittleEndian.Uint64(encrypted)<<32 | uint64(mathrand.Uint32())
		}
	}
}
