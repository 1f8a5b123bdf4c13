package executor

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// part is some data files of a table, with the newest version that has them.
type part struct {
	catalog.Dataset
	files   []tables.DataFile
	current bool
}

// maxPartBytes bounds how much of a table is unsealed at once.
const maxPartBytes = 256 << 20

// parts returns each data file of some versions once, those of the last version first.
func (p *Project) parts(ctx context.Context, versions []catalog.Dataset) (parts []part, err error) {
	seen := map[string]bool{}
	for i, v := range slices.Backward(versions) {
		whole, err := p.filesAs(ctx, v)
		if err != nil {
			return nil, err
		}
		v.Relation = erasure.WithLaterLabels(v.Relation, versions[len(versions)-1].Relation)
		size := int64(maxPartBytes)
		for _, f := range whole.Files {
			if seen[f.Location] {
				continue
			}
			if size >= maxPartBytes {
				parts, size = append(parts, part{Dataset: v, current: i == len(versions)-1}), 0
			}
			parts[len(parts)-1].files = append(parts[len(parts)-1].files, f)
			if !v.Anonymized { // a release stays in one part, since its groups span its files
				size += f.Size
			}
			seen[f.Location] = true
		}
	}
	return parts, nil
}

// singly splits a part into its files, unless it is a release.
func (whole part) singly() (parts []part) {
	if whole.Anonymized {
		return []part{whole}
	}
	for _, f := range whole.files {
		parts = append(parts, part{whole.Dataset, []tables.DataFile{f}, whole.current})
	}
	return parts
}

// all is the SELECT of the part's rows, in a session on it.
func (whole part) all() string { return "FROM " + sqltext.Table(whole.Name) }

// within runs do in a session on a part, whose errors quote no value.
func (p *Project) within(ctx context.Context, in part, o engine.Options, do func(*engine.Session) error) error {
	store, err := p.storageFor(ctx, in.Sealed)
	if err != nil {
		return err
	}
	o.Inputs, o.Protected = []engine.Input{
		{Table: in.Name, Columns: in.Columns, Store: store, Files: in.files, Evolved: in.Evolved},
	}, true
	session, err := engine.Open(ctx, o)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	return do(session)
}

// ints returns the one row of a query over a part.
func (p *Project) ints(ctx context.Context, in part, o engine.Options, query string) (row []int64, err error) {
	err = p.within(ctx, in, o, func(s *engine.Session) error {
		row, err = s.Ints(ctx, query)
		return err
	})
	return row, err
}

// texts returns the values of a query of one text column over a part, without NULL.
func (p *Project) texts(ctx context.Context, in part, o engine.Options, query string) (texts []string, err error) {
	err = p.within(ctx, in, o, func(session *engine.Session) error {
		return session.Query(ctx, query, func([]catalog.Column) error { return nil }, func(row []any) error {
			if text, ok := row[0].(string); ok {
				texts = append(texts, text)
			}
			return nil
		})
	})
	return texts, err
}
