package engine

import (
	"context"
	"errors"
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
