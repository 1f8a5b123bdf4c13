package stream

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// fetchBytes is asked of each partition. A broker sends a larger batch all the same, if it is the first of its answer.
	fetchBytes = 1 << 20
	// A fetch is tried for long enough that a partition can get a new leader.
	fetchTries = 8
	fetchPause = 250 * time.Millisecond
)

// ErrMadeAnew is wrapped by the error for a topic that ends before the offsets that it is read from.
var ErrMadeAnew = errors.New("the topic was made anew")

// fetch asks once for more of each partition. It does without sarama's consumer, which hides transactions'
// markers and aborted messages, and so cannot tell a partition's end from a slow broker.
func (t *topic) fetch(ctx context.Context, partitions []*partition) error {
	for try := 1; ; try++ {
		err := t.fetchOnce(partitions)
		if err == nil || fault.KindOf(err) == fault.Invalid {
			return cmp.Or(err, ctx.Err())
		}
		if try == fetchTries {
			return unreachable(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(fetchPause):
			_ = t.client.RefreshMetadata(t.name) // the next try tells what is wrong
		}
	}
}

func (t *topic) fetchOnce(partitions []*partition) error {
	led := map[*sarama.Broker][]*partition{}
	for _, p := range partitions {
		leader, err := t.client.Leader(t.name, p.id)
		if err != nil {
			return err
		}
		led[leader] = append(led[leader], p)
	}
	for leader, own := range led {
		request := &sarama.FetchRequest{Version: 10, MaxBytes: maxBatchBytes / 2, Isolation: sarama.ReadCommitted, SessionEpoch: -1}
		for _, p := range own {
			request.AddBlock(t.name, p.id, p.next, fetchBytes, -1)
		}
		response, err := leader.Fetch(request)
		if err != nil {
			_ = leader.Close() // so that the next try connects anew
			return err
		}
		for _, p := range own {
			if err := t.accept(p, response.GetBlock(t.name, p.id)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *topic) accept(p *partition, block *sarama.FetchResponseBlock) error {
	switch {
	case block == nil:
		return sarama.ErrIncompleteResponse
	case errors.Is(block.Err, sarama.ErrOffsetOutOfRange):
		return t.skipDeleted(p)
	case !errors.Is(block.Err, sarama.ErrNoError):
		return block.Err
	}
	p.end = block.LastStableOffset
	aborted := block.AbortedTransactions
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil {
			return fault.Invalidf("%s has messages in the format of Kafka before 0.11; copy them to a new topic", t.name)
		}
		if batch.PartialTrailingRecord {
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

// skipDeleted moves a partition whose offset Kafka does not have to its oldest message.
func (t *topic) skipDeleted(p *partition) error {
	oldest, err := t.client.GetOffset(t.name, p.id, sarama.OffsetOldest)
	if err != nil {
		return err
	}
	if oldest <= p.next {
		return fault.Invalidf("partition %d of %s ends before the offset %d that has been read; if %w, load it into another table", p.id, t.name, p.next, ErrMadeAnew)
	}
	if p.begun {
		p.lost += oldest - p.next
	}
	p.next = oldest
	return t.fetchOnce([]*partition{p})
}

func (p *partition) hold(batch *sarama.RecordBatch) {
	for _, r := range batch.Records {
		m := Message{Partition: p.id, Offset: batch.FirstOffset + r.OffsetDelta, Time: batch.FirstTimestamp.Add(r.TimestampDelta), Value: r.Value}
		if batch.LogAppendTime {
			m.Time = batch.MaxTimestamp
		}
		if m.Offset >= p.next {
			m.Metadata = headers(r)
			p.held = append(p.held, m)
		}
	}
}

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

// asText keeps bytes that JSON would replace.
func asText(value []byte) string {
	if utf8.Valid(value) {
		return string(value)
	}
	return "base64:" + base64.StdEncoding.EncodeToString(value)
}
