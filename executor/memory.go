package executor

import (
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
)

// tableMemory is what the executor remembers of how a table was last written.
type tableMemory struct {
	// Basis covers all that the last overwrite depended on but the policy, and Fingerprint that too.
	Basis       string `json:"basis"`
	Fingerprint string `json:"fingerprint"`
	// Content names the rows by how they came about, so it stays the same when a step merely runs again.
	Content string `json:"content"`
	// Stamp changes whenever the rows may have. Read holds the inputs' stamps.
	Stamp string            `json:"stamp"`
	Read  map[string]string `json:"read,omitempty"`
	// Source is the declared source whose rows the table is the first to keep.
	Source string `json:"source,omitempty"`
	// Waived is set if any of its rows were written under a waiver.
	Waived bool `json:"waived,omitempty"`
	writerMemory
	// Writer is who wrote last, and Others holds what the table's other steps remember.
	Writer string                  `json:"writer,omitempty"`
	Others map[string]writerMemory `json:"others,omitempty"`
	View   *storedView             `json:"view,omitempty"`
	// Oldest is the first version that is still kept.
	Oldest int64 `json:"oldest"`
	// Obsolete files are removed after the commit, and again by the next run in case that one was killed.
	Obsolete []string `json:"obsolete,omitempty"`
}

// writerMemory is what one of a table's steps has put into it.
type writerMemory struct {
	// Inputs covers the Content of all that was read last.
	Inputs string `json:"inputs"`
	// Files are the source files whose rows are in the table. Reading and SourceColumns are how they were read.
	Files         []loadedFile     `json:"files,omitempty"`
	Reading       string           `json:"reading,omitempty"`
	SourceColumns []catalog.Column `json:"source_columns,omitempty"`
	// Dialect is what the files so far have shown of how they are written.
	Dialect Dialect `json:"dialect,omitzero"`
	// Traits is what they have shown of each column. It is nil only if the first release read them last.
	Traits   map[string]source.Trait `json:"traits,omitzero"`
	RowsRead int64                   `json:"rows_read,omitempty"`
	Intake   intakeMemory            `json:"intake,omitzero"`
	// StreamOf is what a stream step reads: a source, up to its Offsets, or a table, up to the version Position with the stamp Seen.
	StreamOf string          `json:"stream_of,omitempty"`
	Topic    string          `json:"topic,omitempty"`
	TopicID  string          `json:"topic_id,omitempty"`
	Offsets  map[int32]int64 `json:"offsets,omitempty"`
	Position int64           `json:"position,omitempty"`
	Seen     string          `json:"seen,omitempty"`
	// Windows is encrypted, since its times come from rows.
	Windows []byte `json:"windows,omitempty"`
}

func memoryKey(name string) catalog.Key { return catalog.Key{Kind: "table_memory", ID: name} }

// as returns a table as one of its steps remembers it, and what its other steps do. A table's only step has all its memory,
// whatever it was called before.
func (t *table) as(writer string, shared bool) (*table, map[string]writerMemory) {
	if t.memory.Writer == writer || !shared && len(t.memory.Others) == 0 || !t.exists() {
		return t, t.memory.Others
	}
	seen, others := *t, map[string]writerMemory{t.memory.Writer: t.memory.writerMemory}
	maps.Copy(others, t.memory.Others)
	seen.memory.writerMemory = others[writer]
	seen.memory.RowsRead = max(seen.memory.RowsRead, t.memory.RowsRead)
	delete(others, writer)
	return &seen, others
}

// allFiles returns the source files that any step has put into the table.
func (m tableMemory) allFiles() []loadedFile {
	files := slices.Clone(m.Files)
	for _, writer := range slices.Sorted(maps.Keys(m.Others)) {
		files = append(files, m.Others[writer].Files...)
	}
	return files
}

// labelDigest covers what decisions and schemas rest on, and not the paths that explain it.
func labelDigest(r catalog.Relation) string {
	var parts []any
	for _, c := range r.Columns {
		c.Paths = nil
		parts = append(parts, c)
	}
	for _, i := range r.Influences {
		parts = append(parts, i.Origin, i.Class, i.Kind)
	}
	return digest(parts...)
}
