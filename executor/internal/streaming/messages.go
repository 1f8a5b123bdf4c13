package streaming

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/lineage"
)

const (
	maxBatchMessages = 500_000
	// rawMessages and parsedMessages are what a session calls a micro-batch: as it came, and with its fields.
	rawMessages    = "sluice_stream.messages"
	parsedMessages = "parsed"
	// parsingView has the SQL that turns rawMessages into parsedMessages.
	parsingView = "sluice_stream.parsing"
)

// messageRows makes rows of a source's messages.
type messageRows struct {
	sources *Sources
	batch   *messageBatch
}

// messageBatch is one micro-batch. A step shares it with the steps for its quarantine, dead letters and held rows.
type messageBatch struct {
	stream.Batch
	start   startingPoint
	reading stream.Reading
	// rejected is how many of the messages cannot be read. It is known once a session has parsed them.
	rejected int64
}

func (m *messageRows) Plan(ctx context.Context, p *step.Plan) (err error) {
	p.BeginLoad()
	if p.Main() != p.To {
		m.batch = mainStream(p).rows.(*messageRows).batch
	} else if m.batch, err = m.readBatch(ctx, p); err != nil {
		return p.LocateInSource(err)
	}
	p.Query = m.batch.reading.Rows(parsedMessages)
	p.Memory.SourceColumns = slices.Concat(m.batch.reading.Fields, classes.ReservedColumns)
	p.Memory.StreamOf = lake.SourceID(p.Source.Name)
	p.Memory.Topic = p.Source.Stream.Topic
	p.Memory.TopicID = m.batch.start.topicID
	p.Memory.Offsets = m.batch.Next
	if err := p.CompleteLoad(ctx); err != nil {
		return err
	}
	if p.DeadLetters {
		planDeadLetters(p, m.batch.reading)
	}
	return nil
}

// readBatch takes the messages that follow the step's offsets. A check takes none.
func (m *messageRows) readBatch(ctx context.Context, p *step.Plan) (*messageBatch, error) {
	last := p.Previous.Memory.WriterMemory
	batch := &messageBatch{
		Batch:   stream.Batch{Next: offsetsIn(last, p.Source), Limit: maxBatchMessages},
		reading: newReading(p),
	}
	if p.Run.Mode == step.Check {
		return batch, nil
	}
	if p.Replays {
		batch.Limit = maxReplayMessages + 1
		batch.ByteLimit = maxReplayBytes
	}
	feeds, err := m.sources.feedsOf(p.Task)
	if err != nil {
		return nil, err
	}
	if batch.start, err = m.sources.findStart(ctx, p.Source, last, feeds, p.Run.Mode == step.DryRun); err != nil {
		return nil, err
	}
	batch.Next = batch.start.offsets
	if batch.start.topicIsNew {
		batch.Notes = append(batch.Notes,
			"the topic "+p.Source.Stream.Topic+" was made anew, and is read from its start")
	}
	for i := range feeds {
		// The feeds take turns at going first, so that a busy one cannot starve the other.
		feed := feeds[(i+int(p.Previous.Version))%len(feeds)]
		if err := feed.Read(ctx, &batch.Batch, !p.Run.Following); err != nil {
			return nil, err
		}
	}
	if p.Replays {
		if err := checkReplayedBatch(p, batch); err != nil {
			return nil, err
		}
	}
	if p.Source.Stream.Discover {
		batch.reading.Fields = batch.reading.Discover(batch.Messages)
	}
	p.Behind = batch.Full()
	p.Notes = append(p.Notes, batch.Notes...)
	if d := p.Source.Dialect; d.Decimal != "" || d.Thousands != "" || len(d.Nulls) > 0 {
		p.Notes = append(p.Notes,
			"decimal, thousands and nulls hold only for files; numbers in messages are read as JSON writes them")
	}
	return batch, nil
}

func newReading(p *step.Plan) stream.Reading {
	typed := map[string]bool{}
	for _, c := range p.Source.Columns {
		typed[strings.ToLower(c.Name)] = c.Type != ""
	}
	return stream.Reading{
		Fields:     classes.MessageFields(p.Source, p.Previous.Memory.SourceColumns),
		Typed:      typed,
		Dialect:    p.Source.Dialect,
		Via:        p.Run.Definition.Name,
		Describing: p.Source.Stream.Describing,
	}
}

func (m *messageRows) hasMoved(p *step.Plan) bool {
	if p.DeadLetters {
		return m.batch.rejected > 0
	}
	return m.batch.start.topicIsNew || !maps.Equal(p.Previous.Memory.Offsets, p.Memory.Offsets)
}

func (m *messageRows) beginBatch(context.Context, *step.Staged) error { return nil }

// Open starts a session that has the messages, parsed.
func (m *messageRows) Open(ctx context.Context, _ *step.Plan, o engine.Options) (*engine.Session, error) {
	content, err := m.batch.Parquet(m.batch.reading)
	if err != nil {
		return nil, err
	}
	input, err := engine.ParquetInput(ctx, rawMessages, stream.RawColumns, content)
	if err != nil {
		return nil, err
	}
	// A session that is kept also keeps its views, so DuckDB reads this long SQL only once.
	parsing := engine.Input{Table: parsingView, View: m.batch.reading.Parsed(rawMessages)}
	o.Inputs = append(o.Inputs, input, parsing)
	o.TempDir = "" // the messages have not been scanned yet, so they must not spill
	session, err := engine.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := m.batch.parse(ctx, session); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return session, nil
}

func (b *messageBatch) parse(ctx context.Context, session *engine.Session) error {
	if err := session.Exec(ctx, "CREATE TEMP TABLE "+parsedMessages+" AS FROM "+parsingView); err != nil {
		return err
	}
	count, err := session.Ints(ctx, "SELECT count(reason) FROM "+parsedMessages)
	if err != nil {
		return err
	}
	b.rejected = count[0]
	return nil
}

// planDeadLetters changes a load's result to that of its dead letters. Those have the keys by which an erasure finds
// them, the whole message with the classes of all its fields, the reason, and the message's envelope.
func planDeadLetters(p *step.Plan, reading stream.Reading) {
	source, lineages := p.Load.Relation, p.Analysis.Outputs
	var keys []string
	var columns []catalog.Column
	var outputs []lineage.Output
	for i, c := range source.Columns[:len(reading.Fields)] {
		// A field has one of these names if the source is itself a lagoon's dead letters.
		isTaken := strings.EqualFold(c.Name, stream.MessageColumn) || strings.EqualFold(c.Name, stream.Reason)
		if !isTaken && (erasure.IsKey(c) || c.Has(catalog.Identifier)) {
			keys = append(keys, c.Name)
			columns = append(columns, catalog.Column{Name: c.Name, Type: "VARCHAR"})
			outputs = append(outputs, lineages[i])
		}
	}

	last := lineages[len(lineages)-1]
	message := lineage.Output{Person: last.Person, Keyed: last.Keyed}
	for _, field := range lineages {
		message.Direct = append(message.Direct, field.Direct...)
	}
	columns = append(columns,
		catalog.Column{Name: stream.MessageColumn, Type: "VARCHAR"},
		catalog.Column{Name: stream.Reason, Type: "VARCHAR"},
	)
	outputs = append(outputs, message, lineage.Output{})
	columns = append(columns, stream.Envelope...)
	outputs = append(outputs, lineages[len(lineages)-len(stream.Envelope):]...)

	p.Analysis.Outputs = outputs
	p.Result = p.Analysis.Label(p.To, columns, map[string]catalog.Relation{source.Name: source})
	p.Query = reading.DeadLetters(parsedMessages, keys)
	if !p.Load.Protected {
		// Personal data in a dead letter must not stop the stream, so the detector's matches are taken out.
		scrubbed := engine.Scrubbed(stream.MessageColumn, "message")
		p.Query = fmt.Sprintf("SELECT * REPLACE (%s AS %s) FROM (%s)", scrubbed, stream.MessageColumn, p.Query)
	}
}
