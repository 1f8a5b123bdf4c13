package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// BufferPartition is the partition of what arrives over HTTP.
const BufferPartition = -1

// Buffer keeps a source's arrivals in the catalog, encrypted, until its steps have committed them.
type Buffer struct {
	Store            catalog.Store
	Source           string
	Encrypt, Decrypt func(context.Context, []byte) ([]byte, error)
}

// mark is a place in a buffer: how many messages and bytes lie before it.
type mark struct {
	Offset int64 `json:"offset"`
	Bytes  int64 `json:"bytes"`
}

// arrival is the messages of one request, a line each. Its id has the offset after its last one.
type arrival struct {
	First  int64     `json:"first"`
	End    mark      `json:"end"`
	Time   time.Time `json:"time"`
	Sealed []byte    `json:"sealed"`
}

func (b Buffer) end(which string) catalog.Key {
	return catalog.Key{Kind: "buffer_" + which, ID: b.Source}
}

func (b Buffer) after(offset int64) catalog.Range {
	return catalog.Range{Kind: "arrival", Prefix: b.Source + " ", After: fmt.Sprintf("%s %019d", b.Source, offset), Limit: 64}
}

// Append returns the change that adds messages, none of which has a line break, and the offset of the first.
func (b Buffer) Append(ctx context.Context, lines [][]byte, limit int64) (change catalog.Change, first int64, err error) {
	head, revision, err := catalog.Read[mark](ctx, b.Store, b.end("head"))
	tail, _, unread := catalog.Read[mark](ctx, b.Store, b.end("tail"))
	text := bytes.Join(lines, []byte("\n"))
	a := arrival{First: head.Offset, End: mark{head.Offset + int64(len(lines)), head.Bytes + int64(len(text))}, Time: time.Now().UTC()}
	if err = cmp.Or(err, unread); err != nil || len(lines) == 0 {
		return change, a.First, err
	}
	if head != tail && a.End.Bytes-tail.Bytes > limit {
		return change, 0, fault.New(fault.Busy, "the source's buffer is full; send these messages again once its steps have caught up")
	}
	a.Sealed, err = b.Encrypt(ctx, text)
	change.Expect(b.end("head"), revision)
	change.PutJSON(b.end("head"), a.End)
	change.PutJSON(catalog.Key{Kind: "arrival", ID: b.after(a.End.Offset).After}, a)
	return change, a.First, err
}

// each visits the arrivals with messages from an offset on, while visit returns true.
func (b Buffer) each(ctx context.Context, offset int64, visit func(catalog.Node, arrival) (bool, error)) error {
	for {
		nodes, err := b.Store.List(ctx, b.after(offset))
		if err != nil || len(nodes) == 0 {
			return err
		}
		for _, n := range nodes {
			a, err := catalog.Decode[arrival](n)
			if err != nil {
				return err
			}
			if more, err := visit(n, a); err != nil || !more {
				return err
			}
			offset = a.End.Offset
		}
	}
}

func (b Buffer) lines(ctx context.Context, a arrival) ([][]byte, error) {
	text, err := b.Decrypt(ctx, a.Sealed)
	return bytes.Split(text, []byte("\n")), err
}

// Read implements Feed.
func (b Buffer) Read(ctx context.Context, batch *Batch, _ bool) error {
	return b.each(ctx, batch.Next[BufferPartition], func(_ catalog.Node, a arrival) (bool, error) {
		lines, err := b.lines(ctx, a)
		for i := max(batch.Next[BufferPartition]-a.First, 0); err == nil && i < int64(len(lines)) && !batch.Full(); i++ {
			m := Message{Partition: BufferPartition, Offset: a.First + i, Time: a.Time}
			if len(lines[i]) > 0 {
				m.Value = lines[i]
			}
			batch.add(m)
		}
		return !batch.Full(), err
	})
}

// Lag implements Feed.
func (b Buffer) Lag(ctx context.Context, from Offsets) (int64, error) {
	head, _, err := catalog.Read[mark](ctx, b.Store, b.end("head"))
	tail, _, unread := catalog.Read[mark](ctx, b.Store, b.end("tail"))
	return head.Offset - max(from[BufferPartition], tail.Offset), cmp.Or(err, unread)
}

// Close implements Feed.
func (Buffer) Close() error { return nil }

// Trim deletes the arrivals that lie wholly before an offset.
func (b Buffer) Trim(ctx context.Context, offset int64) error {
	tail, revision, err := catalog.Read[mark](ctx, b.Store, b.end("tail"))
	if err != nil || tail.Offset >= offset {
		return err
	}
	var change catalog.Change
	err = b.each(ctx, tail.Offset, func(n catalog.Node, a arrival) (bool, error) {
		if a.End.Offset <= offset {
			tail, change.Delete = a.End, append(change.Delete, n.Key)
		}
		return a.End.Offset < offset, nil
	})
	if err != nil || len(change.Delete) == 0 {
		return err
	}
	change.Expect(b.end("tail"), revision)
	change.PutJSON(b.end("tail"), tail)
	if err := b.Store.Commit(ctx, change); !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	return nil // another process has trimmed it
}

// Remove takes out the messages that doomed picks. The others keep their offsets.
func (b Buffer) Remove(ctx context.Context, doomed func(message []byte) bool, commit func(catalog.Change) error) error {
	return b.each(ctx, 0, func(n catalog.Node, a arrival) (bool, error) {
		lines, err := b.lines(ctx, a)
		removed := false
		for i, line := range lines {
			if len(line) > 0 && doomed(line) {
				lines[i], removed = nil, true
			}
		}
		if err != nil || !removed {
			return true, err
		}
		if a.Sealed, err = b.Encrypt(ctx, bytes.Join(lines, []byte("\n"))); err != nil {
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
