package lake

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// MaxPartBytes bounds how much of a table is unsealed at once.
const MaxPartBytes = 256 << 20

// MaxPartFiles bounds how many of its files are open at once.
const MaxPartFiles = 1000

// Part is some data files of a table, described by the newest version that has any of them. Work on a whole table
// goes part by part, so that it fits in memory.
type Part struct {
	catalog.Dataset
	Files []tables.DataFile
	// Current is set if the table's current version has the files.
	Current bool
	// LastVersions has, for each file of a part from Parts, the newest version that has it.
	LastVersions []int64
}

// Parts returns each data file of some versions once, starting with the files of the last version. The files of old
// versions share a part for as long as their columns and labels are the same.
func (l *Lake) Parts(ctx context.Context, versions ...catalog.Dataset) ([]Part, error) {
	var parts []Part
	var size int64
	var partSchema string
	history := tables.NewHistory()
	last := len(versions) - 1
	for i, v := range slices.Backward(versions) {
		files, schema, err := l.unseenFiles(ctx, history, v)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			continue
		}
		v.Relation = erasure.WithLaterLabels(v.Relation, versions[last].Relation)
		fits := len(parts) > 0 && schema == partSchema && parts[len(parts)-1].admits(v)
		partSchema = schema
		for _, f := range files {
			if !fits {
				parts = append(parts, Part{Dataset: v, Current: i == last})
				size = 0
			}
			part := &parts[len(parts)-1]
			part.Files = append(part.Files, f)
			part.LastVersions = append(part.LastVersions, v.Version)
			size += f.Size
			// A release stays in one part, since its groups span its files.
			fits = v.Anonymized || size < MaxPartBytes && len(part.Files) < MaxPartFiles
		}
	}
	return parts, nil
}

func (l *Lake) unseenFiles(
	ctx context.Context, history *tables.History, v catalog.Dataset,
) (files []tables.DataFile, schema string, err error) {
	if v.MetadataLocation == "" {
		return nil, "", nil
	}
	store, err := l.StoreFor(ctx, v.Sealed)
	if err != nil {
		return nil, "", err
	}
	if files, schema, err = history.Unseen(ctx, store, metadataOf(v)); err != nil {
		return nil, "", fmt.Errorf("read the table %s: %w", v.Name, err)
	}
	return files, schema, nil
}

func metadataOf(v catalog.Dataset) tables.Version {
	return tables.Version{MetadataLocation: v.MetadataLocation, SnapshotID: v.SnapshotID}
}

// admits reports whether the part has room for the files of an older version, and describes them rightly.
func (p Part) admits(v catalog.Dataset) bool {
	if p.Current || p.Anonymized || v.Anonymized || p.Bytes() >= MaxPartBytes || len(p.Files) >= MaxPartFiles {
		return false
	}
	isStoredAlike := p.Area == v.Area && p.Sealed == v.Sealed && p.Evolved == v.Evolved &&
		slices.Equal(p.PartitionBy, v.PartitionBy)
	return isStoredAlike && reflect.DeepEqual(p.Relation, v.Relation) && reflect.DeepEqual(p.Release, v.Release)
}

// Bytes returns the size of the part's files.
func (p Part) Bytes() (total int64) {
	for _, f := range p.Files {
		total += f.Size
	}
	return total
}

// With returns a part like this one, with other files.
func (p Part) With(files ...tables.DataFile) Part {
	return Part{Dataset: p.Dataset, Files: files, Current: p.Current}
}

// ByFile splits a part into one for each file, unless it is a release.
func (p Part) ByFile() []Part {
	if p.Anonymized {
		return []Part{p}
	}
	var parts []Part
	for _, f := range p.Files {
		parts = append(parts, p.With(f))
	}
	return parts
}

// From returns the FROM clause for the part's rows, which in DuckDB is also a whole SELECT.
func (p Part) From() string {
	return "FROM " + sqltext.Table(p.Name)
}

// ReadPart runs do in a session that sees only a part. The session's errors quote no value.
// It asks no gate: the caller must have been allowed to read the table.
func (l *Lake) ReadPart(ctx context.Context, p Part, o engine.Options, do func(*engine.Session) error) error {
	o, err := l.withPart(ctx, p, o)
	if err != nil {
		return err
	}
	return engine.WithSession(ctx, o, do)
}

// OpenPart starts a session like that of ReadPart, in which the part also has the column engine.FileNumber.
func (l *Lake) OpenPart(ctx context.Context, p Part, o engine.Options) (*engine.Session, error) {
	o, err := l.withPart(ctx, p, o)
	if err != nil {
		return nil, err
	}
	o.Inputs[0].NumbersFiles = true
	return engine.Open(ctx, o)
}

func (l *Lake) withPart(ctx context.Context, p Part, o engine.Options) (engine.Options, error) {
	store, err := l.StoreFor(ctx, p.Sealed)
	o.Inputs = []engine.Input{{Table: p.Name, Columns: p.Columns, Store: store, Files: p.Files, Evolved: p.Evolved}}
	o.Protected = true
	return o, err
}

// Ints returns the only row of a query of integers over a part.
func (l *Lake) Ints(ctx context.Context, p Part, o engine.Options, query string) ([]int64, error) {
	var row []int64
	err := l.ReadPart(ctx, p, o, func(session *engine.Session) (err error) {
		row, err = session.Ints(ctx, query)
		return err
	})
	return row, err
}

// Texts returns the values of a query of one text column over a part, without NULL.
func (l *Lake) Texts(ctx context.Context, p Part, o engine.Options, query string) ([]string, error) {
	var texts []string
	err := l.ReadPart(ctx, p, o, func(session *engine.Session) error {
		return session.EachRow(ctx, query, func(row []any) error {
			if text, ok := row[0].(string); ok {
				texts = append(texts, text)
			}
			return nil
		})
	})
	return texts, err
}
