package stream

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
)

const (
	// defaultMessageBytes is Kafka's own default, for a topic whose settings the user may not read.
	defaultMessageBytes = 1<<20 + 12
	// maxMessageBytes keeps a request below the 100 MiB that brokers take by default.
	maxMessageBytes = 64 << 20
	// messageOverhead is the most that Kafka adds to a key and a value: a batch's header of 61 bytes, and the record's
	// lengths.
	messageOverhead = 80
)

// Producer writes to one topic, in batches that the topic's max.message.bytes admits.
type Producer struct {
	// Room is how many bytes a message's key and value may have together.
	Room int

	topic    string
	client   sarama.Client
	producer sarama.SyncProducer
}

// NewProducer connects to a topic. The partitioner is definition.Murmur2, or "" for the default.
func NewProducer(k definition.Kafka, dir, topic, partitioner string) (*Producer, error) {
	client, err := Connect(k, dir)
	if err != nil {
		return nil, err
	}
	limit := messageLimit(client, topic)
	settings := &client.Config().Producer
	settings.MaxMessageBytes = max(limit, 1)
	if partitioner == definition.Murmur2 {
		settings.Partitioner = sarama.NewMurmur2Partitioner
	}
	producer, err := sarama.NewSyncProducerFromClient(client)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &Producer{Room: limit - messageOverhead, topic: topic, client: client, producer: producer}, nil
}

// messageLimit returns the topic's max.message.bytes, or the default if it cannot be read. Sending reports a missing
// topic, or brokers that are down.
func messageLimit(client sarama.Client, topic string) int {
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return defaultMessageBytes
	}
	asked := &sarama.ConfigResource{Type: sarama.TopicResource, Name: topic, ConfigNames: []string{"max.message.bytes"}}
	results, err := admin.DescribeConfigs([]*sarama.ConfigResource{asked}, sarama.DescribeConfigsOptions{})
	if err != nil || len(results) != 1 || len(results[0].Configs) != 1 {
		return defaultMessageBytes
	}
	limit, err := strconv.Atoi(results[0].Configs[0].Value)
	if err != nil {
		return defaultMessageBytes
	}
	return min(limit, maxMessageBytes)
}

// Message returns a message for the producer's topic, or fails if it is too large.
func (p *Producer) Message(key, value []byte) (*sarama.ProducerMessage, error) {
	if size := len(key) + len(value); size > p.Room {
		return nil, fault.New(
			fault.Limit,
			"a message has %d bytes, and the topic %s takes %d; leave it out, or raise the topic's "+
				"max.message.bytes, up to %d MiB, and let the user describe its configs",
			size,
			p.topic,
			p.Room,
			maxMessageBytes>>20,
		)
	}
	return &sarama.ProducerMessage{Topic: p.topic, Key: sarama.ByteEncoder(key), Value: sarama.ByteEncoder(value)}, nil
}

// Send returns once the brokers have acknowledged all messages, which then have their partitions and offsets.
func (p *Producer) Send(messages ...*sarama.ProducerMessage) error {
	err := p.producer.SendMessages(messages)
	if failures, ok := errors.AsType[sarama.ProducerErrors](err); ok {
		err = failures[0].Err
	}
	switch {
	case errors.Is(err, sarama.ErrMessageSizeTooLarge):
		return fault.New(
			fault.Limit,
			"the topic %s takes smaller messages than were sent; let the user describe its configs, "+
				"so that its max.message.bytes is known, or raise that",
			p.topic,
		)
	case err != nil:
		return fmt.Errorf(
			"the brokers did not take it all (%w); check that they are up and have the topic %s",
			err,
			p.topic,
		)
	}
	return nil
}

// Close returns no error, since every message has either been acknowledged or will be sent again.
func (p *Producer) Close() {
	_ = p.producer.Close()
	_ = p.client.Close()
}
