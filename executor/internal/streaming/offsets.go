package streaming

import (
	"cmp"
	"context"
	"maps"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// feedsOf returns a step's supplies of messages: its source's buffer, its topic, or both.
func (s *Sources) feedsOf(t step.Task) ([]stream.Feed, error) {
	id := t.TableAndWriter()
	if feeds, isOpen := s.feeds[id]; isOpen {
		return feeds, nil
	}
	var feeds []stream.Feed
	if t.Source.Stream.HTTP {
		feeds = append(feeds, s.lake.Buffer(t.Source.Name))
	}
	if name := t.Source.Stream.Topic; name != "" {
		topic, err := stream.OpenTopic(s.definition.Kafka, s.lake.Dir, name)
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, topic)
	}
	s.feeds[id] = feeds
	return feeds, nil
}

// offsetsIn returns how far a step has read its source. Offsets of another source's buffer or topic do not count.
func offsetsIn(memory lake.WriterMemory, source *definition.Source) stream.Offsets {
	offsets := stream.Offsets{}
	for partition, offset := range memory.Offsets {
		counts := memory.Topic == source.Stream.Topic
		if partition == stream.BufferPartition {
			counts = memory.StreamOf == lake.SourceID(source.Name)
		}
		if counts {
			offsets[partition] = offset
		}
	}
	return offsets
}

// startingPoint is where a step goes on reading its source.
type startingPoint struct {
	offsets stream.Offsets
	topicID string
	// topicIsNew is set if the step's offsets were those of an earlier topic of the same name.
	topicIsNew bool
}

// findStart asks the brokers whether the step's topic is still the one that it has read. If not, it starts over there.
func (s *Sources) findStart(
	ctx context.Context, source *definition.Source, last lake.WriterMemory, feeds []stream.Feed, dryRun bool,
) (startingPoint, error) {
	start := startingPoint{offsets: offsetsIn(last, source)}
	for _, feed := range feeds {
		topic, isTopic := feed.(*stream.Topic)
		if !isTopic {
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
			continue // the step has not read the topic yet
		}
		known := last.TopicID
		if known == "" {
			if known, err = s.firstTopicID(ctx, source.Stream.Topic, id, dryRun); err != nil {
				return start, err
			}
		}
		start.topicID = cmp.Or(id, known)
		if stream.IsOtherTopic(id, known) {
			start.offsets = inBuffer
			start.topicIsNew = true
		}
	}
	return start, nil
}

type knownTopic struct {
	ID string `json:"id"`
}

// firstTopicID returns the id that a topic had when this lake first asked for it. Offsets that were stored without an
// id count as that topic's. The id has a node of its own, since offsets are only written again with new messages.
func (s *Sources) firstTopicID(ctx context.Context, topic, current string, dryRun bool) (string, error) {
	key := catalog.Key{Kind: "setting", ID: "first id of the topic " + topic}
	if dryRun {
		first, _, err := catalog.Read[knownTopic](ctx, s.lake.Catalog, key)
		return first.ID, err
	}
	first, err := lake.UpdateNode(ctx, s.lake.Catalog, key, func(t *knownTopic) { t.ID = cmp.Or(t.ID, current) })
	return first.ID, err
}

// TrimBuffer deletes the messages in a source's buffer that all steps which load the source have committed.
func TrimBuffer(ctx context.Context, l *lake.Lake, project *definition.Project, source *definition.Source) error {
	done := int64(-1)
	for _, declared := range project.Steps() {
		if declared.From != source.Name || declared.Main() != declared.To {
			continue
		}
		table, err := l.Table(ctx, declared.To)
		if err != nil {
			return err
		}
		own, _ := step.NewTask(ctx, nil, project, declared).AsWriterOf(table)
		offset := offsetsIn(own.Memory.WriterMemory, source)[stream.BufferPartition]
		if done < 0 || offset < done {
			done = offset
		}
	}
	return l.Buffer(source.Name).Trim(ctx, done)
}
