package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	accountCount = 1000
	// lookup gets a new id each time, as part of its text. So neither side is asked the same statement in a row.
	lookup = "select name, balance from raw.accounts where id = %d"
)

// wire looks up single rows of a small protected table: over PostgreSQL's protocol, and over the HTTP of a release
// that had no other.
func wire(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) (err error) {
		current := newLake(w.sluice, filepath.Join(w.root, "current"))
		released := newLake(s.released, filepath.Join(w.root, "released"))
		defer func() { err = errors.Join(err, current.close(), released.close()) }()
		if err := current.serveAccounts(ctx, "--sql-listen", "127.0.0.1:0"); err != nil {
			return err
		}
		if err := released.serveAccounts(ctx); err != nil {
			return err
		}
		var overWire, overHTTP []func() error
		for range clientCount {
			client, err := current.wireClient(ctx)
			if err != nil {
				return err
			}
			overWire = append(overWire, client)
			overHTTP = append(overHTTP, released.httpClient(ctx))
		}
		length := max(time.Duration(s.scale*float64(4*time.Second)), time.Second/2)
		ours, theirs := takeTurns(ctx, s.rounds, length/2, overWire[:1], overHTTP[:1])
		card.ratio("one client, median", "ms", ours.percentile(50), theirs.percentile(50), 0.25)
		failures := slices.Concat(ours.errors, theirs.errors)

		ours, theirs = takeTurns(ctx, s.rounds, length, overWire, overHTTP)
		card.ratio("64 clients, 99th percentile", "ms", ours.percentile(99), theirs.percentile(99), 0.2)
		fmt.Printf("  their medians are %.0f ms and %.0f ms, of %d and %d queries\n",
			ours.percentile(50), theirs.percentile(50), len(ours.seconds), len(theirs.seconds))
		card.none("failed queries", slices.Concat(failures, ours.errors, theirs.errors))
		return nil
	})
}

// takeTurns lets two groups of clients work for a length of time each, in turns. A first round warms up.
func takeTurns(ctx context.Context, rounds int, length time.Duration, ours, theirs []func() error) (a, b *tally) {
	work := func(clients []func() error, t *tally) {
		var busy sync.WaitGroup
		until := time.Now().Add(length)
		for _, client := range clients {
			busy.Go(func() { t.repeat(ctx, until, client) })
		}
		busy.Wait()
	}
	work(ours, &tally{})
	work(theirs, &tally{})
	a, b = &tally{}, &tally{}
	for range rounds {
		work(ours, a)
		work(theirs, b)
	}
	return a, b
}

func (l *lake) serveAccounts(ctx context.Context, flags ...string) error {
	if err := l.writeProject(); err != nil {
		return err
	}
	var rows strings.Builder
	rows.WriteString("id,name,balance\n")
	for id := range accountCount {
		fmt.Fprintf(&rows, "%d,%s,%d.25\n", id, accountName(id), id)
	}
	if err := os.WriteFile(filepath.Join(l.dir, "accounts.csv"), []byte(rows.String()), 0o600); err != nil {
		return err
	}
	if _, err := l.run(ctx, "ingest", "accounts.csv", "--to", "raw.accounts", "--area", "protected"); err != nil {
		return err
	}
	return l.serve(ctx, flags...)
}

func accountName(id int) string { return fmt.Sprint("account ", id) }

func checkAccount(id int, name string) error {
	if name != accountName(id) {
		return fmt.Errorf("the lookup of %d gave %q", id, name)
	}
	return nil
}

// wireClient returns a function that looks up a random account, as one message each way.
func (l *lake) wireClient(ctx context.Context) (func() error, error) {
	conn, err := l.connect(ctx)
	return func() error {
		id := rand.IntN(accountCount)
		results, err := conn.PgConn().Exec(ctx, fmt.Sprintf(lookup, id)).ReadAll()
		if err != nil {
			return err
		}
		if count := len(results[0].Rows); count != 1 {
			return fmt.Errorf("the lookup of %d gave %d rows", id, count)
		}
		return checkAccount(id, string(results[0].Rows[0][0]))
	}, err
}

func (l *lake) httpClient(ctx context.Context) func() error {
	return func() error {
		id := rand.IntN(accountCount)
		a, err := l.call(ctx, "/query", fmt.Sprintf(`{"sql": "`+lookup+`"}`, id))
		if err != nil {
			return err
		}
		var rows []struct{ Name string }
		if json.Unmarshal(a.Rows, &rows) != nil || len(rows) != 1 {
			return fmt.Errorf("the lookup of %d gave %s", id, a.Rows)
		}
		return checkAccount(id, rows[0].Name)
	}
}
