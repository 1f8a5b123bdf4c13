//go:build integration

package streaming_test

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
	"github.com/sluice-data/sluice/executor/internal/projecttest"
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
func serveAt(p *projecttest.Project, address string) (_ string, stop func()) {
	listener, err := net.Listen("tcp", address)
	projecttest.Must(p.T, err)
	ctx, cancel := context.WithCancel(p.T.Context())
	served, opened := make(chan error, 1), p.OpenAnother()
	go func() { served <- api.Serve(ctx, listener, opened, api.Options{Log: slog.New(slog.DiscardHandler)}) }()
	stop = sync.OnceFunc(func() { cancel(); projecttest.Must(p.T, <-served) })
	p.T.Cleanup(stop)
	return listener.Addr().String(), stop
}

// sendAndRun sends the messages, runs the project, and returns the run's notes.
func sendAndRun(p *projecttest.Project, messages ...string) string {
	if len(messages) > 0 {
		p.Send(messages...)
	}
	report, err := p.Run(p.T.Context(), projecttest.Owner, executor.RunOptions{})
	projecttest.Must(p.T, err)
	return strings.Join(report.Notes, "\n")
}

func lagoonsShipOnceInATopic(t *testing.T, b *kafkatest.Broker) {
	b.CreateTopic(t, "shipments", 1)
	topic, producer := b.Consume(t, "shipments"), b.Producer(t, "")
	lake := projecttest.New(t, fmt.Sprintf(lakeOfTopic, b.Address))
	lagoon := func(name, address, table string) *projecttest.Project {
		p := &projecttest.Project{T: t, Dir: t.TempDir()}
		p.WriteFile("sluice.yaml", "version: 1"+fmt.Sprintf(lagoonOfTopic, b.Address, name, address, table))
		p.Reopen()
		return p
	}
	token, err := lake.Service().CreateToken(t.Context(), projecttest.Owner, contract.TokenRequest{User: "edge"})
	projecttest.Must(t, err)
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
		t.Helper()
		if notes != "" {
			t.Fatal(notes)
		}
	}
	const numbers = "SELECT list(n ORDER BY n)::VARCHAR FROM raw.words"

	// The shipment that the lake refuses is ahead of the other lagoon's.
	address, stop := serveAt(lake, "127.0.0.1:0")
	north, south := lagoon("north", address, "words"), lagoon("south", address, "strict")
	wantQuiet(sendAndRun(south, `{"n": 9, "word": "secret"}`) + sendAndRun(north, `{"n": 1, "word": "secret"}`))
	first := take(2)[1:]
	lake.AwaitRows(numbers, "[1]")
	stop()
	projecttest.WantContains(t, sendAndRun(lake), "raw.strict of the lagoon south", "word is sensitive")

	// The lake is down, and one row is larger than a message may be. The lake stops with half of it, which its next run reads again.
	projecttest.WantContains(
		t,
		sendAndRun(north, fmt.Sprintf(`{"n": 2, "word": %q}`, strings.Repeat("secret", 200_000))),
		"wait for the lake in the topic",
	)
	pieces := take(3)
	projecttest.Must(t, b.Admin(t).DeleteRecords("shipments", map[int32]int64{0: 5}))
	projecttest.Must(
		t,
		producer.SendMessages(
			[]*sarama.ProducerMessage{{Topic: "shipments", Value: sarama.StringEncoder("noise")}, first[0], pieces[0]},
		),
	)
	projecttest.WantContains(
		t,
		sendAndRun(lake),
		"deleted up to 3",
		"message 5 of partition 0",
		"not encrypted to this lake's key",
	)
	lake.WantRows(numbers, "[1]")
	projecttest.Must(t, producer.SendMessages(pieces[1:]))
	wantQuiet(sendAndRun(lake))
	lake.WantRows("SELECT n, length(word) FROM raw.words ORDER BY n", "1 6; 2 1200000")
	take(5)

	// The brokers are out of reach, and then the token is revoked while its shipment waits.
	north.Edit(b.Address, address)
	projecttest.WantContains(t, sendAndRun(north, `{"n": 3}`), "the brokers did not take it")
	north.Edit(`["`+address, `["`+b.Address)
	sendAndRun(north)
	take(1)
	projecttest.Must(t, lake.Service().RevokeToken(t.Context(), projecttest.Owner, token.ID))
	projecttest.WantContains(t, sendAndRun(lake), "the token was revoked")
	lake.WantRows(numbers, "[1, 2]")

	// What the lake passed over comes by HTTP, and then the topic is used again.
	token, err = lake.Service().CreateToken(t.Context(), projecttest.Owner, contract.TokenRequest{User: "edge"})
	projecttest.Must(t, err)
	t.Setenv("SLUICE_LAKE_TOKEN", token.Secret)
	lake.Edit("word: public", "word: sensitive")
	_, stop = serveAt(lake, address)
	wantQuiet(sendAndRun(north) + sendAndRun(north, `{"n": 4}`) + sendAndRun(south))
	take(1)
	lake.AwaitRows(numbers, "[1, 2, 3, 4]")
	lake.AwaitRows("SELECT n FROM raw.strict", "9")
	north.Edit("topic: shipments", "topic: other")
	projecttest.WantContains(t, sendAndRun(north), "does not read the topic other")
	north.Edit("topic: other", "topic: shipments")
	wantQuiet(sendAndRun(north))

	stop()
	awaitNote := func(want string) {
		got := sendAndRun(lake)
		for limit := time.Now().Add(20 * time.Second); !strings.Contains(got, want) && time.Now().Before(limit); {
			got = sendAndRun(lake)
		}
		projecttest.WantContains(t, got, want)
	}
	projecttest.Must(t, b.Admin(t).DeleteTopic("shipments"))
	awaitNote("no topic shipments")
	b.CreateTopic(t, "shipments", 1)
	awaitNote("is read from its start")
	wantQuiet(sendAndRun(lake))

	// The next topic takes only small pieces, and has more of them than the lake has read of the last.
	sendAndRun(north, `{"n": 5}`)
	wantQuiet(sendAndRun(lake))
	b.DeleteTopic(t, "shipments")
	b.CreateTopic(t, "shipments", 1, "max.message.bytes=100000")
	projecttest.WantContains(
		t,
		sendAndRun(north, fmt.Sprintf(`{"n": 6, "word": %q}`, strings.Repeat("secret", 50_000))),
		"wait for the lake in the topic",
	)
	projecttest.WantContains(t, sendAndRun(lake), "is read from its start")
	lake.WantRows(numbers, "[1, 2, 3, 4, 5, 6]")
}
