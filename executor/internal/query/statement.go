package query

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
)

// MaxSQLBytes bounds the time that parsing and tracing take.
const MaxSQLBytes = 1 << 20

// Statement is a parsed SELECT. Its Tables are in lower case, as the catalog names them.
type Statement struct {
	engine.Statement
	// Spellings are the names under which the engine must know the tables. It ignores the case of ASCII letters only,
	// so to the engine raw.Ärzte is not raw.ärzte.
	Spellings []string
}

// Parse checks that some SQL is one SELECT, and finds the tables that it reads.
func Parse(ctx context.Context, planner Planner, sql string) (Statement, error) {
	return parseWith(ctx, planner.Parse, sql)
}

func parseWith(
	ctx context.Context, parse func(context.Context, string) (engine.Statement, error), sql string,
) (Statement, error) {
	if len(sql) > MaxSQLBytes {
		return Statement{}, fault.Invalidf(
			"the SQL is longer than %d MiB; split it into steps, or load its values as a table", MaxSQLBytes>>20)
	}
	parsed, err := parse(ctx, sql)
	s := Statement{Statement: parsed, Spellings: slices.Clone(parsed.Tables)}
	for i, name := range s.Tables {
		s.Tables[i] = strings.ToLower(name)
	}
	slices.Sort(s.Tables)
	s.Tables = slices.Compact(s.Tables)
	return s, explainDepth(err)
}

// OfStep returns the statement of a step. For a command it has only the tables, and for a load it is empty.
func OfStep(ctx context.Context, planner *engine.Planner, step *definition.Step) (Statement, error) {
	switch {
	case step.Command != nil:
		tables := step.Command.Inputs
		return Statement{Statement: engine.Statement{Tables: tables}, Spellings: tables}, nil
	case step.SQL != "":
		return Parse(ctx, planner, step.SQL)
	default:
		return Statement{}, nil
	}
}

// tooDeep matches DuckDB's errors for deeply nested SQL, which have no type of their own.
var tooDeep = regexp.MustCompile(`^(Parser Error: )?(Max expression depth|memory exhausted)`)

// explainDepth replaces DuckDB's advice, which is to change a setting that no statement may change.
func explainDepth(err error) error {
	if err != nil && tooDeep.MatchString(err.Error()) {
		return fault.Invalidf(
			"the SQL is nested too deeply; split it into steps, or shorten its longest chain of operators")
	}
	return err
}

// spellingsOf returns the spellings that mean an input.
func (s Statement) spellingsOf(input *Input) []string {
	var own []string
	for _, spelling := range s.Spellings {
		if strings.ToLower(spelling) == input.Ref() {
			own = append(own, spelling)
		}
	}
	return own
}
