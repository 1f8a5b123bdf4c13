package executor

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
)

// statement is a parsed SELECT, whose Tables are named as the catalog names them.
type statement struct {
	engine.Statement
	// spellings are the names under which the engine must know the tables. It ignores the case of
	// ASCII letters only, so to it raw.Ärzte is not raw.ärzte.
	spellings []string
}

// maxSQLBytes bounds the time that parsing and tracing take.
const maxSQLBytes = 1 << 20

var tooDeep = regexp.MustCompile(`^(Parser Error: )?(Max expression depth|memory exhausted)`)

func parse(ctx context.Context, planner *engine.Planner, sql string) (statement, error) {
	if len(sql) > maxSQLBytes {
		return statement{}, fault.Invalidf(
			"the SQL is longer than %d MiB; split it into steps, or load its values as a table",
			maxSQLBytes>>20,
		)
	}
	parsed, err := planner.Parse(ctx, sql)
	s := statement{Statement: parsed, spellings: slices.Clone(parsed.Tables)}
	for i, name := range s.Tables {
		s.Tables[i] = strings.ToLower(name)
	}
	slices.Sort(s.Tables)
	s.Tables = slices.Compact(s.Tables)
	return s, explainDepth(err)
}

// explainDepth replaces the engine's advice, which is a setting that no statement may change.
func explainDepth(err error) error {
	if err != nil && tooDeep.MatchString(err.Error()) {
		return fault.Invalidf(
			"the SQL is nested too deeply; split it into steps, or shorten its longest chain of operators",
		)
	}
	return err
}

// spellingsOf picks the names that mean the table.
func spellingsOf(t *table, spellings []string) []string {
	return slices.DeleteFunc(
		slices.Clone(spellings),
		func(name string) bool { return strings.ToLower(name) != t.key() },
	)
}
