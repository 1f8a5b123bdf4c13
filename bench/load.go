package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const fullEvents = 3_000_000

// events has no personal data, and much for the detector to look at.
const events = `COPY (
	SELECT i AS id, md5(i::VARCHAR)::UUID AS session, 'ORD-2024-' || lpad((hash(i) %% 1000000)::VARCHAR, 6, '0') AS "order",
		1700000000000 + i * 37 AS millis, TIMESTAMP '2024-01-01' + to_seconds(i) AS "at", ['web', 'store', 'partner'][1 + i %% 3] AS channel,
		(hash(i * 3) %% 50000 / 100)::DECIMAL(9, 2) AS price, 'left parcel ' || hash(i * 5) %% 1000 || ' with a neighbour after two attempts' AS note
	FROM range(%.0f) t(i)) TO 'events.csv'`

// load scans a CSV file into an open table, beside DuckDB's own copy of it to Parquet.
func load(ctx context.Context, s settings, card *scorecard) (err error) {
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
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "generate.sql"), fmt.Appendf(nil, events, s.scale*fullEvents), 0o600),
		os.WriteFile(filepath.Join(dir, "plain.sql"), []byte("COPY (FROM 'events.csv') TO 'events.parquet'"), 0o600),
		new(cost).measure(ctx, dir, nil, self, "-duckdb", "generate.sql"))
	var governed, plain cost
	for round := 0; round < s.rounds && err == nil; round++ {
		err = errors.Join(
			os.RemoveAll(filepath.Join(dir, ".sluice")),
			plain.measure(ctx, dir, nil, self, "-duckdb", "plain.sql"),
			governed.measure(ctx, dir, []string{"SLUICE_KEY_FILE=" + filepath.Join(dir, "key")}, sluice, "ingest", "events.csv", "--to", "raw.events"))
	}
	if err == nil {
		card.ratio("time", "s", median(governed.seconds), median(plain.seconds), 1.3)
	}
	return err
}
