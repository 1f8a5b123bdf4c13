// Package recovery is for the day that something goes wrong: it backs a lake up, restores a backup, and verifies that
// the catalog, the files and the audit trail agree.
package recovery

import (
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/access"
)

// Recovery works on a lake under one version of the project's rules.
type Recovery struct {
	Lake       *lake.Lake
	Definition *definition.Project
	Guard      *access.Guard
}
