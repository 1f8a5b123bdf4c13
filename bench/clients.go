package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const clientCount = 64

// clients has many clients read and write, while another process runs a pipeline again and again.
func clients(ctx context.Context, s settings, card *scorecard) error {
	for _, store := range s.stores {
		err := withLake(ctx, s, store, fewTables, func(l *lake) error {
			return l.runClients(ctx, time.Duration(s.scale*float64(time.Minute)), card)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", store, err)
		}
	}
	return nil
}

// tally collects the durations and the errors of repeated work.
type tally struct {
	lock    sync.Mutex
	seconds []float64
	errors  []error
}

func (t *tally) repeat(ctx context.Context, until time.Time, work func() error) {
	for ctx.Err() == nil && time.Now().Before(until) {
		started := time.Now()
		err := work()
		t.lock.Lock()
		t.seconds = append(t.seconds, time.Since(started).Seconds())
		if err != nil {
			t.errors = append(t.errors, err)
		}
		t.lock.Unlock()
	}
}

// percentile returns, in milliseconds, the duration that so many percent of the work have kept to.
func (t *tally) percentile(percent int) float64 {
	sorted := slices.Sorted(slices.Values(t.seconds))
	return 1000 * sorted[len(sorted)*percent/100]
}

// runClients keeps the clients and the pipeline busy for a length of time, and then verifies the audit trail.
func (l *lake) runClients(ctx context.Context, length time.Duration, card *scorecard) error {
	var requests, runs tally
	var busy sync.WaitGroup
	until := time.Now().Add(max(length, time.Second))
	busy.Go(func() {
		runs.repeat(ctx, until, func() error {
			_, err := l.run(ctx, "run", "sales", "--full")
			return err
		})
	})
	for client := range uint64(clientCount) {
		random := rand.New(rand.NewPCG(1, client))
		busy.Go(func() { requests.repeat(ctx, until, func() error { return l.randomRequest(ctx, random) }) })
	}
	busy.Wait()
	verified, err := l.run(ctx, "audit", "verify")
	if err != nil {
		return err
	}
	if len(requests.seconds) == 0 || len(runs.seconds) == 0 {
		return errors.New("the time was up before any work began; use a larger -scale")
	}
	fmt.Printf("  %d requests: median %.0f ms, 99th percentile %.0f ms\n",
		len(requests.seconds), requests.percentile(50), requests.percentile(99))
	fmt.Printf("  %d runs: median %.1f s\n  %s\n", len(runs.seconds), median(runs.seconds), verified)
	card.none("failed requests", requests.errors)
	card.none("failed runs", runs.errors)
	return nil
}

const event = `{"eventType": "COMPLETE", "eventTime": %q, "producer": "https://example.org/bench",
	"schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
	"run": {"runId": "00000000-0000-4000-8000-%012x"}, "job": {"namespace": "bench", "name": "copy%d"},
	"inputs": [{"namespace": "bench", "name": "shared"}], "outputs": [{"namespace": "bench", "name": "copy%[3]d"}]}`

const comment = `{"target": {"dataset": "delivery.purchases"}, "context": "comment", "category": ` +
	`"business", "properties": {"text": "Seen."}}`

// randomRequest sends a random request. Most are read-only questions. The rest read the table that the pipeline is
// rewriting, or write to the same catalog nodes as other clients.
func (l *lake) randomRequest(ctx context.Context, random *rand.Rand) (err error) {
	switch random.IntN(20) {
	case 0:
		const query = `{"sql": "select if(count(*) > 0, sum(amount), error('no rows')) as total ` +
			`from delivery.purchases"}`
		_, err = l.call(ctx, "/query", query)
	case 1:
		body := fmt.Sprintf(event, time.Now().Format(time.RFC3339Nano), random.Int64N(1<<48), random.IntN(20))
		_, err = l.call(ctx, "/lineage", body)
	case 2:
		_, err = l.call(ctx, "/metadata", comment)
	case 3:
		_, err = l.call(ctx, "/datasets/delivery.purchases", "")
	default:
		err = questions[random.IntN(len(questions))].askServer(ctx, l, random.IntN(l.chains))
	}
	return err
}
