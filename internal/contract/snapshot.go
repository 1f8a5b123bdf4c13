package contract

// SnapshotFile is the file, in a project's folder, that has a Snapshot.
const SnapshotFile = "sluice.snapshot.json"

// Snapshot has the columns of a project's sources, so that its steps can be planned where those cannot be reached.
type Snapshot struct {
	Version int            `json:"version"`
	Sources []SourceSchema `json:"sources"`
}

// SourceSchema has the columns of one source. A source has several if its tables declare different types.
type SourceSchema struct {
	Name        string         `json:"name"`
	Declaration string         `json:"declaration" doc:"A digest of what the definition says of where and how to read it"`
	Columns     []SchemaColumn `json:"columns"`
}

// SchemaColumn is a column without its labels.
type SchemaColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// SnapshotStatus is a snapshot of the sources as they are, compared with the one in the project's folder.
type SnapshotStatus struct {
	Snapshot    Snapshot `json:"snapshot"`
	Differences []string `json:"differences" doc:"How the sources differ from the project's sluice.snapshot.json"`
}
