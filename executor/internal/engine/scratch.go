package engine

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/sqltree"
)

// ParseScratch is like Parse, for a query over tables that a Scratch has made up. It may name any table, and any
// function that cannot change the engine.
func (p *Planner) ParseScratch(ctx context.Context, sql string) (Statement, error) {
	tree, err := p.Tree(ctx, sql)
	if err != nil {
		return Statement{}, err
	}
	if err := checkScratch(tree); err != nil {
		return Statement{}, err
	}
	tokens, err := p.tokenize(ctx, sql)
	if err != nil {
		return Statement{}, err
	}
	statement := Statement{SQL: withoutTerminators(sql, tokens), Masked: mask(tokens)}
	_, err = p.syntaxTree(ctx, "FROM "+parenthesize(statement.SQL))
	return statement, err
}

func checkScratch(tree sqltree.Node) (err error) {
	tree.Walk(func(n sqltree.Node) bool {
		err = cmp.Or(err, checkScratchNode(n))
		return err == nil
	})
	return err
}

func checkScratchNode(n sqltree.Node) error {
	switch {
	case n["cte_map"] != nil:
		return checkQueryNode(node(n))
	case n.Text("type") != "TABLE_FUNCTION":
		return nil
	}
	// Functions with PostgreSQL's prefixes are macros of the scratch engine's own.
	call := n.Child("function")
	if name := foldName(call.Text("function_name")); strings.HasPrefix(strings.TrimPrefix(name, "_"), "pg_") {
		return nil
	}
	return checkTableFunction(node(call))
}

// Scratch is a session without any of the lake's tables. It has what some statements of Sluice's own have made.
type Scratch struct{ session *Session }

// NewScratch starts a session for a user, and runs the statements of setup.
func NewScratch(ctx context.Context, user User, setup string, memoryLimit int64) (*Scratch, error) {
	session, err := Open(ctx, Options{User: &user, MemoryLimit: memoryLimit})
	if err != nil {
		return nil, err
	}
	if err := session.Exec(ctx, "SELECT 1; "+setup); err != nil {
		_ = session.Close() // it only frees memory
		return nil, err
	}
	return &Scratch{session}, nil
}

// Describe returns the columns of a SELECT that has passed ParseScratch.
func (s *Scratch) Describe(ctx context.Context, sql string) ([]catalog.Column, error) {
	columns, err := s.session.duck.describe(ctx, sql)
	return columns, planningError(ctx, err)
}

// Answer is like Job.Run, for such a SELECT.
func (s *Scratch) Answer(
	ctx context.Context, sql string, columns []catalog.Column, consume func(io.Reader) error,
) error {
	return s.session.encodeRows(ctx, sql, columns, consume)
}

// Close frees the session.
func (s *Scratch) Close() error { return s.session.Close() }
