package contract

import (
	"errors"

	"github.com/sluice-data/sluice/catalog"
)

// ErrLongRow ends a result on a server, which takes only so much memory for one row.
var ErrLongRow = errors.New("a row of the result has over 64 MiB, or 8 MiB with lists, structs or JSON")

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

// Revealed is what an alias in a report or a certificate stands for.
type Revealed struct {
	Alias string `json:"alias"`
	Table string `json:"table" doc:"The table whose clearance it needs"`
	Text  string `json:"text" doc:"The name of a protected file, or a message that may have one"`
}
