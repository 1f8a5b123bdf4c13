package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/lineage"
)

const (
	maxBatchMessages = 500_000
	// What a session calls a micro-batch's messages: as they came, and with their fields.
	rawMessages    = "sluice_stream.messages"
	parsedMessages = "parsed"
)

// messages is the part of a plan that reads a source's micro-batch. A step shares it with its quarantine and its dead letters.
type messages struct {
	stream.Batch
	start    startingPoint
	reading  stream.Reading
	rejected int64
}

func (s *state) buffer(source string) stream.Buffer {
	return stream.Buffer{Store: s.store, Source: strings.ToLower(source), Encrypt: s.encrypt, Decrypt: s.decrypt}
}

// feedsOf returns a step's supplies of messages, which stay open for the run.
func (r *run) feedsOf(t task) ([]stream.Feed, error) {
	id := t.To + " " + t.writer()
	if open, ok := r.feeds[id]; ok {
		return open, nil
	}
	var feeds []stream.Feed
	if t.source.Stream.HTTP {
		feeds = append(feeds, r.buffer(t.source.Name))
	}
	if topic := t.source.Stream.Topic; topic != "" {
		feed, err := stream.OpenTopic(r.definition.Kafka, r.dir, topic)
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, feed)
	}
	r.feeds[id] = feeds
	return feeds, nil
}

// offsets returns how far a step has read its source. Those of another topic do not count.
func (m writerMemory) offsets(source *definition.Source) stream.Offsets {
	from := stream.Offsets{}
	for partition, offset := range m.Offsets {
		if partition == stream.BufferPartition && m.StreamOf == sourceID(source) ||
			partition != stream.BufferPartition && m.Topic == source.Stream.Topic {
			from[partition] = offset
		}
	}
	return from
}

// everyMessage has the columns that follow a message's fields.
var everyMessage = append(
	[]catalog.Column{{Name: stream.Extra, Type: "VARCHAR"}, {Name: stream.Metadata, Type: "VARCHAR"}},
	stream.Envelope...)

// fieldsOf returns a source's declared fields and, if it discovers more, those among the columns that it has had.
func fieldsOf(source *definition.Source, had []catalog.Column) (fields []catalog.Column) {
	add := func(name, duckType string) {
		if _, taken := (catalog.Relation{Columns: slices.Concat(fields, everyMessage)}).Column(name); !taken {
			fields = append(fields, catalog.Column{Name: name, Type: duckType})
		}
	}
	for _, c := range source.Columns {
		earlier, _ := catalog.Relation{Columns: had}.Column(c.Name)
		add(c.Name, cmp.Or(c.Type, earlier.Type, "VARCHAR"))
	}
	for i := 0; i < len(had) && source.Stream.Discover; i++ {
		add(had[i].Name, had[i].Type)
	}
	return fields
}

func (p *Project) readingOf(source *definition.Source, had []catalog.Column) stream.Reading {
	typed := map[string]bool{}
	for _, c := range source.Columns {
		typed[strings.ToLower(c.Name)] = c.Type != ""
	}
	return stream.Reading{
		Fields: fieldsOf(source, had), Typed: typed, Dialect: source.Dialect,
		Via: p.definition.Name, Describing: source.Stream.Describing,
	}
}

// takesAnything reports whether a sender can put values into a column that the source's "*" was not meant for.
func takesAnything(source *definition.Source, column string) bool {
	if source.Stream == nil {
		return false
	}
	restrictedWithin := slices.ContainsFunc(source.Columns, func(c definition.SourceColumn) bool {
		return c.Class.Restricted() && slices.Contains(source.Stream.Describing, c.Name)
	})
	return column == stream.Extra || column == stream.Metadata || column == stream.NestedMetadata && restrictedWithin
}

// planMessages stands in for the choice and inspection of files.
func (r *run) planMessages(ctx context.Context, p *plan) error {
	m := &messages{Batch: stream.Batch{Next: p.previous.memory.offsets(p.source), Limit: maxBatchMessages}}
	m.reading = r.readingOf(p.source, p.previous.memory.SourceColumns)
	switch {
	case p.Main() != p.To:
		m = r.batches[p.Main()]
	case !r.checkOnly:
		feeds, err := r.feedsOf(p.task)
		if err == nil {
			m.start, err = r.startOf(ctx, p.previous.memory.writerMemory, p.source, feeds)
			m.Next = m.start.offsets
		}
		if m.start.madeAnew {
			m.Notes = append(m.Notes, "the topic "+p.source.Stream.Topic+" was made anew, and is read from its start")
		}
		for i := 0; i < len(feeds) && err == nil; i++ {
			err = feeds[(i+int(p.previous.Version))%len(feeds)].Read(ctx, &m.Batch, !r.follows)
		}
		if err != nil {
			return err
		}
		p.notes, r.behind = m.Notes, r.behind || m.Full()
		if p.source.Stream.Discover {
			m.reading.Fields = m.reading.Discover(m.Messages)
		}
		if d := p.source.Dialect; d.Decimal != "" || d.Thousands != "" || len(d.Nulls) > 0 {
			p.notes = append(
				p.notes,
				"decimal, thousands and nulls hold only for files; numbers in messages are read as JSON writes them",
			)
		}
	}
	p.memory.SourceColumns = slices.Concat(m.reading.Fields, everyMessage)
	r.batches[p.To], p.messages, p.load.scrutiny, p.query = m, m, everyRow, m.reading.Rows(parsedMessages)
	p.memory.StreamOf, p.memory.Topic, p.memory.Offsets = sourceID(p.source), p.source.Stream.Topic, m.Next
	p.memory.TopicID = m.start.topicID
	return nil
}

// planDeadLetters narrows a load to the whole message, which has all its fields' classes, and the keys by which an erasure finds it.
func (p *plan) planDeadLetters() {
	source, all := p.load.relation, p.analysis.Outputs
	var keys []string
	var columns []catalog.Column
	var outputs []lineage.Output
	whole := lineage.Output{Person: all[len(all)-1].Person, Keyed: all[len(all)-1].Keyed}
	for i, c := range source.Columns {
		taken := strings.EqualFold(c.Name, stream.MessageColumn) ||
			strings.EqualFold(c.Name, stream.Reason) // as in a lagoon's dead letters
		if whole.Direct = append(
			whole.Direct,
			all[i].Direct...); i < len(p.messages.reading.Fields) && !taken &&
			(erasure.IsKey(c) || c.Has(catalog.Identifier)) {
			keys, columns, outputs = append(
				keys,
				c.Name,
			), append(
				columns,
				catalog.Column{Name: c.Name, Type: "VARCHAR"},
			), append(
				outputs,
				all[i],
			)
		}
	}
	columns = slices.Concat(
		columns,
		[]catalog.Column{{Name: stream.MessageColumn, Type: "VARCHAR"}, {Name: stream.Reason, Type: "VARCHAR"}},
		stream.Envelope,
	)
	p.analysis.Outputs = slices.Concat(outputs, []lineage.Output{whole, {}}, all[len(all)-len(stream.Envelope):])
	p.result = p.analysis.Label(p.To, columns, map[string]catalog.Relation{source.Name: source})
	if p.query = p.messages.reading.DeadLetters(parsedMessages, keys); !p.load.protected {
		// What the detector would find in one must not stop the stream.
		p.query = fmt.Sprintf(
			"SELECT * REPLACE (%s AS %s) FROM (%s)",
			engine.Scrubbed(stream.MessageColumn, "message"),
			stream.MessageColumn,
			p.query,
		)
	}
}

// open starts a session that has the messages, parsed.
func (m *messages) open(ctx context.Context, o engine.Options) (*engine.Session, error) {
	content, err := m.Parquet(m.reading)
	if err != nil {
		return nil, err
	}
	input, err := inMemory(ctx, rawMessages, stream.RawColumns, content)
	if err != nil {
		return nil, err
	}
	o.Inputs, o.TempDir = append(o.Inputs, input), ""
	session, err := engine.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	var count []int64
	if err = session.Exec(ctx, "CREATE TEMP TABLE "+parsedMessages+" AS "+m.reading.Parsed(rawMessages)); err == nil {
		count, err = session.Ints(ctx, "SELECT count(reason) FROM "+parsedMessages)
	}
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	m.rejected = count[0]
	return session, nil
}
