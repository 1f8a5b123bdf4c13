package service

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/policy"
)

// Reader answers the queries that are not SQL. It asks the gate itself.
type Reader interface {
	Blob(ctx context.Context, who policy.Principal, request BlobRequest) ([]byte, error)
	RowsSince(ctx context.Context, who policy.Principal, table string, version int64, upTo *int64, rows Rows) error
}

// Rows receives a query's result.
type Rows interface {
	Header(columns []catalog.Column) error
	Row(values []any) error
}

// BlobRequest names a blob by the value of another column in its row.
type BlobRequest struct {
	Table, Value string
	// By defaults to name, and Column to content.
	By, Column string
}
