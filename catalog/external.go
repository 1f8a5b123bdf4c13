package catalog

import (
	"encoding/json"
	"strings"
	"time"
)

// ExternalID returns the id of a dataset outside the lake. The id is a JSON array, so whatever the namespace and the
// name contain, they cannot be confused with each other, with a column's name after them, or with a table of the lake.
func ExternalID(namespace, name string) string {
	id, _ := json.Marshal([2]string{namespace, name}) // strings always encode
	return string(id)
}

// IsExternalID reports whether an id is that of a dataset outside the lake, or of a column of one.
func IsExternalID(id string) bool { return strings.HasPrefix(id, "[") }

// SplitID returns the namespace and name that an id starts with. The lake's own datasets have no namespace.
func SplitID(id string) (namespace, name string) {
	if parts, _, isExternal := cutExternalID(id); isExternal {
		return parts[0], parts[1]
	}
	return "", id
}

// SplitColumnID returns the id of a column's dataset, and the column's name. For an external dataset's own id, the name
// is "". For any other text that is not ZONE.TABLE.COLUMN, both are.
func SplitColumnID(id string) (dataset, column string) {
	if parts, rest, isExternal := cutExternalID(id); isExternal {
		return ExternalID(parts[0], parts[1]), strings.TrimPrefix(rest, ".")
	}
	parts := strings.SplitN(id, ".", 3)
	if len(parts) < 3 {
		return "", ""
	}
	return parts[0] + "." + parts[1], parts[2]
}

// WithoutNamespace returns the id of a dataset or a column as people write it: NAME, or NAME.COLUMN.
func WithoutNamespace(id string) string {
	if parts, rest, isExternal := cutExternalID(id); isExternal {
		return parts[1] + rest
	}
	return id
}

// cutExternalID returns the namespace and the name that an id starts with, and the text after them.
func cutExternalID(id string) (parts [2]string, rest string, isExternal bool) {
	if !IsExternalID(id) {
		return parts, "", false
	}
	decoder := json.NewDecoder(strings.NewReader(id))
	err := decoder.Decode(&parts)
	return parts, id[decoder.InputOffset():], err == nil
}

// Name is how OpenLineage names a dataset.
type Name struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// BySymlink is the Owner of an edge between a source or a sink and the outside dataset that it names. Such an edge
// follows from their symlinks, and is not stored.
const BySymlink = "symlink"

// The notes of the edges that a scan records, other than the use of an indirect edge.
const (
	NoteExact  = "exact"  // on an edge between datasets: the edges between their columns say all
	NoteCoarse = "coarse" // the SQL could not be followed, so the edge may not be real
	NoteCount  = "count"  // on a direct edge: only a count of the values flows
)

// Scanned is what scans have found out about a dataset outside the lake.
type Scanned struct {
	// Systems are those of the definition that have the dataset, or had it last.
	Systems []string `json:"systems"`
	// Types says what the dataset is to them, such as "view" and "dbt model".
	Types []string `json:"types"`
	// Owners are those that the systems name. Unlike the owners that people enter, they have no rights in Sluice.
	Owners      []string     `json:"owners,omitempty"`
	PrimaryKey  []string     `json:"primary_key,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// Coarse says why the column lineage is coarse, if any of it is.
	Coarse string `json:"coarse,omitempty"`
	// Gone is when a scan first missed the dataset.
	Gone time.Time `json:"gone,omitzero"`
}

// ForeignKey pairs some columns with those that they reference, in a dataset of the same namespace.
type ForeignKey struct {
	Columns    []string `json:"columns"`
	Dataset    string   `json:"dataset"`
	References []string `json:"references"`
}
