package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const (
	fullEvents  = 3_000_000
	largeEvents = 33_000_000
)

// events writes a CSV file that has no personal data, but much for the detector to scan.
const events = `COPY (
	SELECT i AS id, md5(i::VARCHAR)::UUID AS session,
		'ORD-2024-' || lpad((hash(i) %% 1000000)::VARCHAR, 6, '0') AS "order",
		1700000000000 + i * 37 AS millis, TIMESTAMP '2024-01-01' + to_seconds(i) AS "at",
		['web', 'store', 'partner'][1 + i %% 3] AS channel,
		(hash(i * 3) %% 50000 / 100)::DECIMAL(9, 2) AS price,
		'left parcel ' || hash(i * 5) %% 1000 || ' with a neighbour after two attempts' AS note
	FROM range(%.0f) t(i)) TO 'events.csv'`

// eventLake is a folder with events.csv.
type eventLake struct{ dir, self, sluice string }

func withEvents(ctx context.Context, s settings, rows float64, use func(eventLake) error) (err error) {
	self, errSelf := os.Executable()
	sluice, errSluice := filepath.Abs(s.sluice)
	if err := errors.Join(errSelf, errSluice); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "sluice-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	l := eventLake{dir: dir, self: self, sluice: sluice}
	if err := l.duckDB(ctx, new(cost), fmt.Sprintf(events, s.scale*rows)); err != nil {
		return err
	}
	return use(l)
}

func (l eventLake) duckDB(ctx context.Context, c *cost, statement string) error {
	if err := os.WriteFile(filepath.Join(l.dir, "script.sql"), []byte(statement), 0o600); err != nil {
		return err
	}
	return c.measure(ctx, l.dir, nil, l.self, "-duckdb", "script.sql")
}

func (l eventLake) ingest(ctx context.Context, c *cost, area string) error {
	if err := os.RemoveAll(filepath.Join(l.dir, ".sluice")); err != nil {
		return err
	}
	env := []string{"SLUICE_KEY_FILE=" + filepath.Join(l.dir, "key")}
	return c.measure(ctx, l.dir, env, l.sluice, "ingest", "events.csv", "--to", "raw.events", "--area", area)
}

// load times loading a CSV file into an open table, which is scanned, and into a sealed one. It compares both with
// DuckDB copying the file to Parquet.
func load(ctx context.Context, s settings, card *scorecard) error {
	return withEvents(ctx, s, fullEvents, func(l eventLake) error {
		var plain, open, sealed cost
		for range s.rounds {
			if err := l.duckDB(ctx, &plain, "COPY (FROM 'events.csv') TO 'events.parquet'"); err != nil {
				return err
			}
			if err := l.ingest(ctx, &open, "open"); err != nil {
				return err
			}
			if err := l.ingest(ctx, &sealed, "protected"); err != nil {
				return err
			}
		}
		card.ratio("open: time", "s", median(open.seconds), median(plain.seconds), 1.3)
		card.ratio("open: processor time", "s", median(open.processor), median(plain.processor), 1.3)
		card.ratio("protected: time", "s", median(sealed.seconds), median(plain.seconds), 1.1)
		card.ratio("protected: processor time", "s", median(sealed.processor), median(plain.processor), 1.1)
		return nil
	})
}

// large loads 5 GB of CSV into a protected area, once, and compares its peak memory with 1 GB.
func large(ctx context.Context, s settings, card *scorecard) error {
	return withEvents(ctx, s, largeEvents, func(l eventLake) error {
		var c cost
		file, err := os.Stat(filepath.Join(l.dir, "events.csv"))
		if err != nil {
			return err
		}
		if err := l.ingest(ctx, &c, "protected"); err != nil {
			return err
		}
		fmt.Printf("  %.2f GB in %.0f s, with %.0f s of processor time\n",
			float64(file.Size())/1e9, c.seconds[0], c.processor[0])
		card.ratio("peak memory", "MB", c.megabytes[0], 1000, 1)
		return nil
	})
}
