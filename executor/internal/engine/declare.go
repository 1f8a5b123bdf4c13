package engine

import (
	"context"
	"fmt"
	"iter"
	"strings"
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

// definitions returns the statement that creates each of the session's tables, by the table's name.
func (s *Session) definitions() map[string]string {
	statements := map[string]string{}
	for table, paths := range s.tablesWithPaths() {
		statements[table.Name] = strings.ReplaceAll(table.Definition, pathsMark, stringList(paths))
	}
	return statements
}

// declareInputs makes each input available in DuckDB as zone.table.
func (s *Session) declareInputs(ctx context.Context) error {
	definitions := s.definitions()
	for _, table := range s.inputs.Tables {
		if len(table.toLoad) > 0 {
			if err := s.load(ctx, table.input, table.toLoad); err != nil {
				return err
			}
			continue
		}
		if err := s.Exec(ctx, definitions[table.Name]); err != nil {
			return fmt.Errorf("reading %s: %w", table.Name, err)
		}
	}
	return s.copyVisible(ctx)
}
