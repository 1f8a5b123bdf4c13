package stream

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// fetchBytes is how much is requested from each partition. A broker still sends a larger batch if it is the first
	// in its response.
	fetchBytes = 1 << 20
	fetchTries = 8
	fetchPause = 250 * time.Millisecond
)

// ErrMadeAnew is wrapped by the error for a topic that ends before the offsets to read from. That suggests that it was
// deleted and created again, although its id does not show it.
var ErrMadeAnew = errors.New("the topic was made anew")

// errStalled means that the brokers return no messages, although a partition has not been read to its end.
var errStalled = errors.New("they give nothing from an offset before the partition's end")

// permanent marks an error that a retry would not fix, and that can be shown as it is.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// retry calls do until it succeeds, for long enough that a partition can get a new leader.
func (t *Topic) retry(ctx context.Context, do func() error) error {
	for try := 1; ; try++ {
		err := do()
		if _, final := errors.AsType[permanent](err); err == nil || final {
			return cmp.Or(err, ctx.Err())
		}
		if try == fetchTries {
			return explainBrokerError(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(fetchPause):
			_ = t.client.RefreshMetadata(t.name) // the next try reports any error
		}
	}
}

// fetch requests more messages of each partition. It does not use sarama's consumer, which hides transaction markers
// and aborted messages, and so cannot tell a partition's end from a slow broker.
func (t *Topic) fetch(ctx context.Context, partitions []*partition) error {
	return t.retry(ctx, func() error { return t.fetchOnce(partitions) })
}

// advance fetches from partitions that have more messages. It fails if no offset advances, so that a read cannot loop
// forever.
func (t *Topic) advance(ctx context.Context, partitions []*partition) error {
	reached := func() (sum int64) {
		for _, p := range partitions {
			sum += p.next
		}
		return sum
	}
	before := reached()
	return t.retry(ctx, func() error {
		err := t.fetchOnce(partitions)
		if err == nil && len(partitions) > 0 && reached() == before {
			return errStalled
		}
		return err
	})
}

func (t *Topic) fetchOnce(partitions []*partition) error {
	byLeader := map[*sarama.Broker][]*partition{}
	for _, p := range partitions {
		leader, err := t.client.Leader(t.name, p.id)
		if err != nil {
			return err
		}
		byLeader[leader] = append(byLeader[leader], p)
	}
	for leader, led := range byLeader {
		request := &sarama.FetchRequest{
			Version:      10,
			MaxBytes:     maxBatchBytes / 2,
			Isolation:    sarama.ReadCommitted,
			SessionEpoch: -1,
		}
		for _, p := range led {
			request.AddBlock(t.name, p.id, p.next, fetchBytes, -1)
		}
		response, err := leader.Fetch(request)
		if err != nil {
			_ = leader.Close() // so that the next try connects anew
			return err
		}
		if err := t.confirmID(leader); err != nil {
			return err
		}
		for _, p := range led {
			if err := t.accept(p, response.GetBlock(t.name, p.id)); err != nil {
				return err
			}
		}
	}
	return nil
}

// accept takes a partition's part of a fetch response. It keeps the messages of committed transactions, and those
// outside any.
func (t *Topic) accept(p *partition, block *sarama.FetchResponseBlock) error {
	switch {
	case block == nil:
		return sarama.ErrIncompleteResponse
	case errors.Is(block.Err, sarama.ErrOffsetOutOfRange):
		return t.skipDeleted(p)
	case !errors.Is(block.Err, sarama.ErrNoError):
		return block.Err
	}
	p.end = block.LastStableOffset
	if len(block.RecordsSet) == 0 {
		p.next = max(p.next, afterEmptyBatches(block))
	}
	aborted := block.AbortedTransactions
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil {
			return permanent{
				fault.Invalidf("%s has messages in the format of Kafka before 0.11; copy them to a new topic", t.name),
			}
		}
		if batch.PartialTrailingRecord {
			p.next = max(p.next, batch.FirstOffset) // empty batches may have come before it
			break
		}
		// An aborted transaction lasts from its first offset to its producer's next marker.
		within := slices.IndexFunc(aborted, func(a *sarama.AbortedTransaction) bool {
			return a.ProducerID == batch.ProducerID && a.FirstOffset <= batch.LastOffset()
		})
		if batch.Control && within >= 0 {
			aborted = slices.Delete(aborted, within, within+1)
		} else if !batch.Control && (within < 0 || !batch.IsTransactional) {
			p.hold(batch)
		}
		p.next = max(p.next, batch.LastOffset()+1)
	}
	return nil
}

// afterEmptyBatches returns the offset that follows a response without messages, or 0. Compaction can empty a batch but
// keep its header, if that has a producer's last sequence number. sarama drops such a batch, and has its end only in a
// private field. TestSaramaLayout fails if that field changes.
func afterEmptyBatches(block *sarama.FetchResponseBlock) int64 {
	next := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset")
	if next.IsNil() {
		return 0
	}
	return next.Elem().Int()
}

// skipDeleted moves a partition whose offset Kafka does not have to its oldest message.
func (t *Topic) skipDeleted(p *partition) error {
	oldest, err := t.client.GetOffset(t.name, p.id, sarama.OffsetOldest)
	if err != nil {
		return err
	}
	if oldest <= p.next {
		return permanent{
			fault.Invalidf(
				"partition %d of %s ends before the offset %d that has been read; if %w, load it into another table",
				p.id,
				t.name,
				p.next,
				ErrMadeAnew,
			),
		}
	}
	if p.begun {
		p.lost += oldest - p.next
	}
	p.hasGap = true
	p.next = oldest
	return t.fetchOnce([]*partition{p})
}

// hold keeps those of a batch's messages that the partition has not seen yet.
func (p *partition) hold(batch *sarama.RecordBatch) {
	for _, r := range batch.Records {
		m := Message{
			Partition: p.id,
			Offset:    batch.FirstOffset + r.OffsetDelta,
			Time:      batch.FirstTimestamp.Add(r.TimestampDelta),
			Value:     r.Value,
		}
		if batch.LogAppendTime {
			m.Time = batch.MaxTimestamp
		}
		if m.Offset >= p.next {
			m.Metadata = headers(r)
			p.held = append(p.held, m)
		}
	}
}

// headers returns a record's headers and key as a JSON object, or nil.
func headers(r *sarama.Record) []byte {
	if len(r.Headers) == 0 && r.Key == nil {
		return nil
	}
	all := map[string]string{}
	for _, h := range r.Headers {
		all[string(h.Key)] = asText(h.Value)
	}
	if r.Key != nil {
		all["key"] = asText(r.Key)
	}
	encoded, _ := json.Marshal(all) // strings always encode
	return encoded
}

// asText returns a value as text, in base64 if it is not UTF-8, since JSON would replace such bytes.
func asText(value []byte) string {
	if utf8.Valid(value) {
		return string(value)
	}
	return "base64:" + base64.StdEncoding.EncodeToString(value)
}
