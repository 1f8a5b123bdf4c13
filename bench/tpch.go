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
		var ours, theirs float64
		for number := 1; number <= 22; number++ {
			governed, reference, err := timeTPCH(ctx, conn, plain, number, s.rounds)
			if err != nil {
				return fmt.Errorf("query %d: %w", number, err)
			}
			fmt.Printf("  query %2d: %6.3f / %6.3f s\n", number, governed, reference)
			ours += governed
			theirs += reference
		}
		card.ratio("all 22 queries", "s", ours, theirs, 1.3)
		return nil
	})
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

// timeTPCH returns the median seconds of one query on both sides, which must give the same rows.
func timeTPCH(ctx context.Context, conn *pgx.Conn, plain *sql.DB, number, rounds int) (ours, theirs float64, err error) {
	var query string
	err = plain.QueryRowContext(ctx, "SELECT query FROM tpch_queries() WHERE query_nr = ?", number).Scan(&query)
	if err != nil {
		return 0, 0, err
	}
	query = withZone(query)
	var governed, reference []float64
	for range rounds {
		started := time.Now()
		if _, err := plain.ExecContext(ctx, query); err != nil {
			return 0, 0, err
		}
		reference = append(reference, time.Since(started).Seconds())
		started = time.Now()
		if _, err := conn.PgConn().Exec(ctx, query).ReadAll(); err != nil {
			return 0, 0, err
		}
		governed = append(governed, time.Since(started).Seconds())
	}
	checksum := "SELECT concat(count(*), ' ', sum(hash(r::VARCHAR))) FROM (" + query + ") AS r"
	var got, want string
	err = errors.Join(conn.QueryRow(ctx, checksum).Scan(&got), plain.QueryRowContext(ctx, checksum).Scan(&want))
	if err == nil && got != want {
		err = fmt.Errorf("its rows and their checksum are %s, and in plain DuckDB %s", got, want)
	}
	return median(governed), median(reference), err
}
