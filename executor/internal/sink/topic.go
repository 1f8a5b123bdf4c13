package sink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/stream"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/rowjson"
)

const messagesAtOnce = 5000

// topic takes a JSON message for each row, at least once. A row's key is the same each time, so that readers can tell a repeat.
type topic struct {
	*definition.Sink
	dir string
}

func (t topic) Deliver(_ context.Context, d Delivery) (string, error) {
	var keyAt []int
	for _, name := range t.Key {
		at := slices.IndexFunc(d.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) })
		if keyAt = append(keyAt, at); at < 0 {
			return "", fault.Invalidf("the key has %s, which the step's result lacks; select it, or change the key", name)
		}
	}
	client, err := stream.Connect(t.Kafka, t.dir)
	if err != nil {
		return "", err
	}
	defer client.Close() //nolint:errcheck // all has been acknowledged, or is sent again
	producer, err := sarama.NewSyncProducerFromClient(client)
	if err != nil {
		return "", err
	}
	defer producer.Close() //nolint:errcheck // as above
	var waiting []*sarama.ProducerMessage
	flush := func() error {
		err := producer.SendMessages(waiting)
		if failures, ok := errors.AsType[sarama.ProducerErrors](err); ok {
			err = fmt.Errorf("the brokers did not take all rows (%w); check that they are up and have the topic %s", failures[0].Err, t.Topic)
		}
		waiting = nil
		return err
	}
	encoder := rowjson.NewEncoder(d.Columns)
	err = d.Each(func(values []any) error {
		row, err := encoder.Row(values)
		key, unencoded := keyOf(row, values, keyAt)
		waiting = append(waiting, &sarama.ProducerMessage{Topic: t.Topic, Key: sarama.ByteEncoder(key), Value: sarama.ByteEncoder(row)})
		if err = cmp.Or(err, unencoded); err != nil || len(waiting) < messagesAtOnce {
			return err
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return "the topic " + t.Topic, err
}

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
