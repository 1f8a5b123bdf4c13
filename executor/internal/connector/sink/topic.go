package sink

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/rowjson"
)

const messagesAtOnce, bytesAtOnce = 5000, 32 << 20

// topic sends a JSON message for each row, at least once. A row's key is the same each time, so that readers can detect
// a repeat.
type topic struct {
	*definition.Sink
	dir string
}

// Connection keeps a stream step's producer from one micro-batch to the next. The zero value is not connected.
type Connection struct{ producer *stream.Producer }

// Close disconnects.
func (c *Connection) Close() {
	if c.producer != nil {
		c.producer.Close()
		c.producer = nil
	}
}

func (t topic) Deliver(_ context.Context, d Delivery) (string, error) {
	connection := d.Connection
	if connection == nil {
		connection = &Connection{}
		defer connection.Close()
	}
	if err := t.send(connection, d); err != nil {
		connection.Close() // the topic's limit or its leaders may have changed
		return "", err
	}
	return "the topic " + t.Topic, nil
}

func (t topic) send(connection *Connection, d Delivery) (err error) {
	var keyAt []int
	for _, name := range t.Key {
		at := slices.IndexFunc(d.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) })
		keyAt = append(keyAt, at)
		if at < 0 {
			return fault.Invalidf(
				"the key has %s, which the step's result lacks; select it, or change the key",
				name,
			)
		}
	}
	if connection.producer == nil {
		if connection.producer, err = stream.NewProducer(t.Kafka, t.dir, t.Topic, t.Partitioner); err != nil {
			return err
		}
	}
	producer := connection.producer
	encoder := rowjson.NewEncoder(d.Columns)
	each := func(visit func(*sarama.ProducerMessage) error) error {
		return d.Each(func(values []any) error {
			row, err := encoder.Row(values)
			if err != nil {
				return err
			}
			key, err := keyOf(row, values, keyAt)
			if err != nil {
				return err
			}
			message, err := producer.Message(key, row)
			if err != nil {
				return err
			}
			return visit(message)
		})
	}
	return sendAll(producer, each)
}

// sendAll sends nothing until it has checked that every message fits the topic. Otherwise each retry would repeat the
// messages before one that is too large. If all messages fit in one batch, they are encoded only once.
func sendAll(producer *stream.Producer, each func(visit func(*sarama.ProducerMessage) error) error) error {
	var waiting outgoing
	err := each(func(m *sarama.ProducerMessage) error {
		if !waiting.full() {
			waiting.add(m)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !waiting.full() {
		return producer.Send(waiting.messages...)
	}
	waiting = outgoing{}
	err = each(func(m *sarama.ProducerMessage) error {
		waiting.add(m)
		if !waiting.full() {
			return nil
		}
		messages := waiting.messages
		waiting = outgoing{}
		return producer.Send(messages...)
	})
	if err != nil {
		return err
	}
	return producer.Send(waiting.messages...)
}

// outgoing is a batch of messages that are sent together.
type outgoing struct {
	messages []*sarama.ProducerMessage
	bytes    int
}

func (o *outgoing) add(m *sarama.ProducerMessage) {
	o.messages = append(o.messages, m)
	o.bytes += m.Value.Length()
}

func (o *outgoing) full() bool { return len(o.messages) >= messagesAtOnce || o.bytes >= bytesAtOnce }

// keyOf is a JSON array of the key's values or, with no key, the row's digest.
func keyOf(row []byte, values []any, keyAt []int) ([]byte, error) {
	if keyAt == nil {
		return fmt.Appendf(nil, "%x", sha256.Sum256(row)), nil
	}
	parts := make([]json.RawMessage, len(keyAt))
	for i, at := range keyAt {
		var err error
		if parts[i], err = rowjson.Value(values[at]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(parts)
}
