// Package stream takes messages from Kafka and from the HTTP buffer, and makes rows of them.
package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/nesting"
)

// Offsets holds, by partition, the offset of the next message to read.
type Offsets map[int32]int64

// Message is one message of a partition.
type Message struct {
	Partition int32
	Offset    int64
	Time      time.Time
	// Value is nil for a message that was erased, or that Kafka calls a tombstone.
	Value []byte
	// Metadata is a JSON object, or nil.
	Metadata []byte
}

// Feed is an ordered supply of messages that can be read again. It is not safe for concurrent use.
type Feed interface {
	// Read adds the messages from the batch's offsets on, until the batch is full. With all, it waits for every message
	// that exists now; otherwise it takes only those that are ready.
	Read(ctx context.Context, b *Batch, all bool) error
	// Lag returns about how many messages follow the offsets.
	Lag(ctx context.Context, from Offsets) (int64, error)
	Close() error
}

const maxBatchBytes = 64 << 20

// Batch is the messages of one micro-batch.
type Batch struct {
	Messages []Message
	// Next starts as the offsets to read from, and ends as those after the messages.
	Next Offsets
	// Limit is the most messages that it takes. ByteLimit, if set, takes the place of 64 MiB.
	Limit, ByteLimit int
	Notes            []string
	// HasGaps is set if Kafka had deleted messages at the start of a partition.
	HasGaps bool
	bytes   int
}

// Full reports whether the batch takes no more.
func (b *Batch) Full() bool {
	return len(b.Messages) >= b.Limit || b.bytes >= cmp.Or(b.ByteLimit, maxBatchBytes)
}

func (b *Batch) add(m Message) {
	b.Next[m.Partition] = m.Offset + 1
	if m.Value != nil {
		b.Messages = append(b.Messages, m)
		b.bytes += len(m.Value)
	}
}

// row is an unparsed message, as Batch.Parquet writes it.
type row struct {
	Partition int32  `parquet:"part"`
	Offset    int64  `parquet:"place,delta"`
	Time      int64  `parquet:"micros,delta"`
	Value     []byte `parquet:"body,plain"`
	Metadata  []byte `parquet:"metadata,plain"`
	TooDeep   bool   `parquet:"too_deep"`
	// Quoted, if set, is read in place of Value. It has quotes around the numbers that the engine would change.
	Quoted []byte `parquet:"quoted,plain"`
	// Rounded, if set, names a field that would lose digits, which makes the message a dead letter.
	Rounded string `parquet:"rounded"`
}

// RawColumns are the columns of the file that Batch.Parquet returns.
var RawColumns = []catalog.Column{
	{Name: "part", Type: "INTEGER"},
	{Name: "place", Type: "BIGINT"},
	{Name: "micros", Type: "BIGINT"},
	{Name: "body", Type: "BLOB"},
	{Name: "metadata", Type: "BLOB"},
	{Name: "too_deep", Type: "BOOLEAN"},
	{Name: "quoted", Type: "BLOB"},
	{Name: "rounded", Type: "VARCHAR"},
}

// Parquet returns the unparsed messages as a Parquet file, in several row groups so that the engine can parse them in
// parallel.
func (b *Batch) Parquet(r Reading) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, b.bytes+16*len(b.Messages)+1024))
	w := parquet.NewGenericWriter[row](content,
		parquet.SkipPageBounds("body"), parquet.SkipPageBounds("metadata"), parquet.SkipPageBounds("quoted"))
	numbers := newNumberQuoter(r)
	var rows []row
	for group := range slices.Chunk(b.Messages, 16384) {
		rows = rows[:0]
		for _, m := range group {
			document := m.document()
			next := row{
				Partition: m.Partition,
				Offset:    m.Offset,
				Time:      m.Time.UnixMicro(),
				Value:     document,
				Metadata:  m.Metadata,
			}
			next.TooDeep = nesting.TooDeep(document)
			if !next.TooDeep {
				next.Quoted, next.Rounded = numbers.quote(document)
			}
			rows = append(rows, next)
		}
		_, writeErr := w.Write(rows)
		flushErr := w.Flush()
		if writeErr != nil || flushErr != nil {
			return nil, errors.New("the messages cannot be encoded")
		}
	}
	err := w.Close()
	return content.Bytes(), err
}
