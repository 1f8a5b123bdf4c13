//go:build integration

package executor_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/sluice-data/sluice/api"
	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/connector/kafkatest"
	"github.com/sluice-data/sluice/internal/contract"
)

const lakeOfTopic = `
kafka: {brokers: [%q]}
lagoons: {topic: shipments}
users: {edge: {roles: [system]}}
sources: {strict: {http: true, columns: {n: public, word: public}}}
pipelines: {live: {steps: [{from: strict, to: raw.strict, area: protected}]}}
`

const lagoonOfTopic = `
kafka: {brokers: [%q]}
lagoon: {name: %s, lake: "http://%s", topic: shipments, forward: raw.%s}
sources: {sensors: {http: true, columns: {n: {class: public, type: bigint}, word: sensitive}}}
pipelines: {live: {steps: [{from: sensors, to: raw.%[4]s, area: protected}]}}
`

// serveAt serves the project until stop is called, and returns the address that it got.
func (p *project) serveAt(address string) (_ string, stop func()) {
	listener, err := net.Listen("tcp", address)
	must(p.t, err)
	ctx, cancel := context.WithCancel(p.t.Context())
	served, opened := make(chan error, 1), p.open()
	go func() { served <- api.Serve(ctx, listener, opened, api.Options{Log: slog.New(slog.DiscardHandler)}) }()
	stop = sync.OnceFunc(func() { cancel(); must(p.t, <-served) })
	p.t.Cleanup(stop)
	return listener.Addr().String(), stop
}

// notes sends the messages, runs the project, and returns the run's notes.
func (p *project) notes(messages ...string) string {
	if len(messages) > 0 {
		p.send(messages...)
	}
	report, err := p.Run(p.t.Context(), owner, executor.RunOptions{})
	must(p.t, err)
	return strings.Join(report.Notes, "\n")
}

func lagoonsShipOnceInATopic(t *testing.T, b *kafkatest.Broker) {
	b.CreateTopic(t, "shipments", 1)
	topic, producer := b.Consume(t, "shipments"), b.Producer(t, "")
	lake := newProject(t, fmt.Sprintf(lakeOfTopic, b.Address))
	lagoon := func(name, address, table string) *project {
		p := &project{t: t, dir: t.TempDir()}
		p.write("sluice.yaml", "version: 1"+fmt.Sprintf(lagoonOfTopic, b.Address, name, address, table))
		p.reopen()
		return p
	}
	token, err := lake.Service().CreateToken(t.Context(), owner, contract.TokenRequest{User: "edge"})
	must(t, err)
	t.Setenv("SLUICE_LAKE_TOKEN", token.Secret)
	take := func(n int) (all []*sarama.ProducerMessage) {
		for range n {
			select {
			case m := <-topic:
				if text := string(m.Value); strings.Contains(text, "secret") || strings.Contains(text, token.Secret) {
					t.Error("the topic has a protected value or the token in clear")
				}
				all = append(all, &sarama.ProducerMessage{Topic: m.Topic, Value: sarama.ByteEncoder(m.Value)})
			case <-time.After(time.Minute):
				t.Fatalf("the topic got %d messages, want %d", len(all), n)
			}
		}
		return all
	}
	wantQuiet := func(notes string) {
		if t.Helper(); notes != "" {
			t.Fatal(notes)
		}
	}
	const numbers = "SELECT list(n ORDER BY n)::VARCHAR FROM raw.words"

	// The shipment that the lake refuses is ahead of the other lagoon's.
	address, stop := lake.serveAt("127.0.0.1:0")
	north, south := lagoon("north", address, "words"), lagoon("south", address, "strict")
	wantQuiet(south.notes(`{"n": 9, "word": "secret"}`) + north.notes(`{"n": 1, "word": "secret"}`))
	first := take(2)[1:]
	lake.eventually(numbers, "[1]")
	stop()
	wantIn(t, lake.notes(), "raw.strict of the lagoon south", "word is sensitive")

	// The lake is down, and one row is larger than a message may be. The lake stops with half of it, which its next run reads again.
	wantIn(
		t,
		north.notes(fmt.Sprintf(`{"n": 2, "word": %q}`, strings.Repeat("secret", 200_000))),
		"wait for the lake in the topic",
	)
	pieces := take(3)
	must(t, b.Admin(t).DeleteRecords("shipments", map[int32]int64{0: 5}))
	must(
		t,
		producer.SendMessages(
			[]*sarama.ProducerMessage{{Topic: "shipments", Value: sarama.StringEncoder("noise")}, first[0], pieces[0]},
		),
	)
	wantIn(t, lake.notes(), "deleted up to 3", "message 5 of partition 0", "not encrypted to this lake's key")
	lake.wantRows(numbers, "[1]")
	must(t, producer.SendMessages(pieces[1:]))
	wantQuiet(lake.notes())
	lake.wantRows("SELECT n, length(word) FROM raw.words ORDER BY n", "1 6; 2 1200000")
	take(5)

	// The brokers are out of reach, and then the token is revoked while its shipment waits.
	north.edit(b.Address, address)
	wantIn(t, north.notes(`{"n": 3}`), "the brokers did not take it")
	north.edit(`["`+address, `["`+b.Address)
	north.notes()
	take(1)
	must(t, lake.Service().RevokeToken(t.Context(), owner, token.ID))
	wantIn(t, lake.notes(), "the token was revoked")
	lake.wantRows(numbers, "[1, 2]")

	// What the lake passed over comes by HTTP, and then the topic is used again.
	token, err = lake.Service().CreateToken(t.Context(), owner, contract.TokenRequest{User: "edge"})
	must(t, err)
	t.Setenv("SLUICE_LAKE_TOKEN", token.Secret)
	lake.edit("word: public", "word: sensitive")
	_, stop = lake.serveAt(address)
	wantQuiet(north.notes() + north.notes(`{"n": 4}`) + south.notes())
	take(1)
	lake.eventually(numbers, "[1, 2, 3, 4]")
	lake.eventually("SELECT n FROM raw.strict", "9")
	north.edit("topic: shipments", "topic: other")
	wantIn(t, north.notes(), "does not read the topic other")
	north.edit("topic: other", "topic: shipments")
	wantQuiet(north.notes())

	stop()
	awaitNote := func(want string) {
		got := lake.notes()
		for limit := time.Now().Add(20 * time.Second); !strings.Contains(got, want) && time.Now().Before(limit); {
			got = lake.notes()
		}
		wantIn(t, got, want)
	}
	must(t, b.Admin(t).DeleteTopic("shipments"))
	awaitNote("no topic shipments")
	b.CreateTopic(t, "shipments", 1)
	awaitNote("is read from its start")
	wantQuiet(lake.notes())

	// The next topic takes only small pieces, and has more of them than the lake has read of the last.
	north.notes(`{"n": 5}`)
	wantQuiet(lake.notes())
	b.DeleteTopic(t, "shipments")
	b.CreateTopic(t, "shipments", 1, "max.message.bytes=100000")
	wantIn(
		t,
		north.notes(fmt.Sprintf(`{"n": 6, "word": %q}`, strings.Repeat("secret", 50_000))),
		"wait for the lake in the topic",
	)
	wantIn(t, lake.notes(), "is read from its start")
	lake.wantRows(numbers, "[1, 2, 3, 4, 5, 6]")
}
