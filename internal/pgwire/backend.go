// Package pgwire serves the lake over PostgreSQL's protocol, read-only. It decides nothing about access: each statement
// that reads anything goes to a Backend, which has it judged and audited.
package pgwire

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
)

// Backend is the server behind the protocol. Its errors have a fault.Kind, and are safe to show and to send.
type Backend interface {
	// SignIn checks that the password is a token of that user's.
	SignIn(ctx context.Context, user, password string) (Session, error)
}

// Session acts for one signed-in user. Each of its methods checks the token again, and goes by the rules that are in
// force at that moment. SQL is one SELECT, in DuckDB's dialect.
type Session interface {
	// Check only checks the token. It is for the statements that read nothing, such as SET.
	Check(ctx context.Context) error
	// ParameterTypes returns the DuckDB type of $1, $2 and so on, or "" where the SQL does not imply one.
	ParameterTypes(ctx context.Context, sql string) ([]string, error)
	// Describe returns the columns of a query without parameters, and does not run it.
	Describe(ctx context.Context, sql string) ([]catalog.Column, error)
	// Query starts a query without parameters. It runs until the result is closed or ctx ends.
	Query(ctx context.Context, sql string) (Result, error)
	// Tables lists what the user may query, with the columns as the user sees them.
	Tables(ctx context.Context) ([]contract.ReadableTable, error)
	// QueryScratch is like Query, in an engine that has none of the lake's tables.
	QueryScratch(ctx context.Context, q contract.ScratchQuery) (Result, error)
	// RefuseWrite records that the user has tried a statement that writes, such as INSERT, and returns the denial.
	RefuseWrite(ctx context.Context, command string) error
}

// Result is the result of a query. It is read ahead by a few megabytes, so a small one holds no engine.
type Result interface {
	// Columns have their names as the SQL gives them, which may repeat.
	Columns() []catalog.Column
	// Next returns the next row, or io.EOF. The values are those of a query over HTTP.
	Next(ctx context.Context) ([]any, error)
	// Recheck fails if the user may no longer read the result. Call it before going on with one that was suspended.
	// While rows are being read, Next does this by itself.
	Recheck(ctx context.Context) error
	// Close ends the query, if it is still running.
	Close()
}
