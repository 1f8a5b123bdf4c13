package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/executor/internal/definition"
)

// turnLength is how many messages one partition adds to a batch before it is the next one's turn, so that none runs far
// ahead in event time.
const turnLength = 64

// Topic reads all partitions of a topic. The catalog keeps the offsets, so it joins no consumer group.
type Topic struct {
	name, id   string
	client     sarama.Client
	partitions map[int32]*partition
}

type partition struct {
	id int32
	// held has the fetched messages between the offsets from and next. They stay until a later read starts after them,
	// which shows that they were committed.
	held       []Message
	from, next int64
	// end is the last stable offset as of the last fetch: all transactions before it have finished.
	end   int64
	begun bool  // from is a committed offset, rather than the default of 0
	lost  int64 // how many offsets after from Kafka has deleted
	// hasGap is set if Kafka had deleted the message at from, whether or not anything had been read before.
	hasGap bool
}

// OpenTopic returns the feed of a topic. Call Identify before each Read or Lag.
func OpenTopic(k definition.Kafka, dir, name string) (*Topic, error) {
	client, err := Connect(k, dir)
	if err != nil {
		return nil, err
	}
	return &Topic{name: name, client: client, partitions: map[int32]*partition{}}, nil
}

func (p *partition) heldFrom(offset int64) []Message {
	i, _ := slices.BinarySearchFunc(
		p.held,
		offset,
		func(m Message, offset int64) int { return cmp.Compare(m.Offset, offset) },
	)
	return p.held[i:]
}

func (t *Topic) partitionIDs() ([]int32, error) {
	ids, err := t.client.Partitions(t.name)
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return nil, t.missing()
	}
	if err != nil {
		return nil, explainBrokerError(err)
	}
	return ids, nil
}

// seek returns all partitions, each holding only messages from its offset on.
func (t *Topic) seek(from Offsets) (all []*partition, err error) {
	ids, err := t.partitionIDs()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		offset, begun := from[id]
		p := t.partitions[id]
		if p == nil || offset < p.from || offset > p.next {
			p = &partition{id: id, from: offset, next: offset, begun: begun}
		} else if offset > p.from {
			p.held = slices.Clone(p.heldFrom(offset))
			p.from = offset
			p.begun = true
			p.lost = 0
		}
		t.partitions[id] = p
		all = append(all, p)
	}
	return all, nil
}

// Read implements Feed.
func (t *Topic) Read(ctx context.Context, b *Batch, all bool) error {
	open, err := t.seek(b.Next)
	if err == nil && all {
		_, err = t.lookAhead(ctx, open)
	}
	// What arrives during the read is left to the next one, or a busy topic would never let it end.
	ends := Offsets{}
	for _, p := range open {
		ends[p.id] = p.end
	}
	for err == nil && len(open) > 0 && !b.Full() {
		var drained []*partition
		open = slices.DeleteFunc(open, func(p *partition) bool {
			held := p.heldFrom(b.Next[p.id])
			for i := 0; i < min(len(held), turnLength) && !b.Full(); i++ {
				b.add(held[i])
			}
			done := len(held) == 0 && p.next >= ends[p.id]
			if len(held) == 0 && !done {
				drained = append(drained, p)
			}
			return done
		})
		err = t.advance(ctx, drained)
	}
	for _, id := range slices.Sorted(maps.Keys(t.partitions)) {
		b.HasGaps = b.HasGaps || t.partitions[id].hasGap
		if lost := t.partitions[id].lost; lost > 0 {
			b.Notes = append(
				b.Notes,
				fmt.Sprintf("Kafka deleted up to %d messages of partition %d before they were read", lost, id),
			)
		}
	}
	return err
}

// lookAhead fetches from all partitions, to learn where they end. It does nothing, and reports full, if a whole batch
// is held already.
func (t *Topic) lookAhead(ctx context.Context, all []*partition) (full bool, err error) {
	size := 0
	for _, p := range all {
		for _, m := range p.held {
			size += len(m.Value)
		}
	}
	if size >= maxBatchBytes {
		return true, nil
	}
	return false, t.fetch(ctx, all)
}

// Lag implements Feed.
func (t *Topic) Lag(ctx context.Context, from Offsets) (lag int64, err error) {
	all, err := t.seek(from)
	if err != nil {
		return 0, err
	}
	if full, err := t.lookAhead(ctx, all); full || err != nil {
		return math.MaxInt32, err
	}
	for _, p := range all {
		lag += int64(len(p.held)) + max(0, p.end-p.next)
	}
	return lag, nil
}

// Close implements Feed.
func (t *Topic) Close() error { return t.client.Close() }
