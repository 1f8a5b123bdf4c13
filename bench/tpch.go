package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-data/sluice/internal/sqltext"
)

var tpchTables = []string{"customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"}

// tpch runs the 22 queries of TPC-H over protected tables, through a server. Beside it, DuckDB in this process runs
// them over the Parquet files from which the tables were loaded.
func tpch(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) (err error) {
		l := newLake(w.sluice, w.root)
		plain, err := sql.Open("duckdb", "")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, l.close(), plain.Close()) }()
		if err := l.loadTPCH(ctx, plain, s.scale); err != nil {
			return err
		}
		if err := l.serve(ctx, "--sql-listen", "127.0.0.1:0"); err != nil {
			return err
		}
		conn, err := l.connect(ctx)
		if err != nil {
			return err
		}
		return compareTPCH(ctx, conn, plain, s.rounds, card)
	})
}

// compareTPCH runs all queries, round after round, and sums up the median time of each.
func compareTPCH(ctx context.Context, conn *pgx.Conn, plain *sql.DB, rounds int, card *scorecard) error {
	var queries [22]tpchQuery
	for i := range queries {
		const text = "SELECT query FROM tpch_queries() WHERE query_nr = ?"
		if err := plain.QueryRowContext(ctx, text, i+1).Scan(&queries[i].sql); err != nil {
			return err
		}
		queries[i].sql = withZone(queries[i].sql)
	}
	for range rounds {
		for i := range queries {
			if err := queries[i].measure(ctx, conn, plain); err != nil {
				return fmt.Errorf("query %d: %w", i+1, err)
			}
		}
	}
	var ours, theirs, oursAtFirst, theirsAtFirst float64
	for i, q := range queries {
		if err := q.compareRows(ctx, conn, plain); err != nil {
			return fmt.Errorf("query %d: %w", i+1, err)
		}
		ours += median(q.governed)
		theirs += median(q.plain)
		oursAtFirst += q.governed[0]
		theirsAtFirst += q.plain[0]
	}
	card.ratio("all 22 queries", "s", ours, theirs, 1.3)
	fmt.Printf("  the first round, on a new server, takes %.2f times as long\n", oursAtFirst/theirsAtFirst)
	return nil
}

// loadTPCH generates the tables as Parquet files, loads those into the lake, and gives plain a view of each.
func (l *lake) loadTPCH(ctx context.Context, plain *sql.DB, scale float64) error {
	if err := l.writeProject(); err != nil {
		return err
	}
	if _, err := plain.ExecContext(ctx, fmt.Sprintf("CALL dbgen(sf = %g); CREATE SCHEMA raw", scale)); err != nil {
		return err
	}
	for _, table := range tpchTables {
		file := filepath.Join(l.dir, table+".parquet")
		const export = "COPY %[1]s TO %[2]s; DROP TABLE %[1]s; CREATE VIEW raw.%[1]s AS FROM %[2]s"
		if _, err := plain.ExecContext(ctx, fmt.Sprintf(export, table, sqltext.String(file))); err != nil {
			return err
		}
		if _, err := l.run(ctx, "ingest", file, "--to", "raw."+table, "--area", "protected"); err != nil {
			return err
		}
	}
	return nil
}

// tpchTable matches a table's name where the queries have it in a FROM clause: at the start of a line, or after JOIN.
var tpchTable = regexp.MustCompile(`(?m)(^\s+|JOIN )(` + strings.Join(tpchTables, "|") + `)\b`)

// withZone gives a query's tables their zone. In query 9, a line with only `nation` means a column.
func withZone(query string) string {
	var rewritten strings.Builder
	inFrom := false
	for line := range strings.Lines(strings.TrimRight(query, "; \n")) {
		switch first := strings.Fields(line + " .")[0]; first {
		case "FROM", "SELECT", "WHERE", "GROUP", "ORDER":
			inFrom = first == "FROM"
		}
		if inFrom {
			line = tpchTable.ReplaceAllString(line, "${1}raw.$2")
		}
		rewritten.WriteString(line)
	}
	return rewritten.String()
}

// tpchQuery is a query with the seconds that it has taken on each side.
type tpchQuery struct {
	sql             string
	governed, plain []float64
}

func (q *tpchQuery) measure(ctx context.Context, conn *pgx.Conn, plain *sql.DB) error {
	started := time.Now()
	if _, err := plain.ExecContext(ctx, q.sql); err != nil {
		return err
	}
	q.plain = append(q.plain, time.Since(started).Seconds())
	started = time.Now()
	_, err := conn.PgConn().Exec(ctx, q.sql).ReadAll()
	q.governed = append(q.governed, time.Since(started).Seconds())
	return err
}

func (q *tpchQuery) compareRows(ctx context.Context, conn *pgx.Conn, plain *sql.DB) error {
	checksum := "SELECT concat(count(*), ' ', sum(hash(r::VARCHAR))) FROM (" + q.sql + ") AS r"
	var got, want string
	err := errors.Join(conn.QueryRow(ctx, checksum).Scan(&got), plain.QueryRowContext(ctx, checksum).Scan(&want))
	if err == nil && got != want {
		return fmt.Errorf("its rows and their checksum are %s, and in plain DuckDB %s", got, want)
	}
	return err
}
