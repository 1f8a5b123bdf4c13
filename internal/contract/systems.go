package contract

import (
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// ScanPrefix and a system's name stand for a step's name in the report of a scheduled scan, which has no pipeline.
const ScanPrefix = "scan "

// ScanRequest asks for a scan of the systems outside the lake.
type ScanRequest struct {
	System string `json:"system,omitempty" maxLength:"200" doc:"The default is every system"`
	DryRun bool   `json:"dry_run,omitempty" doc:"Report what the scan would find, and store nothing"`
}

// ScanReport says what is known of the systems outside the lake, and what the policy objects to there.
type ScanReport struct {
	DryRun   bool            `json:"dry_run,omitempty"`
	Systems  []ScannedSystem `json:"systems"`
	Findings []ScanFinding   `json:"findings"`
	// Omitted counts the findings beyond those that a report can hold.
	Omitted     int          `json:"omitted,omitempty"`
	Suggestions []Suggestion `json:"suggestions,omitempty"`
	// Waived has the findings that a waiver silences, so that what it covers today stays in view.
	Waived []ScanFinding `json:"waived,omitempty"`
}

// NewFindings returns the findings that are new, including the waived ones.
func (r ScanReport) NewFindings() []ScanFinding {
	isKnown := func(f ScanFinding) bool { return !f.New }
	return slices.DeleteFunc(slices.Concat(r.Findings, r.Waived), isKnown)
}

// ScannedSystem is the outcome of a system's scan.
type ScannedSystem struct {
	Name      string    `json:"name"`
	Namespace string    `json:"namespace,omitempty"`
	Time      time.Time `json:"time,omitzero" doc:"When it was last read. Not set if it never was"`
	Datasets  int       `json:"datasets"`
	Exact     int       `json:"exact" doc:"The views and models whose column lineage is exact"`
	Coarse    int       `json:"coarse" doc:"Those for which some of it is assumed"`
	Added     int       `json:"added" doc:"The datasets that the scan before did not have"`
	Gone      []string  `json:"gone,omitempty" doc:"The datasets that only the scan before had"`
	Gaps      []string  `json:"gaps,omitempty" doc:"What may have hidden findings"`
	Notes     []string  `json:"notes,omitempty"`
	Error     string    `json:"error,omitempty" doc:"Why it could not be read. The catalog keeps what it knew"`
}

// ScanFinding is something that the policy objects to. Sluice cannot prevent it.
type ScanFinding struct {
	Rule      string       `json:"rule"`
	Namespace string       `json:"namespace,omitempty" doc:"Empty for a table of the lake"`
	Dataset   string       `json:"dataset"`
	Column    string       `json:"column"`
	Message   string       `json:"message"`
	Path      []string     `json:"path" doc:"The columns or datasets by which the data came, from the first on"`
	Reason    string       `json:"reason,omitempty"`
	Fix       string       `json:"fix,omitempty"`
	File      string       `json:"file,omitempty" doc:"That of the dbt model"`
	Systems   []string     `json:"systems" doc:"Those that the path leads through"`
	New       bool         `json:"new" doc:"The scan before did not find it, or not with all of these origins"`
	Origins   []ScanOrigin `json:"origins,omitempty" doc:"All that flows into the column. The path leads from one of them"`
	Waiver    string       `json:"waiver,omitempty" doc:"Who has accepted it, and why"`
}

// ScanOrigin is a column at which a restricted class starts.
type ScanOrigin struct {
	Column string        `json:"column"`
	Class  catalog.Class `json:"class"`
}

// Suggestion is a column without a class that looks personal, by its name or by the shape of its values.
type Suggestion struct {
	System  string        `json:"system"`
	Column  string        `json:"column" doc:"SCHEMA.TABLE.COLUMN, as a system's columns are declared"`
	Class   catalog.Class `json:"class"`
	Reason  string        `json:"reason"`
	Reaches string        `json:"reaches,omitempty" doc:"An open column that its values flow into, or the column itself if that is open"`
}
