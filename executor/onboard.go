package executor

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/onboard"
)

// DatabaseProposal is what ClassifyDatabase proposes. It holds no credential, and no value of any row.
type DatabaseProposal struct {
	Sources []onboard.Source `json:"sources"`
	// Notes say what was left out, and what an erasure would not reach.
	Notes []string `json:"notes,omitempty"`
	// Block is the sources as YAML, to paste into a definition.
	Block string `json:"block"`
	// Definition is a whole sluice.yaml, with those sources and a load for each.
	Definition string `json:"-"`
}

// ClassifyDatabase proposes sources for the database whose URL an environment variable holds: for all its tables, or
// those that match TABLE or SCHEMA.TABLE, with wildcards. It needs no project, and writes nothing.
func ClassifyDatabase(ctx context.Context, variable string, tables ...string) (DatabaseProposal, error) {
	proposed, err := onboard.Propose(ctx, variable, tables)
	return DatabaseProposal(proposed), err
}
