package contract

import (
	"time"

	"github.com/sluice-data/sluice/internal/audit"
)

// Maintenance is what one pass over the lake did.
type Maintenance struct {
	Tables   []MaintainedTable `json:"tables"`
	Closed   []ClosedTable     `json:"closed"`
	Erasures []Certificate     `json:"erasures" doc:"Interrupted ones that were finished"`
	Orphans  int               `json:"orphans_removed"`
	// History and Audit are as maintenance has left them.
	History []TableHistory `json:"history" doc:"Each table that has files, the most old_bytes first"`
	Audit   audit.Size     `json:"audit" doc:"POST /audit/archives moves old entries out of the catalog"`
}

// TableHistory says what a table's old versions cost.
type TableHistory struct {
	Table        string    `json:"table"`
	Versions     int       `json:"versions" doc:"The current one included"`
	Oldest       time.Time `json:"oldest" doc:"When the first of them was written"`
	CurrentBytes int64     `json:"current_bytes" doc:"Of the files that the current version needs"`
	OldBytes     int64     `json:"old_bytes" doc:"Of the files that only old versions need"`
	Bound        string    `json:"bound,omitempty" doc:"How much history the table keeps, such as 30d or 2 versions. Without one, it keeps all"`
	Fix          string    `json:"fix,omitempty" doc:"How to give it a bound"`
}

// MaintainedTable is what maintenance did in one table.
type MaintainedTable struct {
	Table           string `json:"table"`
	RowsExpired     int64  `json:"rows_expired"`
	VersionsExpired int    `json:"versions_expired"`
	FilesCompacted  int    `json:"files_compacted"`
	Error           string `json:"error,omitempty"`
}
