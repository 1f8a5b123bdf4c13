package main

import (
	"bytes"
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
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

// traceTPC traces the TPC-H and TPC-DS queries beside sqlglot. Each side goes from their text to every output column's
// lineage, on one thread.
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
	if err != nil {
		return err
	}
	var ours, theirs []float64
	for range s.rounds {
		started := time.Now()
		for _, suite := range suites {
			if err := suite.trace(ctx); err != nil {
				return err
			}
		}
		ours = append(ours, time.Since(started).Seconds())
		seconds, err := timeSQLGlot(ctx, input)
		if err != nil {
			return err
		}
		theirs = append(theirs, seconds)
	}
	what := fmt.Sprintf("%d queries: Sluice / sqlglot", len(suites[0].Queries)+len(suites[1].Queries))
	card.ratio(what, "s", median(ours), median(theirs), 0.2)
	return nil
}

// timeSQLGlot has sqlglot trace the suites, given as JSON, and returns the seconds that it reports.
func timeSQLGlot(ctx context.Context, suites []byte) (seconds float64, err error) {
	python := exec.CommandContext(ctx, os.Getenv("SLUICE_TEST_PYTHON"), "-c", sqlglotScript)
	python.Stdin = bytes.NewReader(suites)
	python.Stderr = os.Stderr
	printed, err := python.Output()
	if err != nil {
		return 0, err
	}
	err = json.Unmarshal(printed, &seconds)
	return seconds, err
}

func loadSuite(ctx context.Context, name, generator string) (s *suite, err error) {
	s = &suite{Schema: map[string]map[string]string{}, tables: map[string]catalog.Relation{}}
	if s.db, err = sql.Open("duckdb", ""); err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(1)
	setup := "SET threads = 1; SET delim_join_as_cte = false; CALL " + generator + "(sf = 0)"
	if _, err := s.db.ExecContext(ctx, setup); err != nil {
		return nil, err
	}
	describe := "SELECT (SELECT to_json(list(query))::VARCHAR FROM " + name + "_queries()), " +
		"to_json(list([table_name, column_name, data_type] ORDER BY column_index))::VARCHAR " +
		"FROM duckdb_columns() WHERE NOT internal"
	var queries, columns []byte
	if err := s.db.QueryRowContext(ctx, describe).Scan(&queries, &columns); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(queries, &s.Queries); err != nil {
		return nil, err
	}
	var all [][3]string
	if err := json.Unmarshal(columns, &all); err != nil {
		return nil, err
	}
	for _, c := range all {
		table, column, columnType := c[0], c[1], c[2]
		if s.Schema[table] == nil {
			s.Schema[table] = map[string]string{}
		}
		s.Schema[table][column] = columnType
		relation := s.tables["main."+table]
		relation.Name = "main." + table
		relation.Columns = append(relation.Columns, catalog.Column{Name: column, Type: columnType})
		s.tables[relation.Name] = relation
	}
	return s, nil
}

func (s *suite) trace(ctx context.Context) error {
	for _, query := range s.Queries {
		var plan []byte
		serialize := "SELECT json_serialize_plan(" + sqltext.String(query) + ", optimize := false)::VARCHAR"
		if err := s.db.QueryRowContext(ctx, serialize).Scan(&plan); err != nil {
			return err
		}
		if _, err := lineage.Trace(plan, s.tables); err != nil {
			return err
		}
	}
	return nil
}
