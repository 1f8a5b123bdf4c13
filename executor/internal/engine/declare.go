package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// tablesWithPaths gives each of the session's tables with the paths of its files.
func (s *Session) tablesWithPaths() iter.Seq2[OpenTable, []string] {
	return func(yield func(OpenTable, []string) bool) {
		rest := s.paths
		for _, table := range s.inputs.Tables {
			count := len(table.Locations)
			if !yield(table, rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// declareInputs makes each input available in DuckDB as zone.table, and no other table. A session that is kept
// reuses an earlier job's view if its definition is the same.
func (s *Session) declareInputs(ctx context.Context) error {
	if err := s.dropOtherViews(ctx); err != nil {
		return err
	}
	for table, paths := range s.tablesWithPaths() {
		if len(table.toLoad) > 0 {
			if err := s.load(ctx, table.input, table.toLoad); err != nil {
				return err
			}
			continue
		}
		selectSQL := strings.ReplaceAll(table.Select, pathsMark, stringList(paths))
		if err := s.defineView(ctx, table.Name, selectSQL); err != nil {
			return fmt.Errorf("reading %s: %w", table.Name, err)
		}
	}
	return s.copyVisible(ctx)
}

func (s *Session) dropOtherViews(ctx context.Context) error {
	for name := range s.views {
		if slices.ContainsFunc(s.inputs.Tables, func(table OpenTable) bool { return table.Name == name }) {
			continue
		}
		s.views[name] = ""
		if err := s.Exec(ctx, "DROP VIEW IF EXISTS "+sqltext.Table(name)); err != nil {
			return err
		}
		delete(s.views, name)
	}
	return nil
}

// defineView creates or replaces a view, unless it is defined that way already.
func (s *Session) defineView(ctx context.Context, name, selectSQL string) error {
	if s.views[name] == selectSQL {
		return nil
	}
	// Binding reads the files' footers, which the first query is about to do anyway.
	statement := "CREATE OR REPLACE VIEW " + sqltext.Table(name) + " WITH (DEFER_BINDING)"
	zone, _, _ := strings.Cut(name, ".")
	if !s.zones[zone] {
		statement = createZone(name) + statement
	}
	s.views[name] = ""
	if err := s.Exec(ctx, statement+" AS "+selectSQL); err != nil {
		return err
	}
	s.views[name] = selectSQL
	s.zones[zone] = true
	return nil
}
