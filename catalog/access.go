package catalog

// Access is an entry of a table's `access` list: the part of the table that some readers see without clearance.
type Access struct {
	// Entry is its place in the list, counted from 1.
	Entry int `json:"entry"`
	// To has users and roles.
	To []string `json:"to"`
	// Rows is the row filter, if there is one. If it names a restricted column, its literals are masked.
	Rows string `json:"rows,omitempty"`
	// Columns maps a column to its mask, such as "clear", "redact" or "prefix: 3".
	Columns map[string]string `json:"columns,omitempty"`

	// The gate sets the rest when it picks the entry for a reader.

	Table   string `json:"table,omitempty"`
	Version int64  `json:"version,omitempty"`
	// Hidden has the columns that the reader does not see.
	Hidden []string `json:"hidden,omitempty"`
}
