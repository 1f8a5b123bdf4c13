//go:build integration

package streaming_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/executor/internal/connector/kafkatest"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const topicToTopic = `
kafka: {brokers: ["%s"]}
sources: {numbers: {topic: %s-in, columns: {n: {class: public, type: bigint}}}}
sinks: {out: {topic: %[2]s-out, key: n, protected: true}}
pipelines:
  live:
    steps:`

const fourZones = `
      - {from: numbers, to: landing.numbers, trigger: {every: 10ms}}
      - {sql: "SELECT n FROM landing.numbers WHERE n >= 0", stream: true, to: raw.numbers}
      - {sql: "SELECT n, 2 * n AS even FROM raw.numbers", stream: true, to: harmonized.numbers}
      - {sql: "SELECT n, even + 1 AS odd FROM harmonized.numbers", stream: true, to: delivery.numbers}
      - {sql: "FROM delivery.numbers", stream: true, sink: out}`

// topicPair makes NAME-in and NAME-out, and returns what arrives in the second.
func topicPair(t testing.TB, b *kafkatest.Broker, name string) <-chan *sarama.ConsumerMessage {
	b.CreateTopic(t, name+"-in", 3)
	b.CreateTopic(t, name+"-out", 1)
	return b.Consume(t, name+"-out")
}

func rowsReachATopicUnderTheirKeys(t *testing.T, b *kafkatest.Broker) {
	arrivals := topicPair(t, b, "sink")
	p, producer := projecttest.New(t, fmt.Sprintf(topicToTopic, b.Address, "sink")+fourZones), b.Producer(t, "")
	p.WantRun("ok ok ok ok ok ok")
	for n := range 2 {
		projecttest.Must(t, producer.SendMessages(numberedMessages("sink-in", n, n+1)))
		p.WantRun("ok unchanged ok ok ok ok")
		p.WantRun("unchanged unchanged unchanged unchanged unchanged unchanged")
		select {
		case m := <-arrivals:
			got, want := string(m.Key)+string(m.Value), fmt.Sprintf(`[%d]{"n": %[1]d, "odd": %d}`, n, 2*n+1)
			if got != want {
				t.Errorf("the topic got %s, want %s", got, want)
			}
		case <-time.After(time.Minute):
			t.Fatal("the topic got nothing")
		}
	}
}

const toTopic = `
kafka: {brokers: ["%s"]}
sinks: {out: {topic: %s, key: n, protected: true}}
pipelines: {main: {steps: [{sql: %q, to: raw.out}, {sql: from raw.out, sink: out, mode: append}]}}
`

// messagesIn returns how many messages each partition of a topic has had.
func messagesIn(t *testing.T, b *kafkatest.Broker, topic string) string {
	client := b.Client(t)
	partitions, err := client.Partitions(topic)
	projecttest.Must(t, err)
	counts := make([]int64, len(partitions))
	for _, partition := range partitions {
		counts[partition], err = client.GetOffset(topic, partition, sarama.OffsetNewest)
		projecttest.Must(t, err)
	}
	return fmt.Sprint(counts)
}

func aTopicsOwnSizeLimitHolds(t *testing.T, b *kafkatest.Broker) {
	b.CreateTopic(t, "roomy", 1, "max.message.bytes=10000000")
	roomy := fmt.Sprintf(toTopic, b.Address, "roomy", "select 1 as n, repeat('a', 1200000) as text")
	projecttest.New(t, roomy).WantRun("ok ok")
	projecttest.WantContains(t, messagesIn(t, b, "roomy"), "[1]")

	// The last row comes after more than are sent at once.
	b.CreateTopic(t, "tight", 1, "max.message.bytes=100000")
	p := projecttest.New(
		t,
		fmt.Sprintf(
			toTopic,
			b.Address,
			"tight",
			"select n, repeat('a', if(n < 11999, 200, 100000)) as text from range(12000) r(n)",
		),
	)
	projecttest.WantContains(
		t,
		p.WantRun("ok failed")[1].Error,
		"a message has 100031 bytes",
		"takes 99920",
		"max.message.bytes",
	)
	projecttest.WantContains(t, messagesIn(t, b, "tight"), "[0]")
	p.Edit("100000))", "99889))") // to the byte
	p.WantRun("ok ok")
	projecttest.WantContains(t, messagesIn(t, b, "tight"), "[12000]")
}

func keysChooseTheirPartitions(t *testing.T, b *kafkatest.Broker) {
	// The counts for murmur2 are those of Java's BuiltInPartitioner.partitionForKey, for the keys [0] to [99].
	for partitioner, want := range map[string]string{"": "[11 13 20 15 12 21 8]", "murmur2": "[16 12 16 12 17 13 14]"} {
		topic := "keyed" + partitioner
		b.CreateTopic(t, topic, 7)
		p := projecttest.New(t, fmt.Sprintf(toTopic, b.Address, topic, "from range(100) r(n)"))
		if partitioner != "" {
			p.Edit("key: n", "key: n, partitioner: "+partitioner)
		}
		p.WantRun("ok ok")
		projecttest.WantContains(t, messagesIn(t, b, topic), want)
	}
}
