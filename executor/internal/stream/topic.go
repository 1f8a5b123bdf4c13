package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/executor/internal/definition"
)

// patience is how long a read waits for a message that a partition's end promises. A transaction's marker never comes.
const patience = 3 * time.Second

// topic reads all partitions of a topic. The offsets are the catalog's, so it joins no consumer group.
type topic struct {
	name       string
	client     sarama.Client
	consumer   sarama.Consumer
	partitions map[int32]*partition
	turn       int
}

type partition struct {
	sarama.PartitionConsumer
	// taken holds the messages from the offset from on, until a later read shows that they are committed.
	from, next int64
	taken      []Message
}

// OpenTopic returns the feed of a topic.
func OpenTopic(k definition.Kafka, dir, name string) (Feed, error) {
	client, err := Connect(k, dir)
	if err != nil {
		return nil, err
	}
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &topic{name: name, client: client, consumer: consumer, partitions: map[int32]*partition{}}, nil
}

// seek makes every partition's consumer stand at, or hold the messages from, its offset.
func (t *topic) seek(from Offsets) (ids []int32, notes []string, err error) {
	if ids, err = t.client.Partitions(t.name); errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return nil, nil, fmt.Errorf("the brokers have no topic %s; create it, or correct the source's `topic`", t.name)
	} else if err != nil {
		return nil, nil, unreachable(err)
	}
	for _, id := range ids {
		p, offset := t.partitions[id], from[id]
		if p != nil && p.from <= offset && offset <= p.next {
			p.from, p.taken = offset, slices.DeleteFunc(p.taken, func(m Message) bool { return m.Offset < offset })
			continue
		}
		t.drop(id)
		oldest, err := t.client.GetOffset(t.name, id, sarama.OffsetOldest)
		if err != nil {
			return nil, nil, unreachable(err)
		}
		if _, begun := from[id]; begun && oldest > offset {
			notes = append(notes, fmt.Sprintf("Kafka deleted %d messages of partition %d before they were read", oldest-offset, id))
		}
		p = &partition{from: offset, next: max(offset, oldest)}
		if p.PartitionConsumer, err = t.consumer.ConsumePartition(t.name, id, p.next); errors.Is(err, sarama.ErrOffsetOutOfRange) {
			return nil, nil, fmt.Errorf("partition %d of %s ends before the offset %d that has been loaded; if the topic was made anew, load it into another table", id, t.name, offset)
		} else if err != nil {
			return nil, nil, unreachable(err)
		}
		t.partitions[id] = p
	}
	return ids, notes, nil
}

func (t *topic) drop(id int32) {
	if p := t.partitions[id]; p != nil {
		_ = p.Close() // its errors are those of messages that nobody wants
		delete(t.partitions, id)
	}
}

func (t *topic) Read(ctx context.Context, b *Batch, all bool) error {
	ids, notes, err := t.seek(b.Next)
	b.Notes = append(b.Notes, notes...)
	// Each partition gets its share first, so that none runs far ahead in event time.
	share := max(1, (b.Limit-len(b.Messages))/max(1, len(ids)))
	t.turn++
	for i := 0; i < 2*len(ids) && err == nil; i++ {
		if i == len(ids) {
			share = b.Limit
		}
		err = t.take(ctx, b, ids[(i+t.turn)%len(ids)], share, all)
	}
	return err
}

func (t *topic) take(ctx context.Context, b *Batch, id int32, share int, all bool) (err error) {
	p := t.partitions[id]
	end := p.HighWaterMarkOffset()
	if all {
		if end, err = t.client.GetOffset(t.name, id, sarama.OffsetNewest); err != nil {
			return unreachable(err)
		}
	}
	i, _ := slices.BinarySearchFunc(p.taken, b.Next[id], func(m Message, offset int64) int { return cmp.Compare(m.Offset, offset) })
	for stop := i + share; i < stop && !b.Full(); i++ {
		if i == len(p.taken) {
			if p.next >= end {
				return nil
			}
			m, open := p.receive(ctx)
			if !open {
				t.drop(id)
				return fmt.Errorf("the consumer of partition %d of %s has ended; it starts anew at the next try", id, t.name)
			}
			if m == nil {
				return ctx.Err()
			}
			p.taken, p.next = append(p.taken, Message{id, m.Offset, m.Timestamp, m.Value, headers(m)}), m.Offset+1
		}
		b.add(p.taken[i])
	}
	return nil
}

func (p *partition) receive(ctx context.Context) (m *sarama.ConsumerMessage, open bool) {
	select {
	case m, open = <-p.Messages():
		return m, open
	default:
	}
	select {
	case m, open = <-p.Messages():
		return m, open
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return nil, true
}

func headers(m *sarama.ConsumerMessage) []byte {
	if len(m.Headers) == 0 && m.Key == nil {
		return nil
	}
	all := map[string]string{}
	for _, h := range m.Headers {
		all[string(h.Key)] = string(h.Value)
	}
	if m.Key != nil {
		all["key"] = string(m.Key)
	}
	encoded, _ := json.Marshal(all) // strings always encode
	return encoded
}

// Lag counts only partitions with a message at hand, so that a transaction's marker is no lag.
func (t *topic) Lag(_ context.Context, from Offsets) (lag int64, err error) {
	ids, _, err := t.seek(from)
	for _, id := range ids {
		if p := t.partitions[id]; len(p.taken)+len(p.Messages()) > 0 {
			lag += max(1, p.HighWaterMarkOffset()-p.next+int64(len(p.taken)))
		}
	}
	return lag, err
}

func (t *topic) Close() error {
	for id := range t.partitions {
		t.drop(id)
	}
	return errors.Join(t.consumer.Close(), t.client.Close())
}
