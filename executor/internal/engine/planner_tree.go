package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Tree returns the syntax tree of a SELECT.
func (p *Planner) Tree(ctx context.Context, sql string) (sqltree.Node, error) {
	encoded, err := p.syntaxTree(ctx, sql)
	if err != nil {
		return nil, err
	}
	return sqltree.Decode(encoded)
}

// SQL returns the text of a query's syntax tree.
func (p *Planner) SQL(ctx context.Context, query sqltree.Node) (string, error) {
	encoded, err := sqltree.Encode(query)
	if err != nil {
		return "", err
	}
	statement, err := p.duck.prepared(ctx, "SELECT json_deserialize_sql($1::VARCHAR)")
	if err != nil {
		return "", planningError(ctx, err)
	}
	var sql string
	err = statement.QueryRowContext(ctx, string(encoded)).Scan(&sql)
	return sql, planningError(ctx, err)
}

// MaskedSQL returns the text of each of some expressions, with a question mark for each literal.
func (p *Planner) MaskedSQL(ctx context.Context, expressions []sqltree.Node) ([]string, error) {
	if len(expressions) == 0 {
		return nil, nil
	}
	question, err := sqltree.Encode(sqltree.Select(nil, expressions...))
	if err != nil {
		return nil, err
	}
	texts, err := p.maskedSQL.get(string(question), func() ([]string, int, error) {
		texts, err := p.writeMasked(ctx, expressions)
		return texts, len(question), err
	})
	return slices.Clone(texts), err
}

func (p *Planner) writeMasked(ctx context.Context, expressions []sqltree.Node) ([]string, error) {
	// One SELECT takes them all, and an alias marks the end of each.
	end := "end_" + rand.Text()
	selected := make([]sqltree.Node, len(expressions))
	for i, expression := range expressions {
		selected[i] = expression.As(end)
	}
	sql, err := p.SQL(ctx, sqltree.Select(nil, selected...))
	if err != nil {
		return nil, err
	}
	tokens, err := p.tokenize(ctx, sql)
	if err != nil {
		return nil, err
	}
	list := strings.TrimPrefix(mask(tokens), "SELECT ")
	texts := strings.Split(list+", ", " AS "+end+", ")
	if len(texts) != len(expressions)+1 {
		return nil, errors.New("the engine has written some expressions in an unknown form")
	}
	return texts[:len(expressions)], nil
}

// Columns returns the names and types of a SELECT's result.
func (p *Planner) Columns(ctx context.Context, sql string) ([]catalog.Column, error) {
	columns, err := p.duck.describe(ctx, sql)
	return columns, planningError(ctx, err)
}

// ScratchSchema is the schema in which a bound plan finds the tables of DeclareScratch.
const ScratchSchema = "main"

// DeclareScratch creates or replaces an empty table that has no zone. It stands for a temporary table of a session.
func (p *Planner) DeclareScratch(ctx context.Context, name string, columns []catalog.Column) error {
	p.scratchTables[name] = true
	create := "CREATE OR REPLACE TABLE " + sqltext.Name(name) + " (" + columnDefinitions(columns) + ")"
	return planningError(ctx, p.duck.exec(ctx, create))
}
