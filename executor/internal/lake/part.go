package lake

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// MaxPartBytes bounds how much of a table is unsealed at once.
const MaxPartBytes = 256 << 20

// Part is some data files of a table, described by the newest version that has them. Work on a whole table goes part
// by part, so that it fits in memory.
type Part struct {
	catalog.Dataset
	Files []tables.DataFile
	// Current is set if the table's current version has the files.
	Current bool
}

// Parts returns each data file of some versions once, starting with the files of the last version.
func (l *Lake) Parts(ctx context.Context, versions ...catalog.Dataset) ([]Part, error) {
	var parts []Part
	seen := map[string]bool{}
	last := len(versions) - 1
	for i, v := range slices.Backward(versions) {
		input, err := l.EngineInput(ctx, v)
		if err != nil {
			return nil, err
		}
		v.Relation = erasure.WithLaterLabels(v.Relation, versions[last].Relation)
		size := int64(MaxPartBytes) // as if full, so that each version starts a new part
		for _, f := range input.Files {
			if seen[f.Location] {
				continue
			}
			seen[f.Location] = true
			if size >= MaxPartBytes {
				parts = append(parts, Part{Dataset: v, Current: i == last})
				size = 0
			}
			part := &parts[len(parts)-1]
			part.Files = append(part.Files, f)
			// A release stays in one part, since its groups span its files.
			if !v.Anonymized {
				size += f.Size
			}
		}
	}
	return parts, nil
}

// ByFile splits a part into one for each file, unless it is a release.
func (p Part) ByFile() []Part {
	if p.Anonymized {
		return []Part{p}
	}
	var parts []Part
	for _, f := range p.Files {
		parts = append(parts, Part{Dataset: p.Dataset, Files: []tables.DataFile{f}, Current: p.Current})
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
	store, err := l.StoreFor(ctx, p.Sealed)
	if err != nil {
		return err
	}
	o.Inputs = []engine.Input{{Table: p.Name, Columns: p.Columns, Store: store, Files: p.Files, Evolved: p.Evolved}}
	o.Protected = true
	return engine.WithSession(ctx, o, do)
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
