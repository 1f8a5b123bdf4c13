//go:build integration

package streaming_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/kafkatest"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
	"github.com/sluice-data/sluice/internal/contract"
)

func TestIntegrationKafka(t *testing.T) {
	broker := kafkatest.Start(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *kafkatest.Broker)
	}{
		{"drain", aRunDrainsAllPartitions},
		{"transactions", onlyCommittedTransactionsAreRead},
		{"gaps", missingMessagesAreReported},
		{"anew", aTopicThatIsMadeAnewIsReadWhole},
		{"no id", offsetsWithoutATopicIDGoOn},
		{"compacted", aCompactedTopicIsReadPastItsEmptyBatches},
		{"sasl", signingInOverTLS},
		{"registry", aRegisteredTopicIsMadeAndRead},
		{"sink", rowsReachATopicUnderTheirKeys},
		{"sizes", aTopicsOwnSizeLimitHolds},
		{"partitions", keysChooseTheirPartitions},
		{"lagoons", lagoonsShipOnceInATopic},
		{"faults", killsAndARestartLeaveEachMessageOnce},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, broker) })
	}
}

const fromTopic = `
kafka: {brokers: ["%s"]}
sources: {numbers: {topic: %s, columns: {n: {class: public, type: bigint}}}}
pipelines: {live: {steps: [{from: numbers, to: raw.numbers, trigger: {every: 100ms}}]}}
`

// topicProject makes a topic of three partitions, and a project that loads it.
func topicProject(t *testing.T, b *kafkatest.Broker, topic string) *projecttest.Project {
	b.CreateTopic(t, topic, 3)
	return projecttest.New(t, fmt.Sprintf(fromTopic, b.Address, topic))
}

// numberedMessages returns a message for each number in [from, to), spread over three partitions.
func numberedMessages(topic string, from, to int) (all []*sarama.ProducerMessage) {
	for n := from; n < to; n++ {
		all = append(
			all,
			&sarama.ProducerMessage{
				Topic:     topic,
				Partition: int32(n % 3),
				Value:     sarama.StringEncoder(fmt.Sprintf(`{"n": %d}`, n)),
			},
		)
	}
	return all
}

// followInBackground follows the project until the test ends.
func followInBackground(p *projecttest.Project) {
	ctx, stop := context.WithCancel(p.T.Context())
	var follower sync.WaitGroup
	follower.Go(func() { p.Follow(ctx, projecttest.Owner, executor.RunOptions{}) })
	p.T.Cleanup(func() { stop(); follower.Wait() })
}

func aRunDrainsAllPartitions(t *testing.T, b *kafkatest.Broker) {
	p, producer := topicProject(t, b, "drain"), b.Producer(t, "")
	p.WantRun("ok ok")
	// They are more than one micro-batch takes.
	projecttest.Must(t, producer.SendMessages(numberedMessages("drain", 0, 120_000)))
	projecttest.Must(t, producer.SendMessages([]*sarama.ProducerMessage{
		{Topic: "drain", Value: sarama.StringEncoder(`{"n": broken`)},
		{Topic: "drain", Value: sarama.StringEncoder("\xff\xfe")},
		{
			Topic: "drain",
			Key:   sarama.StringEncoder("car"),
			Value: sarama.StringEncoder(`{"n": -1}`),
			Headers: []sarama.RecordHeader{
				{Key: []byte("unit"), Value: []byte("km/h")}, {Key: []byte("trace"), Value: []byte{0xff, 0}},
			},
		},
		{Topic: "drain", Key: sarama.StringEncoder("a tombstone")},
	}))
	p.WantRun("ok ok")
	p.WantRun("unchanged unchanged")
	p.WantRows(
		"SELECT _partition, count(*), count(DISTINCT n) FROM raw.numbers WHERE n % 3 = _partition GROUP BY 1 ORDER BY 1",
		"0 40000 40000; 1 40000 40000; 2 40000 40000",
	)
	p.WantRows(
		"SELECT _metadata->>'key', _metadata->>'unit', _metadata->>'trace', _offset FROM raw.numbers WHERE n IS NULL OR n < 0",
		"car km/h base64:/wA= 40002",
	)
	p.WantRows("SELECT _offset FROM raw.numbers_dead_letters ORDER BY 1", "40000; 40001")

	// After a fix to the source, a replay reads them all again, with one commit.
	p.Edit("type: bigint", "type: string")
	version := p.Describe("raw.numbers").Version
	if replayed := p.WantRunWith(replay("raw.numbers"), "ok ok")[0]; replayed.Version != version+1 {
		t.Errorf("the replay went from version %d to %d", version, replayed.Version)
	}
	p.WantRows(
		"SELECT count(*), typeof(any_value(n)), (SELECT count(*) FROM raw.numbers_dead_letters) FROM raw.numbers",
		"120001 VARCHAR 2",
	)
	p.WantRun("unchanged unchanged")
}

func onlyCommittedTransactionsAreRead(t *testing.T, b *kafkatest.Broker) {
	p, producer := topicProject(t, b, "deals"), b.Producer(t, "dealer")
	begin := func(from, to int) {
		projecttest.Must(t, producer.BeginTxn())
		projecttest.Must(t, producer.SendMessages(numberedMessages("deals", from, to)))
	}
	for i, end := range []func() error{producer.AbortTxn, producer.CommitTxn, producer.AbortTxn, producer.AbortTxn, producer.CommitTxn, producer.AbortTxn} {
		begin(10*i, 10*i+10)
		projecttest.Must(t, end())
	}
	begin(60, 70)
	const tens = "SELECT n // 10, count(*) FROM raw.numbers GROUP BY 1 ORDER BY 1"
	p.WantRun("ok ok")
	p.WantRun("unchanged unchanged")
	p.WantRows(tens, "1 10; 4 10")
	followInBackground(p)
	projecttest.Must(t, producer.CommitTxn())
	p.AwaitRows(tens, "1 10; 4 10; 6 10")
	// The other partitions end in a marker.
	begin(70, 71)
	projecttest.Must(t, producer.CommitTxn())
	p.AwaitRows(tens, "1 10; 4 10; 6 10; 7 1")
}

func missingMessagesAreReported(t *testing.T, b *kafkatest.Broker) {
	p, producer, admin := topicProject(t, b, "gaps"), b.Producer(t, ""), b.Admin(t)
	projecttest.Must(t, producer.SendMessages(numberedMessages("gaps", 0, 3)))
	p.WantRun("ok ok")
	projecttest.Must(t, producer.SendMessages(numberedMessages("gaps", 3, 12)))
	projecttest.Must(t, admin.DeleteRecords("gaps", map[int32]int64{0: 3}))
	projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok unchanged")[0].Notes), "up to 2 messages of partition 0")
	p.WantRows("SELECT n FROM raw.numbers WHERE _partition = 0 ORDER BY 1", "0; 9")
	projecttest.WantContains(
		t,
		p.WantRunWith(replay("raw.numbers"), "failed blocked")[0].Error,
		"no longer has all its messages",
	)
	projecttest.Must(t, admin.DeleteTopic("gaps"))
	awaitFailure(p, "no topic gaps")
}

// recreateTopic replaces a topic with one that has a message for each number in [from, to).
func recreateTopic(t *testing.T, b *kafkatest.Broker, topic string, partitions int32, from, to int) {
	b.DeleteTopic(t, topic)
	b.CreateTopic(t, topic, partitions)
	messages := numberedMessages(topic, from, to)
	for i, m := range messages {
		m.Partition = int32(i) % partitions
	}
	projecttest.Must(t, b.Producer(t, "").SendMessages(messages))
}

const allNumbers = "SELECT count(*), count(DISTINCT n), max(n) FROM raw.numbers"

func aTopicThatIsMadeAnewIsReadWhole(t *testing.T, b *kafkatest.Broker) {
	p := topicProject(t, b, "anew")
	projecttest.Must(t, b.Producer(t, "").SendMessages(numberedMessages("anew", 0, 6)))
	p.WantRun("ok ok")
	// It has as many messages as the old one, then more, and then fewer.
	for _, span := range [][2]int{{6, 12}, {12, 21}, {21, 22}} {
		recreateTopic(t, b, "anew", 3, span[0], span[1])
		projecttest.WantContains(t, fmt.Sprint(p.WantRun("ok unchanged")[0].Notes), "made anew")
		p.WantRows(allNumbers, fmt.Sprint(span[1], span[1], span[1]-1))
	}
	p.WantRun("unchanged unchanged")

	// A follower keeps its connection, and has to find the new partition too.
	followInBackground(p)
	projecttest.Must(t, b.Producer(t, "").SendMessages(numberedMessages("anew", 22, 23)))
	p.AwaitRows(allNumbers, "23 23 22")
	recreateTopic(t, b, "anew", 4, 23, 40)
	p.AwaitRows(allNumbers, "40 40 39")
}

func offsetsWithoutATopicIDGoOn(t *testing.T, b *kafkatest.Broker) {
	p := topicProject(t, b, "earlier")
	projecttest.Must(t, b.Producer(t, "").SendMessages(numberedMessages("earlier", 0, 6)))
	p.WantRun("ok ok")
	store, key := p.Service().Store, catalog.Key{Kind: "table_memory", ID: "raw.numbers"}
	memory, _, err := catalog.Read[map[string]json.RawMessage](t.Context(), store, key)
	projecttest.Must(t, err)
	if memory["topic_id"] == nil {
		t.Fatal("the offsets have no id to take away")
	}
	delete(memory, "topic_id")
	var change catalog.Change
	change.PutJSON(key, memory)
	projecttest.Must(t, store.Commit(t.Context(), change))

	// The run commits nothing, and learns the id all the same.
	p.WantRun("unchanged unchanged")
	recreateTopic(t, b, "earlier", 3, 6, 15)
	p.WantRun("ok unchanged")
	p.WantRows(allNumbers, "15 15 14")
}

func aCompactedTopicIsReadPastItsEmptyBatches(t *testing.T, b *kafkatest.Broker) {
	b.CreateTopic(t, "compacted", 1, "cleanup.policy=compact", "segment.bytes=1048576", "min.cleanable.dirty.ratio=0")
	first, second := b.IdempotentProducer(t), b.IdempotentProducer(t)
	send := func(producer sarama.SyncProducer, key string, n, padding int) {
		value := fmt.Sprintf(`{"n": %d}`, n) + strings.Repeat(" ", padding)
		_, _, err := producer.SendMessage(
			&sarama.ProducerMessage{
				Topic: "compacted",
				Key:   sarama.StringEncoder(key),
				Value: sarama.StringEncoder(value),
			},
		)
		projecttest.Must(t, err)
	}
	// Each large message ends a segment.
	send(first, "kept", 0, 0)
	send(first, "overwritten", 1, 600_000)
	send(second, "overwritten", 2, 600_000)
	send(second, "last", 3, 600_000)
	leader, err := b.Client(t).Leader("compacted", 0)
	projecttest.Must(t, err)
	request := &sarama.FetchRequest{Version: 10, MaxBytes: 1 << 20, SessionEpoch: -1}
	request.AddBlock("compacted", 0, 1, 1<<20, -1)
	for limit := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		response, err := leader.Fetch(request)
		projecttest.Must(t, err)
		if len(response.GetBlock("compacted", 0).RecordsSet) == 0 {
			break
		}
		if time.Now().After(limit) {
			t.Fatal("compaction leaves no segment that ends in an empty batch")
		}
	}
	p := projecttest.New(t, fmt.Sprintf(fromTopic, b.Address, "compacted"))
	p.WantRun("ok ok")
	p.WantRun("unchanged unchanged")
	p.WantRows("SELECT n FROM raw.numbers ORDER BY 1", "0; 2; 3")
}

// awaitFailure runs the project until it fails as wanted, since a broker may learn of a topic's change with a delay.
func awaitFailure(p *projecttest.Project, want string) {
	got := firstStepError(p)
	for limit := time.Now().Add(20 * time.Second); !strings.Contains(got, want) && time.Now().Before(limit); {
		got = firstStepError(p)
	}
	projecttest.WantContains(p.T, got, want)
}

// firstStepError runs the project, and returns the error of its first step.
func firstStepError(p *projecttest.Project) string {
	report, err := p.Run(p.T.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(p.T, err)
	return report.Steps[0].Error
}

func signingInOverTLS(t *testing.T, b *kafkatest.Broker) {
	p, producer := topicProject(t, b, "secure"), b.Producer(t, "")
	t.Setenv("SLUICE_KAFKA_USER", kafkatest.User)
	reach := func(settings, password string) {
		t.Setenv("SLUICE_KAFKA_PASSWORD", password)
		p.WriteFile(
			"sluice.yaml",
			"version: 1"+strings.Replace(fmt.Sprintf(fromTopic, b.Secure, "secure"), `"]}`, `"], `+settings+"}", 1),
		)
		p.Reopen()
	}
	for i, mechanism := range []string{"scram-sha-512", "scram-sha-256", "plain"} {
		projecttest.Must(t, producer.SendMessages(numberedMessages("secure", i, i+1)))
		settings := fmt.Sprintf("ca_file: %q, sasl: %s", b.CAFile, mechanism)
		reach(settings, "a-wrong-one")
		refusal := firstStepError(p)
		projecttest.WantContains(t, refusal, "refused", "SLUICE_KAFKA_PASSWORD")
		if strings.Contains(refusal, "a-wrong-one") {
			t.Errorf("the password is in: %s", refusal)
		}
		reach(settings, kafkatest.Password)
		if failure := firstStepError(p); failure != "" {
			t.Fatal(failure)
		}
		p.WantRows("SELECT count(*) FROM raw.numbers", fmt.Sprint(i+1))
	}
	reach("tls: true, sasl: plain", kafkatest.Password)
	projecttest.WantContains(t, firstStepError(p), "certificate", "ca_file")
}

func aRegisteredTopicIsMadeAndRead(t *testing.T, b *kafkatest.Broker) {
	p := projecttest.New(t, fmt.Sprintf("kafka: {brokers: [%q]}\n", b.Address))
	followInBackground(p)
	speed := contract.Registration{
		SourceName: "speed",
		DataType:   "timeSeries",
		TimeSeries: &contract.RegisteredSeries{ValueField: "kmh", TimestampField: "at", MeasurementName: "speeds"},
	}
	for i := range int32(2) {
		registered, err := p.Service().Registrar.Register(t.Context(), projecttest.Owner, speed)
		projecttest.Must(t, err)
		_, _, err = b.Producer(t, "").SendMessage(
			&sarama.ProducerMessage{
				Topic:     registered.Topic,
				Partition: i,
				Value:     sarama.StringEncoder(`{"kmh": "50", "at": 1700000000}`),
			},
		)
		projecttest.Must(t, err)
		p.AwaitRows("SELECT sum(kmh) FROM raw.speeds", fmt.Sprint(50*(i+1)))
	}
}

func killsAndARestartLeaveEachMessageOnce(t *testing.T, b *kafkatest.Broker) {
	kills, total := 4, 40_000
	if os.Getenv("SLUICE_TEST_FULL") == "1" {
		kills, total = 20, 1_000_000
	}
	p, producer := topicProject(t, b, "faults"), b.Producer(t, "")
	p.Edit("100ms}}", `100ms}}, {sql: "SELECT n FROM raw.numbers", stream: true, to: harmonized.numbers}`)
	p.WantRun("ok ok ok")
	t.Setenv(projecttest.ChildFollowsVariable, "1")
	kill := func(child *exec.Cmd) {
		projecttest.Must(t, child.Process.Kill())
		err := child.Wait()
		if child.ProcessState.Exited() {
			t.Fatalf("a follower ended by itself: %v", err)
		}
	}
	const slicesPerKill = 20
	sent, random := 0, rand.New(rand.NewPCG(4, 5))
	sendSlice := func() {
		size := min(total/kills/slicesPerKill, total-sent)
		projecttest.Must(t, producer.SendMessages(numberedMessages("faults", sent, sent+size)))
		sent += size
	}
	awaitCommit := func() {
		version := p.Describe("raw.numbers").Version
		sendSlice()
		for limit := time.Now().Add(2 * time.Minute); p.Describe("raw.numbers").Version == version; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("nothing is committed after %d messages", sent)
			}
		}
	}
	var second *exec.Cmd
	for round := range kills {
		child := p.StartChild()
		if round == kills/2 {
			second = p.StartChild()
		}
		// Each follower is at work before it is struck, and the one that loses its broker must find it again.
		awaitCommit()
		if round == kills/4 {
			sendSlice()
			b.Restart(t)
			producer = b.Producer(t, "")
			sendSlice()
			p.AwaitRows("SELECT count(*) FROM raw.numbers", fmt.Sprint(sent))
		}
		for sent < (round+1)*total/kills {
			sendSlice()
			time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		}
		kill(child)
		if round == kills*3/4 {
			kill(second)
		}
		t.Logf("kill %d: %d sent, %d loaded", round+1, sent, p.Describe("raw.numbers").Rows)
	}
	if failure := firstStepError(p); failure != "" {
		t.Fatal(failure)
	}
	for _, table := range []string{"raw.numbers", "harmonized.numbers"} {
		p.WantRows(
			"SELECT count(*), count(DISTINCT n), min(n), max(n) FROM "+table,
			fmt.Sprint(total, total, 0, total-1),
		)
	}
	p.WantVerified()
}
