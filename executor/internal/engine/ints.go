package engine

import (
	"context"
	"database/sql/driver"
	"errors"
	"iter"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// EachInts streams a query of integers, with 0 for NULL. The callback must not use the session.
func (s *Session) EachInts(ctx context.Context, query string, row func([]int64)) error {
	return s.run(ctx, query, func() error {
		rows, err := s.duck.conn.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		for err == nil && rows.Next() {
			var ints []int64
			if ints, err = scanInts(rows); err == nil {
				row(ints)
			}
		}
		return errors.Join(err, rows.Err(), rows.Close())
	})
}

// CreateInts creates a temporary table of integer columns, and fills it with rows that come from Go.
func (s *Session) CreateInts(ctx context.Context, table string, columns []string, rows iter.Seq[[]int32]) error {
	create := "CREATE OR REPLACE TEMP TABLE " + table + " (" + strings.Join(columns, " INTEGER, ") + " INTEGER)"
	if err := s.Exec(ctx, create); err != nil {
		return err
	}
	err := s.duck.conn.Raw(func(driverConn any) error {
		appender, err := duckdb.NewAppender(driverConn.(driver.Conn), "temp", "main", table)
		if err != nil {
			return err
		}
		values := make([]driver.Value, len(columns))
		for row := range rows {
			for i, value := range row {
				values[i] = value
			}
			if err = appender.AppendRow(values...); err != nil {
				break
			}
		}
		return errors.Join(err, appender.Close())
	})
	return s.explain(ctx, err)
}
