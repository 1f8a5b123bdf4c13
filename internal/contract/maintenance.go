package contract

// Maintenance is what one pass over the lake did.
type Maintenance struct {
	Tables   []MaintainedTable `json:"tables"`
	Closed   []ClosedTable     `json:"closed"`
	Erasures []Certificate     `json:"erasures" doc:"Interrupted ones that were finished"`
	Orphans  int               `json:"orphans_removed"`
}

// MaintainedTable is what maintenance did in one table.
type MaintainedTable struct {
	Table           string `json:"table"`
	RowsExpired     int64  `json:"rows_expired"`
	VersionsExpired int    `json:"versions_expired"`
	FilesCompacted  int    `json:"files_compacted"`
	Error           string `json:"error,omitempty"`
}
