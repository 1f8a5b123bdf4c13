package main

import (
	"bytes"
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

//go:embed tracing.py
var sqlglotScript string

// suite is some queries, with the types of their tables' columns.
type suite struct {
	Queries []string                     `json:"queries"`
	Schema  map[string]map[string]string `json:"schema"`

	db     *sql.DB
	tables map[string]catalog.Relation
}

// traceTPC traces the TPC-H and TPC-DS queries beside sqlglot. Each side goes from their text to every output column's lineage, on one thread.
func traceTPC(ctx context.Context, s settings, card *scorecard) error {
	var suites []*suite
	for name, generator := range map[string]string{"tpch": "dbgen", "tpcds": "dsdgen"} {
		loaded, err := loadSuite(ctx, name, generator)
		if err != nil {
			return err
		}
		defer loaded.db.Close() //nolint:errcheck // it only frees memory
		suites = append(suites, loaded)
	}
	input, err := json.Marshal(suites)
	var ours, theirs []float64
	for i := 0; i < s.rounds && err == nil; i++ {
		started := time.Now()
		err = errors.Join(suites[0].trace(ctx), suites[1].trace(ctx))
		ours = append(ours, time.Since(started).Seconds())
		python := exec.CommandContext(ctx, os.Getenv("SLUICE_TEST_PYTHON"), "-c", sqlglotScript)
		python.Stdin, python.Stderr = bytes.NewReader(input), os.Stderr
		var seconds float64
		printed, failed := python.Output()
		err, theirs = errors.Join(err, failed, json.Unmarshal(printed, &seconds)), append(theirs, seconds)
	}
	if err == nil {
		card.ratio(
			fmt.Sprintf("%d queries: Sluice / sqlglot", len(suites[0].Queries)+len(suites[1].Queries)),
			"s",
			median(ours),
			median(theirs),
			0.2,
		)
	}
	return err
}

func loadSuite(ctx context.Context, name, generator string) (s *suite, err error) {
	s = &suite{Schema: map[string]map[string]string{}, tables: map[string]catalog.Relation{}}
	if s.db, err = sql.Open("duckdb", ""); err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(1)
	var queries, columns []byte
	if _, err = s.db.ExecContext(
		ctx,
		"SET threads = 1; SET delim_join_as_cte = false; CALL "+generator+"(sf = 0)",
	); err == nil {
		err = s.db.QueryRowContext(ctx, "SELECT (SELECT to_json(list(query))::VARCHAR FROM "+name+"_queries()), "+
			"to_json(list([table_name, column_name, data_type] ORDER BY column_index))::VARCHAR FROM duckdb_columns() WHERE NOT internal").Scan(&queries, &columns)
	}
	var all [][3]string
	err = errors.Join(err, json.Unmarshal(queries, &s.Queries), json.Unmarshal(columns, &all))
	for _, c := range all {
		if s.Schema[c[0]] == nil {
			s.Schema[c[0]] = map[string]string{}
		}
		table := "main." + c[0]
		s.Schema[c[0]][c[1]], s.tables[table] = c[2], catalog.Relation{
			Name:    table,
			Columns: append(s.tables[table].Columns, catalog.Column{Name: c[1], Type: c[2]}),
		}
	}
	return s, err
}

func (s *suite) trace(ctx context.Context) error {
	for _, query := range s.Queries {
		var plan []byte
		if err := s.db.QueryRowContext(
			ctx,
			"SELECT json_serialize_plan("+sqltext.String(query)+", optimize := false)::VARCHAR",
		).Scan(
			&plan,
		); err != nil {
			return err
		}
		if _, err := lineage.Trace(plan, s.tables); err != nil {
			return err
		}
	}
	return nil
}
