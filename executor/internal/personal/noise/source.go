package noise

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
)

// Secure returns a generator all of whose bits come from crypto/rand. It is not safe for concurrent use.
func Secure() *rand.Rand {
	return rand.New(&secureSource{}) //nolint:gosec // math/rand only maps the source's bits to a range
}

// secureSource reads ahead, since a sample takes about twenty numbers.
type secureSource struct {
	buffer [4096]byte
	unread []byte
}

func (s *secureSource) Uint64() uint64 {
	if len(s.unread) == 0 {
		s.unread = s.buffer[:]
		_, _ = cryptorand.Read(s.unread) // it ends the program rather than fail
	}
	number := binary.LittleEndian.Uint64(s.unread)
	s.unread = s.unread[8:]
	return number
}
