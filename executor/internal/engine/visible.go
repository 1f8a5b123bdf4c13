package engine

import (
	"context"
	"fmt"
)

// copyName returns the name of the table that holds the visible part of the input at an index.
func copyName(index int) string { return fmt.Sprintf("main.sluice_visible_%d", index) }

// copyVisible makes each input that has a Visible query stand for a copy of that query's result.
//
// A view would not do. DuckDB moves conditions and the keys of joins into it, evaluates them in the order that it
// likes, and plans by the statistics of the files beneath. A copy has no trace of what was left out of it.
func (s *Session) copyVisible(ctx context.Context) error {
	// All copies are made before any input is replaced, since one input may be a view of another.
	copies := map[string]string{}
	for i, table := range s.inputs.Tables {
		if table.Visible == "" {
			continue
		}
		if err := s.Exec(ctx, "CREATE TABLE "+copyName(i)+" AS "+table.Visible); err != nil {
			return fmt.Errorf("applying the row filter and the masks of %s: %w", table.Name, err)
		}
		copies[table.Name] = copyName(i)
	}
	for name, copied := range copies {
		if err := s.defineView(ctx, name, "FROM "+copied); err != nil {
			return err
		}
	}
	return nil
}

// dropCopies frees what copyVisible has made, in a session that is kept.
func (s *Session) dropCopies(ctx context.Context) error {
	for i, table := range s.inputs.Tables {
		if table.Visible == "" {
			continue
		}
		if err := s.Exec(ctx, "DROP TABLE IF EXISTS "+copyName(i)); err != nil {
			return err
		}
	}
	return nil
}
