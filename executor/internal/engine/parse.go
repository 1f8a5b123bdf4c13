package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/fault"
)

// Statement is one SELECT that uses nothing that lineage cannot follow.
type Statement struct {
	SQL    string   // safe to embed as "(\n" + SQL + "\n)"
	Tables []string // the "zone.table" names that it reads: lower-case, distinct and sorted
	Masked string   // without literals and comments
	// Conditions holds, by table, conditions that every row used by the statement meets. They allow files to be
	// skipped.
	Conditions map[string][]tables.Condition
}

// Parse accepts exactly one SELECT over the lake's tables, and refuses anything else.
func (p *Planner) Parse(ctx context.Context, sql string) (Statement, error) {
	return p.parse(ctx, sql, false)
}

// ParseWithParameters is like Parse, but accepts $1, $2 and so on. Such a statement is only for ParameterTypes.
func (p *Planner) ParseWithParameters(ctx context.Context, sql string) (Statement, error) {
	return p.parse(ctx, sql, true)
}

func (p *Planner) parse(ctx context.Context, sql string, allowsParameters bool) (Statement, error) {
	encoded, err := p.syntaxTree(ctx, sql)
	if err != nil {
		return Statement{}, err
	}
	tokens, err := p.tokenize(ctx, sql)
	if err != nil {
		return Statement{}, err
	}
	masked := mask(tokens)
	if pinned := pinVersions(sql, tokens); pinned != sql {
		statement, err := p.parse(ctx, pinned, allowsParameters)
		statement.Masked = masked
		return statement, err
	}
	var tree any
	if err := json.Unmarshal(encoded, &tree); err != nil {
		return Statement{}, err
	}
	check := treeCheck{
		tables:           map[string]int{},
		conditions:       map[string][]tables.Condition{},
		allowsParameters: allowsParameters,
	}
	if err := check.visit(tree, nil); err != nil {
		return Statement{}, err
	}
	statement := Statement{
		SQL:        withoutTerminators(sql, tokens),
		Tables:     slices.Sorted(maps.Keys(check.tables)),
		Masked:     masked,
		Conditions: check.usableConditions(),
	}
	if _, err := p.syntaxTree(ctx, "FROM "+parenthesize(statement.SQL)); err != nil {
		return Statement{}, err
	}
	return statement, nil
}

// syntaxTree returns the tree of sql as JSON, if it is one SELECT.
func (p *Planner) syntaxTree(ctx context.Context, sql string) (json.RawMessage, error) {
	return p.trees.get(sql, func() (json.RawMessage, int, error) {
		tree, err := p.parseSelect(ctx, sql)
		return tree, len(tree), err
	})
}

func (p *Planner) parseSelect(ctx context.Context, sql string) (json.RawMessage, error) {
	encoded, err := p.serialize(ctx, "json_serialize_sql($1::VARCHAR)", sql)
	if err != nil {
		return nil, err
	}
	var parsed struct{ Statements []json.RawMessage }
	if err := json.Unmarshal(encoded, &parsed); err != nil {
		return nil, fault.Invalidf("the SQL cannot be analysed (%v); simplify it", err)
	}
	switch len(parsed.Statements) {
	case 0:
		return nil, fault.Invalidf("the SQL is empty; write one SELECT")
	case 1:
		return parsed.Statements[0], nil
	}
	return nil, fault.Invalidf(
		"the SQL has %d statements; write one SELECT, with a WITH clause for its parts",
		len(parsed.Statements),
	)
}

// notASelect returns the error for SQL that is not a single SELECT. A PIVOT without IN gets its own message: DuckDB
// runs it as several statements, the first of which reads data.
func (p *Planner) notASelect(ctx context.Context, sql string) error {
	tokens, err := p.tokenize(ctx, sql)
	if err != nil {
		return err
	}
	isPivot := func(t token) bool { return slices.Contains([]string{"pivot", "pivot_wider"}, strings.ToLower(t.text)) }
	if slices.ContainsFunc(tokens, isPivot) {
		return fault.Invalidf(
			"only a single SELECT is allowed, and the columns of a PIVOT must be known before it runs; " +
				"list them with IN, as in PIVOT t ON year IN (2023, 2024) USING sum(amount)",
		)
	}
	return fault.Invalidf(
		"only a single SELECT is allowed; to write a table, make the SELECT a step and name the table under `to`",
	)
}
