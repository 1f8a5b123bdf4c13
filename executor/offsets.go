package executor

import (
	"cmp"
	"context"
	"maps"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
)

// startingPoint is where a step goes on reading its source.
type startingPoint struct {
	offsets stream.Offsets
	topicID string
	// madeAnew is set if the step's offsets were those of an earlier topic of the same name.
	madeAnew bool
}

// startOf asks the brokers whether the topic among a step's feeds is still the one that the step has read.
func (r *run) startOf(
	ctx context.Context,
	last writerMemory,
	source *definition.Source,
	feeds []stream.Feed,
) (startingPoint, error) {
	start := startingPoint{offsets: last.offsets(source)}
	for _, feed := range feeds {
		topic, ok := feed.(*stream.Topic)
		if !ok {
			continue
		}
		id, err := topic.Identify(ctx)
		if err != nil {
			return start, err
		}
		start.topicID = id
		inBuffer := maps.Clone(start.offsets)
		maps.DeleteFunc(inBuffer, func(partition int32, _ int64) bool { return partition != stream.BufferPartition })
		if len(inBuffer) == len(start.offsets) {
			continue
		}
		known := last.TopicID
		if known == "" {
			if known, err = r.firstTopicID(ctx, source.Stream.Topic, id); err != nil {
				return start, err
			}
		}
		start.topicID = cmp.Or(id, known)
		if stream.IsOtherTopic(id, known) {
			start.offsets, start.madeAnew = inBuffer, true
		}
	}
	return start, nil
}

// firstTopicID returns the id that a topic had when this lake first asked for it. Offsets that were stored without an id count
// as that topic's. It is kept apart from them, since they are only written again with new messages.
func (r *run) firstTopicID(ctx context.Context, topic, current string) (string, error) {
	key := catalog.Key{Kind: "setting", ID: "first id of the topic " + topic}
	if r.DryRun {
		first, _, err := catalog.Read[knownTopic](ctx, r.store, key)
		return first.ID, err
	}
	first, err := updateNode(ctx, r.store, key, func(t *knownTopic) { t.ID = cmp.Or(t.ID, current) })
	return first.ID, err
}

type knownTopic struct {
	ID string `json:"id"`
}
