package contract

import (
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/metadata"
)

// Ref names a dataset, or a column of one. For the lake, Name may also be "zone.table.column".
type Ref struct{ Namespace, Name, Column string }

func (r Ref) String() string {
	name := r.Name
	if r.Namespace != "" {
		name = catalog.ExternalID(r.Namespace, r.Name)
	}
	return strings.TrimSuffix(catalog.ColumnID(name, r.Column), ".")
}

// Description is a dataset with its description, owners, tags and terms.
type Description struct {
	catalog.Dataset
	ID        string            `json:"id"`
	Namespace string            `json:"namespace,omitempty"`
	About     metadata.About    `json:"about"`
	Columns   []DescribedColumn `json:"columns"`
	Orphaned  bool              `json:"orphaned,omitempty" doc:"The step that wrote the table is gone, so nothing keeps it up to date"`
	// Freshness is set if the table declares one.
	Freshness *Freshness `json:"freshness,omitempty"`
	// Access is the table's `access` list. It is not set in lists.
	Access []catalog.Access `json:"access,omitempty"`
	// InheritedTags, Purposes and PurposesFrom have followed lineage to the table. They are not set in lists.
	InheritedTags []metadata.InheritedTag `json:"inherited_tags,omitempty"`
	Purposes      []string                `json:"purposes,omitempty" doc:"Those for which a clearance opens it"`
	PurposesFrom  []string                `json:"purposes_from,omitempty" doc:"The tables that declare purposes; a clearance needs one that they all have"`
	// Symlinks are the dataset's other names. They are not set in lists.
	Symlinks []catalog.Name `json:"symlinks,omitempty"`
	// Characteristics is set only for a source, and not in lists.
	Characteristics []Characteristic `json:"characteristics,omitempty"`
}

// DescribedColumn is a column with its description, tags and terms.
type DescribedColumn struct {
	catalog.Column
	About         metadata.About          `json:"about,omitzero"`
	InheritedTags []metadata.InheritedTag `json:"inherited_tags,omitempty"`
}

// File is a data file of a table.
type File struct {
	Name  string `json:"name"`
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
}

// ReleaseReport is the report on a table's current version.
type ReleaseReport struct {
	Table     string `json:"table"`
	Version   int64  `json:"version"`
	TableRows int64  `json:"table_rows" doc:"Differs from rows if the table has changed in a way that was not measured"`
	Closed    bool   `json:"closed,omitempty" doc:"The table no longer meets the policy"`
	catalog.Release
}

// Dropped says what a drop has deleted.
type Dropped struct {
	Tables []DroppedTable `json:"tables" doc:"The table, and any with its quarantined rows, dead letters or held rows"`
	Notes  []string       `json:"notes,omitempty"`
}

// DroppedTable is a table as it was when it was dropped.
type DroppedTable struct {
	Table    string `json:"table"`
	Rows     int64  `json:"rows"`
	Versions int64  `json:"versions"`
}
