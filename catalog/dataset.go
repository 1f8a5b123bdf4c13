package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The kinds of node that describe data. Their bodies are Zone, Dataset, Dataset and ColumnNode.
const (
	KindZone    = "zone"
	KindDataset = "dataset"
	KindVersion = "version"
	KindColumn  = "column"
)

// The kinds of edge.
const (
	EdgeContains  = "contains"   // zone to dataset
	EdgeHasColumn = "has_column" // dataset to column
	EdgeFeeds     = "feeds"      // dataset to dataset
	EdgeDirect    = "direct"     // column to the column that its values flow into
	EdgeIndirect  = "indirect"   // column to the dataset whose rows it shapes
)

// The kinds of dataset.
const (
	Table    = "table"
	Source   = "source"
	Sink     = "sink"
	External = "external" // known from a scan, or from reported lineage
	Dropped  = "dropped"  // a table that was dropped or renamed, and is kept for its lineage
)

// ReportedBy is the prefix of the Owner of edges that an outside job has reported. The job's ExternalID follows it.
// The edges that a scan finds have it too. Sluice has not run those jobs, so the lake's labels and the gate's decisions
// never depend on their edges.
const ReportedBy = "reported by "

// Dataset is one version of a table, a source that tables are loaded from, a sink that they are delivered to, or an
// external dataset.
type Dataset struct {
	Relation
	Kind             string    `json:"kind"`
	Zone             string    `json:"zone,omitempty"`
	Area             Area      `json:"area,omitempty"`
	Sealed           bool      `json:"sealed,omitempty"`
	Version          int64     `json:"version,omitempty"`
	Rows             int64     `json:"rows"`
	MetadataLocation string    `json:"metadata_location,omitempty"`
	SnapshotID       int64     `json:"snapshot_id,omitempty,string"`
	Updated          time.Time `json:"updated"`
	// Pipeline, Step and Run wrote this version.
	Pipeline string `json:"pipeline,omitempty"`
	Step     string `json:"step,omitempty"`
	Run      string `json:"run,omitempty"`
	// Author has written the table by hand, with a saved query or an ingest. They may read it while they have clearance
	// for all of MadeFrom, which names tables and sources.
	Author   string   `json:"author,omitempty"`
	MadeFrom []string `json:"made_from,omitempty"`
	// Anonymized is set if the version passed an anonymize block on its way into an open area.
	Anonymized bool `json:"anonymized,omitempty"`
	// Release is the report on an anonymized version.
	Release *Release `json:"release,omitempty"`
	// Closed says why the table no longer meets the policy. Until it is written anew, it counts as protected.
	Closed []Violation `json:"closed,omitempty"`
	// Emptied says why a table has lost its rows: "loaded" or "expired".
	Emptied string `json:"emptied,omitempty"`
	// View is the SQL of a table that has no files, with its literals masked.
	View string `json:"view,omitempty"`
	// Evolved is set if columns were added, so that some of the table's files lack them.
	Evolved     bool        `json:"evolved,omitempty"`
	PartitionBy []Partition `json:"partition_by,omitempty"`
	// StepType and Operations say what the table's step does. Expectations holds the results of its quality checks.
	StepType     string    `json:"step_type,omitempty"`
	Operations   []string  `json:"operations,omitempty"`
	Expectations []Checked `json:"expectations,omitempty"`
	// Constraints lists the constraints that the version was checked against.
	Constraints []Constraint `json:"constraints,omitempty"`
	// Places has the file, table or topic of a source, or lists those to which a sink's rows have been delivered.
	Places []string `json:"places,omitempty"`
	// Counts holds the profile of a table, by column.
	Counts map[string]Counts `json:"counts,omitempty"`
	// RenamedTo is set for a dropped table whose rows have moved to another name.
	RenamedTo string `json:"renamed_to,omitempty"`
	// Identity is the name under which a table's pseudonyms and aliases are made. Only a rename sets it.
	Identity string `json:"identity,omitempty"`
	// Documentation is what was reported about an external dataset, or its comment in the system that has it.
	Documentation string `json:"documentation,omitempty"`
	// Scanned is set for an external dataset that a scan has found.
	Scanned *Scanned `json:"scanned,omitempty"`
}

// StableName returns the table's Identity, or else its Name.
func (d Dataset) StableName() string { return cmp.Or(d.Identity, d.Name) }

// HasPeople reports whether the dataset has people's rows. A person's key shows that in any area. Outside the open
// areas, so does a column that is about somebody, or a restricted column that has shaped the rows.
func (d Dataset) HasPeople() bool {
	if slices.ContainsFunc(d.Columns, func(c Column) bool { return c.PersonKey() != "" }) {
		return true
	}
	if d.Area == Open && len(d.Closed) == 0 {
		return false
	}
	return slices.ContainsFunc(d.Columns, func(c Column) bool { return c.Person != 0 }) ||
		slices.ContainsFunc(d.Influences, func(i Influence) bool { return i.Class.Restricted() })
}

// Partition divides a table's files by a column's values or, with a Unit, by their year, month, day or hour.
type Partition struct {
	Column string `json:"column"`
	Unit   string `json:"unit,omitempty"`
}

// Checked is how many of a step's rows failed an expectation.
type Checked struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	Rows   int64  `json:"rows"`
	Failed int64  `json:"failed"`
}

// Constraint is a rule on a table's rows. Kind is check, unique, not_null or references. On is its columns or its name.
type Constraint struct {
	Kind string `json:"kind"`
	On   string `json:"on"`
}

// Counts is the part of a column's profile that reveals no value.
type Counts struct {
	Nulls int64 `json:"nulls"`
	// Distinct is an estimate, with a standard error of 2%.
	Distinct int64 `json:"distinct"`
}

// ColumnNode is a column in the graph. It is kept after the column is dropped, so that past lineage can still be shown.
type ColumnNode struct {
	Dataset string  `json:"dataset"`
	Name    string  `json:"name"`
	Type    string  `json:"type,omitempty"`
	Classes []Class `json:"classes,omitempty"`
	// Inferred is as in Column.
	Inferred bool `json:"inferred,omitempty"`
}

// DatasetKey names the current version of a dataset.
func DatasetKey(name string) Key { return Key{KindDataset, name} }

// DatasetKeys is DatasetKey for each of some names.
func DatasetKeys(names []string) []Key {
	keys := make([]Key, len(names))
	for i, name := range names {
		keys[i] = DatasetKey(name)
	}
	return keys
}

// ColumnKey names a column of a dataset.
func ColumnKey(dataset, column string) Key { return Key{KindColumn, ColumnID(dataset, column)} }

// VersionKey names one version of a table. Keys sort in the order of the versions.
func VersionKey(table string, version int64) Key {
	return Key{KindVersion, fmt.Sprintf("%s@%012d", table, version)}
}

// PutDataset adds a dataset to the change, with its columns and its place in its zone.
// The edges' notes hold the classes and the area. Since edges have a history, the classes and the area get one too.
func (c *Change) PutDataset(d Dataset) {
	key := DatasetKey(d.Name)
	c.PutJSON(key, d)
	structure := EdgeSet{Owner: "structure " + d.Name, Replace: true}
	if d.Kind == Table {
		c.PutJSON(VersionKey(d.Name, d.Version), d)
		contains := Edge{Kind: EdgeContains, From: Key{KindZone, d.Zone}, To: key, Note: string(d.Area)}
		structure.Edges = append(structure.Edges, contains)
	}
	for _, column := range d.Columns {
		columnKey := ColumnKey(d.Name, column.Name)
		c.PutJSON(columnKey, ColumnNode{
			Dataset:  d.Name,
			Name:     column.Name,
			Type:     column.Type,
			Classes:  column.Classes,
			Inferred: column.Inferred,
		})
		classes := strings.Trim(fmt.Sprint(column.Classes), "[]")
		structure.Edges = append(structure.Edges, Edge{Kind: EdgeHasColumn, From: key, To: columnKey, Note: classes})
	}
	c.Link = append(c.Link, structure)
}
