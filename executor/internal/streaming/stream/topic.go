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

// turnLength is how many messages a partition adds before the next one does, so that none runs far ahead in event time.
const turnLength = 64

// Topic reads all partitions of a topic. The offsets are the catalog's, so it joins no consumer group.
type Topic struct {
	name, id   string
	client     sarama.Client
	partitions map[int32]*partition
}

type partition struct {
	id int32
	// held has the messages between the offsets from and next, until a later read shows that they are committed.
	held       []Message
	from, next int64
	// end is where the finished transactions ended at the last fetch.
	end int64
	// begun is set if from is a committed offset. lost is how many offsets after it Kafka has deleted.
	begun bool
	lost  int64
}

// OpenTopic returns the feed of a topic. Identify comes before each use of offsets.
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
	} else if err != nil {
		return nil, unreachable(err)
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
			p.held, p.from, p.begun, p.lost = slices.Clone(p.heldFrom(offset)), offset, true, 0
		}
		t.partitions[id], all = p, append(all, p)
	}
	return all, nil
}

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
		var spent []*partition
		open = slices.DeleteFunc(open, func(p *partition) bool {
			held := p.heldFrom(b.Next[p.id])
			for i := 0; i < min(len(held), turnLength) && !b.Full(); i++ {
				b.add(held[i])
			}
			done := len(held) == 0 && p.next >= ends[p.id]
			if len(held) == 0 && !done {
				spent = append(spent, p)
			}
			return done
		})
		err = t.advance(ctx, spent)
	}
	for _, id := range slices.Sorted(maps.Keys(t.partitions)) {
		if lost := t.partitions[id].lost; lost > 0 {
			b.Notes = append(
				b.Notes,
				fmt.Sprintf("Kafka deleted up to %d messages of partition %d before they were read", lost, id),
			)
		}
	}
	return err
}

// lookAhead learns where the partitions end, unless a full batch is held already.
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

func (t *Topic) Close() error { return t.client.Close() }
