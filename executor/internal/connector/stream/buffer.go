package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// BufferPartition is the partition of what arrives over HTTP.
const BufferPartition = -1

// Buffer keeps the messages that arrive over HTTP for a source, encrypted in the catalog, until the source's steps have
// committed them.
type Buffer struct {
	Store            catalog.Store
	Source           string
	Encrypt, Decrypt func(context.Context, []byte) ([]byte, error)
}

// position is a place in a buffer, given by how many messages and bytes lie before it.
type position struct {
	Offset int64 `json:"offset"`
	Bytes  int64 `json:"bytes"`
}

// arrival holds the messages of one request, one on each line, compressed and encrypted. Its key has the position after
// its last message.
type arrival struct {
	First  int64     `json:"first"`
	Time   time.Time `json:"time"`
	Sealed []byte    `json:"sealed"`
}

// KindBufferHead is the kind of a node that every buffer with messages has, under its source's name.
const KindBufferHead = "buffer_head"

// headKey names the position at which the next message is added.
func (b Buffer) headKey() catalog.Key {
	return catalog.Key{Kind: KindBufferHead, ID: b.Source}
}

// tailKey names the position up to which messages have been trimmed.
func (b Buffer) tailKey() catalog.Key {
	return catalog.Key{Kind: "buffer_tail", ID: b.Source}
}

func (b Buffer) key(end position) catalog.Key {
	return catalog.Key{Kind: "arrival", ID: fmt.Sprintf("%s %019d %d", b.Source, end.Offset, end.Bytes)}
}

// Append returns the change that adds messages, none of which has a line break, and the offset of the first.
func (b Buffer) Append(
	ctx context.Context,
	lines [][]byte,
	limit int64,
) (change catalog.Change, first int64, err error) {
	head, revision, err := catalog.Read[position](ctx, b.Store, b.headKey())
	if err != nil {
		return change, head.Offset, err
	}
	tail, _, err := catalog.Read[position](ctx, b.Store, b.tailKey())
	if err != nil || len(lines) == 0 {
		return change, head.Offset, err
	}
	text := bytes.Join(lines, []byte("\n"))
	end := position{Offset: head.Offset + int64(len(lines)), Bytes: head.Bytes + int64(len(text))}
	if head != tail && end.Bytes-tail.Bytes > limit {
		return change, 0, fault.New(
			fault.Busy,
			"the source's buffer is full; send these messages again once its steps have caught up",
		)
	}
	a := arrival{First: head.Offset, Time: time.Now().UTC()}
	a.Sealed, err = b.Encrypt(ctx, s2.Encode(nil, text))
	change.Expect(b.headKey(), revision)
	change.PutJSON(b.headKey(), end)
	change.PutJSON(b.key(end), a)
	return change, a.First, err
}

// eachEnd visits the end position of each arrival that has messages from an offset on, while visit returns true.
func (b Buffer) eachEnd(ctx context.Context, offset int64, visit func(position) (bool, error)) error {
	for {
		nodes, err := b.Store.List(ctx, catalog.Range{
			Kind:     "arrival",
			Prefix:   b.Source + " ",
			After:    fmt.Sprintf("%s %019d~", b.Source, offset),
			Limit:    256,
			KeysOnly: true,
		})
		if err != nil || len(nodes) == 0 {
			return err
		}
		for _, n := range nodes {
			var end position
			if _, err := fmt.Sscanf(n.ID[len(b.Source):], " %d %d", &end.Offset, &end.Bytes); err != nil {
				return err
			}
			if more, err := visit(end); err != nil || !more {
				return err
			}
			offset = end.Offset
		}
	}
}

// eachArrival is like eachEnd, but reads and decrypts each arrival, and passes its lines to visit.
func (b Buffer) eachArrival(
	ctx context.Context,
	offset int64,
	visit func(catalog.Node, arrival, [][]byte) (bool, error),
) error {
	return b.eachEnd(ctx, offset, func(end position) (bool, error) {
		a, revision, err := catalog.Read[arrival](ctx, b.Store, b.key(end))
		if err != nil || revision == 0 {
			return true, err // it has been trimmed since
		}
		text, err := b.Decrypt(ctx, a.Sealed)
		if err != nil {
			return false, err
		}
		text, err = s2.Decode(nil, text)
		if err != nil {
			return false, err
		}
		return visit(catalog.Node{Key: b.key(end), Revision: revision}, a, bytes.Split(text, []byte("\n")))
	})
}

// Read implements Feed.
func (b Buffer) Read(ctx context.Context, batch *Batch, _ bool) error {
	return b.eachArrival(
		ctx,
		batch.Next[BufferPartition],
		func(_ catalog.Node, a arrival, lines [][]byte) (bool, error) {
			for i := max(batch.Next[BufferPartition]-a.First, 0); i < int64(len(lines)) && !batch.Full(); i++ {
				m := Message{Partition: BufferPartition, Offset: a.First + i, Time: a.Time}
				if len(lines[i]) > 0 {
					m.Value = lines[i]
				}
				batch.add(m)
			}
			return !batch.Full(), nil
		},
	)
}

// Lag implements Feed.
func (b Buffer) Lag(ctx context.Context, from Offsets) (int64, error) {
	head, _, err := catalog.Read[position](ctx, b.Store, b.headKey())
	tail, _, tailErr := catalog.Read[position](ctx, b.Store, b.tailKey())
	return head.Offset - max(from[BufferPartition], tail.Offset), cmp.Or(err, tailErr)
}

// Close implements Feed.
func (Buffer) Close() error { return nil }

// Trim deletes the arrivals that lie wholly before an offset.
func (b Buffer) Trim(ctx context.Context, offset int64) error {
	tail, revision, err := catalog.Read[position](ctx, b.Store, b.tailKey())
	if err != nil || tail.Offset >= offset {
		return err
	}
	var change catalog.Change
	err = b.eachEnd(ctx, tail.Offset, func(end position) (bool, error) {
		if end.Offset <= offset {
			tail = end
			change.Delete = append(change.Delete, b.key(end))
		}
		return end.Offset < offset, nil
	})
	if err != nil || len(change.Delete) == 0 {
		return err
	}
	change.Expect(b.tailKey(), revision)
	change.PutJSON(b.tailKey(), tail)
	if err := b.Store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	return nil // another process has trimmed it
}

// Remove erases the messages for which matches is true. The others keep their offsets.
func (b Buffer) Remove(
	ctx context.Context,
	matches func(message []byte) bool,
	commit func(catalog.Change) error,
) error {
	return b.eachArrival(ctx, 0, func(n catalog.Node, a arrival, lines [][]byte) (_ bool, err error) {
		removed := false
		for i, line := range lines {
			if len(line) > 0 && matches(line) {
				lines[i] = nil
				removed = true
			}
		}
		if !removed {
			return true, nil
		}
		if a.Sealed, err = b.Encrypt(ctx, s2.Encode(nil, bytes.Join(lines, []byte("\n")))); err != nil {
			return false, err
		}
		var change catalog.Change
		change.Expect(n.Key, n.Revision)
		change.PutJSON(n.Key, a)
		if err := commit(change); !errors.Is(err, catalog.ErrConflict) {
			return true, err
		}
		return true, nil // it has been trimmed
	})
}

// Check fails unless every message that waits can be read.
func (b Buffer) Check(ctx context.Context) error {
	head, _, err := catalog.Read[position](ctx, b.Store, b.headKey())
	if err != nil {
		return err
	}
	var next, lostUpTo int64
	err = b.eachArrival(ctx, 0, func(_ catalog.Node, a arrival, lines [][]byte) (bool, error) {
		if a.First > next {
			lostUpTo = a.First
		}
		next = a.First + int64(len(lines))
		return next < head.Offset, nil
	})
	if next < head.Offset {
		lostUpTo = head.Offset
	}
	// The tail is read last, so that messages trimmed in the meantime do not count as lost.
	tail, _, tailErr := catalog.Read[position](ctx, b.Store, b.tailKey())
	if err != nil || tailErr != nil {
		return cmp.Or(err, tailErr)
	}
	if lostUpTo > tail.Offset {
		return fmt.Errorf("its buffer has lost messages before the offset %d", lostUpTo)
	}
	return nil
}
