package stream

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// pieceBytes is half of what a broker takes by default.
	pieceBytes = 512 << 10
	maxPieces  = 512
	// pieceOverhead is room for the encryption, and for a pieceHeader's fields other than Token and Line.
	pieceOverhead = 256
	// abandonAfter is how long the rest of a parcel is waited for.
	abandonAfter = time.Hour
)

// Parcel is content of any size that is sent through a topic in encrypted pieces.
type Parcel struct {
	// Token authenticates the sender, which a topic does not do. It is encrypted with each piece.
	Token string
	// Line names a sequence of parcels. They share a partition, and a later parcel replaces an unfinished earlier one.
	Line    string
	Content []byte
}

// Place is where a message lies in its topic.
type Place struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// pieceHeader is the first line of a piece.
type pieceHeader struct {
	Token  string `json:"token"`
	Line   string `json:"line"`
	Parcel string `json:"parcel"`
	Piece  int    `json:"piece"`
	Of     int    `json:"of"`
}

// Post sends a parcel to the mailbox at an address, and returns the place of its last piece.
func Post(k definition.Kafka, dir, topic string, address []byte, p Parcel) (last Place, err error) {
	producer, err := NewProducer(k, dir, topic, "")
	if err != nil {
		return last, err
	}
	defer producer.Close()
	size := min(pieceBytes, producer.Room-pieceOverhead-len(p.Token)-2*len(p.Line))
	if len(p.Content) > maxPieces*size {
		return last, fault.New(fault.Limit, "a shipment has at most %d MiB, and %d times the max.message.bytes of %s; "+
			"write the table in smaller versions", maxPieces*pieceBytes>>20, maxPieces, topic)
	}
	pieces := slices.Collect(slices.Chunk(p.Content, size))
	id := rand.Text()
	// One at a time, so that a retry cannot change their order.
	for i, piece := range pieces {
		header := pieceHeader{Token: p.Token, Line: p.Line, Parcel: id, Piece: i, Of: len(pieces)}
		head, _ := json.Marshal(header) // strings always encode
		letter, err := seal.Letter(address, slices.Concat(head, []byte("\n"), piece))
		if err != nil {
			return last, err
		}
		message, err := producer.Message([]byte(p.Line), letter)
		if err != nil {
			return last, err
		}
		if err := producer.Send(message); err != nil {
			return last, err
		}
		last = Place{message.Partition, message.Offset}
	}
	return last, nil
}

// Assembly joins pieces into parcels. It keeps the pieces only in memory, so a reader that restarts must start from the
// offsets that Resume gives.
type Assembly struct {
	begun map[[2]string]*partialParcel
}

type partialParcel struct {
	id     string
	first  Place
	latest time.Time
	pieces [][]byte
}

// Add takes a message, and returns the parcel that it completes, if any. Nothing is kept of a sender whom admit
// refuses.
func (a *Assembly) Add(box seal.Mailbox, m Message, admit func(token string) error) (*Parcel, error) {
	plain, err := box.Open(m.Value)
	if err != nil {
		return nil, err
	}
	var l pieceHeader
	head, piece, _ := bytes.Cut(plain, []byte("\n"))
	if json.Unmarshal(head, &l) != nil || l.Of < 1 || l.Of > maxPieces || len(piece) > pieceBytes {
		return nil, errors.New("it is no piece of a shipment")
	}
	if err := admit(l.Token); err != nil {
		return nil, err
	}
	if a.begun == nil {
		a.begun = map[[2]string]*partialParcel{}
	}
	line := [2]string{l.Token, l.Line}
	p := a.begun[line]
	if l.Piece == 0 && (p == nil || p.id != l.Parcel) {
		p = &partialParcel{id: l.Parcel, first: Place{m.Partition, m.Offset}}
		a.begun[line] = p
	}
	if p == nil || p.id != l.Parcel || l.Piece != len(p.pieces) {
		return nil, nil // a repeat, or the rest of an abandoned parcel
	}
	p.pieces = append(p.pieces, piece)
	p.latest = m.Time
	if len(p.pieces) < l.Of {
		return nil, nil
	}
	delete(a.begun, line)
	return &Parcel{Token: l.Token, Line: l.Line, Content: slices.Concat(p.pieces...)}, nil
}

// Abandon drops the unfinished parcels whose senders stopped long ago. Call it only after reading to the topic's end.
func (a *Assembly) Abandon() {
	maps.DeleteFunc(a.begun, func(_ [2]string, p *partialParcel) bool { return time.Since(p.latest) > abandonAfter })
}

// Resume returns the offsets that have been read, moved back to the start of each unfinished parcel.
func (a *Assembly) Resume(read Offsets) Offsets {
	from := maps.Clone(read)
	for _, p := range a.begun {
		from[p.first.Partition] = min(from[p.first.Partition], p.first.Offset)
	}
	return from
}
