//go:build integration

package streaming_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/executor/internal/connector/kafkatest"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

const oneZone = `
      - {from: numbers, to: raw.numbers, trigger: {every: 10ms}}
      - {sql: "SELECT n, 2 * n + 1 AS odd FROM raw.numbers WHERE n >= 0", stream: true, sink: out}`

// route is a project that a process of its own follows, from the topic NAME-in to NAME-out.
type route struct {
	name     string
	arrivals <-chan *sarama.ConsumerMessage
	// trips has the milliseconds that each message took.
	trips []float64
}

func startRoute(b *testing.B, broker *kafkatest.Broker, name, binaryVariable, steps string) *route {
	binary := os.Getenv(binaryVariable)
	if binary == "" {
		b.Fatalf("set %s to the path of a binary, as `make bench-latency` does", binaryVariable)
	}
	r := &route{name: name, arrivals: topicPair(b, broker, name)}
	dir := b.TempDir()
	definition := "version: 1" + fmt.Sprintf(topicToTopic, broker.Address, name) + steps
	projecttest.Must(b, os.WriteFile(filepath.Join(dir, "sluice.yaml"), []byte(definition), 0o600))
	follower := exec.Command(binary, "run", "--follow")
	follower.Dir = dir
	follower.Env = append(os.Environ(), "SLUICE_KEY_FILE="+filepath.Join(b.TempDir(), "master.key"))
	projecttest.Must(b, follower.Start())
	b.Cleanup(func() {
		_ = follower.Process.Signal(os.Interrupt)
		_ = follower.Wait()
	})
	return r
}

// send times the trip of the number n, and checks what has become of it.
func (r *route) send(b *testing.B, producer sarama.SyncProducer, n int) {
	// The commit that follows a delivery is no part of the next trip. The pause varies, so that messages do not keep
	// in step with a poll.
	time.Sleep(time.Duration(50+n%20) * time.Millisecond)
	started := time.Now()
	projecttest.Must(b, producer.SendMessages(numberedMessages(r.name+"-in", n, n+1)))
	select {
	case m := <-r.arrivals:
		r.trips = append(r.trips, time.Since(started).Seconds()*1000)
		if want := fmt.Sprintf(`{"n": %d, "odd": %d}`, n, 2*n+1); string(m.Value) != want {
			b.Fatalf("the topic %s-out got %s, want %s", r.name, m.Value, want)
		}
	case <-time.After(time.Minute):
		b.Fatalf("the topic %s-out got nothing", r.name)
	}
}

func (r *route) percentile(p int) float64 {
	return slices.Sorted(slices.Values(r.trips))[len(r.trips)*p/100]
}

// BenchmarkTopicToTopic sends one message at a time through each of three projects, in turns: one zone, four zones,
// and four zones with an earlier release.
func BenchmarkTopicToTopic(b *testing.B) {
	broker := kafkatest.Start(b)
	producer := broker.Producer(b, "")
	one := startRoute(b, broker, "one", "SLUICE_TEST_BINARY", oneZone)
	four := startRoute(b, broker, "four", "SLUICE_TEST_BINARY", fourZones)
	released := startRoute(b, broker, "released", "SLUICE_TEST_RELEASED", fourZones)
	routes := []*route{one, four, released}
	for _, r := range routes {
		r.send(b, producer, 0)
		r.trips = nil // the first trip waits for the process to start
	}
	for n := 1; b.Loop(); n++ {
		for _, r := range routes {
			r.send(b, producer, n)
		}
	}
	for _, r := range routes {
		b.ReportMetric(r.percentile(50), r.name+"-median-ms")
		b.ReportMetric(r.percentile(99), r.name+"-p99-ms")
	}
	b.ReportMetric(four.percentile(50)/one.percentile(50), "four/one")
	b.ReportMetric(four.percentile(50)/released.percentile(50), "four/released")
}
