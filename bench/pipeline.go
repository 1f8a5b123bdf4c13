package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/internal/sqltext"
)

const fullCustomers = 500_000

// pipeline runs a governed pipeline beside the same SQL in the same DuckDB, each in a process of its own.
func pipeline(ctx context.Context, s settings, card *scorecard) error {
	return withWorkspace(s, func(w workspace) error {
		dir, err := w.workload(ctx, s.scale)
		if err != nil {
			return err
		}
		var governed, plain cost
		for range s.rounds {
			if err := plain.measure(ctx, dir, nil, w.self, "-duckdb", "plain.sql"); err != nil {
				return err
			}
			if err := w.runFromEmpty(ctx, &governed, dir); err != nil {
				return err
			}
		}
		card.ratio("time", "s", median(governed.seconds), median(plain.seconds), 1)
		fmt.Printf("  processor time is %.1f s and %.1f s\n", median(governed.processor), median(plain.processor))
		card.ratio("peak memory", "MB", median(governed.megabytes), median(plain.megabytes), 2)
		return compareResults(ctx, dir, w.env(), w.sluice, results)
	})
}

func runScript(ctx context.Context, file string) error {
	script, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	db, err := sql.Open("duckdb", "")
	if err != nil {
		return err
	}
	if n := os.Getenv("BENCH_CUSTOMERS"); n != "" {
		script = append([]byte("SET VARIABLE customers = "+sqltext.String(n)+"::BIGINT;\n"), script...)
	}
	_, err = db.ExecContext(ctx, string(script))
	return errors.Join(err, db.Close())
}

// comparedTable is a table of the lake, the file that has the same rows, and the query by which both are compared.
type comparedTable struct{ table, file, rows string }

// results pairs each table with the file that plain.sql writes for it. The two sides' pseudonyms differ, so each
// pseudonym is replaced by its number of rows.
var results = []comparedTable{
	{"raw.customers", "raw_customers", "FROM %s"},
	{"raw.orders", "raw_orders", "FROM %s"},
	{"harmonized.customers", "customers", "FROM %s"},
	{"harmonized.orders", "orders", "FROM %s"},
	{"distilled.facts", "facts", "FROM %s"},
	{"delivery.released", "released", "SELECT * REPLACE (count(*) OVER (PARTITION BY id) AS id) FROM %s"},
	// A sum of doubles depends on the order of its terms.
	{"delivery.revenue", "revenue", "SELECT * REPLACE (round(revenue, 2) AS revenue) FROM %s"},
}

func compareResults(ctx context.Context, dir string, env []string, sluice string, tables []comparedTable) (err error) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for _, r := range tables {
		checksum := "SELECT count(*) || ' rows with the checksum ' || sum(hash(r::VARCHAR)) AS result " +
			"FROM (" + r.rows + ") AS r"
		file := sqltext.String(filepath.Join(dir, r.file+".parquet"))
		var want string
		if err := db.QueryRowContext(ctx, fmt.Sprintf(checksum, file)).Scan(&want); err != nil {
			return err
		}
		got, err := queryAsCSV(ctx, dir, env, sluice, fmt.Sprintf(checksum, r.table))
		if err != nil {
			return err
		}
		if string(got) != "result\n"+want+"\n" {
			return fmt.Errorf("%s has %q, and plain.sql gives %q", r.table, got, want)
		}
	}
	fmt.Printf("  all %d tables hold the same rows, pseudonyms aside\n", len(tables))
	return nil
}

// queryAsCSV returns what `sluice query` prints in a project's folder.
func queryAsCSV(ctx context.Context, dir string, env []string, sluice, sql string) ([]byte, error) {
	query := exec.CommandContext(ctx, sluice, "query", sql, "--format", "csv")
	query.Dir = dir
	query.Env = append(os.Environ(), env...)
	query.Stderr = os.Stderr
	return query.Output()
}
