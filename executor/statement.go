package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// statement is a parsed SELECT, whose Tables are named as the catalog names them.
type statement struct {
	engine.Statement
	// spellings are the names under which the engine must know the tables. It ignores the case of
	// ASCII letters only, so to it raw.Ärzte is not raw.ärzte.
	spellings []string
}

func parse(ctx context.Context, planner *engine.Planner, sql string) (statement, error) {
	parsed, err := planner.Parse(ctx, sql)
	s := statement{Statement: parsed, spellings: slices.Clone(parsed.Tables)}
	for i, name := range s.Tables {
		s.Tables[i] = strings.ToLower(name)
	}
	slices.Sort(s.Tables)
	s.Tables = slices.Compact(s.Tables)
	return s, err
}

// spellingsOf picks the names that mean the table.
func spellingsOf(t *table, spellings []string) []string {
	return slices.DeleteFunc(slices.Clone(spellings), func(name string) bool { return strings.ToLower(name) != t.key() })
}
