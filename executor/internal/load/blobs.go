package load

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/blob"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// blobReader makes a row of each unstructured file that a pattern matches.
type blobReader struct{}

// blobPosition says which files have been loaded.
type blobPosition struct {
	Files blob.Loaded `json:"files"`
}

func (blobReader) columns(_ context.Context, p *step.Plan) ([]catalog.Column, []string, error) {
	return p.Source.Blobs.Columns, nil, nil
}

func (blobReader) check(p *step.Plan) error {
	_, err := blobSource(p).Find()
	return err
}

func (blobReader) read(ctx context.Context, p *step.Plan) (*batch, error) {
	var last blobPosition
	if err := readLastPosition(ctx, p, &last); err != nil {
		return nil, err
	}
	chosen, err := blobSource(p).Choose(ctx, last.Files, p.KeepsExistingRows())
	if err != nil {
		return nil, err
	}
	return &batch{
		feed:     engine.Feed{Columns: chosen.Columns, Open: chosen.Open},
		rows:     int64(chosen.Len()),
		content:  lake.Digest(chosen.Digest(), chosen.Pattern, chosen.NoTime, chosen.NoPosition),
		place:    chosen.Glob,
		position: blobPosition{Files: chosen.Loaded},
	}, nil
}

func blobSource(p *step.Plan) blob.Source {
	declared := p.Source.Blobs
	// A file's name is secret if it, or any part of it, fills a restricted column.
	secretNames := slices.ContainsFunc(p.Load.Relation.Columns, func(c catalog.Column) bool {
		fromName := c.Name == blob.Name || declared.Pattern != nil && declared.Pattern.SubexpIndex(c.Name) >= 0
		return fromName && c.Restricted()
	})
	return blob.Source{
		Dir:         p.Run.Lake.Dir,
		Glob:        declared.Glob,
		Pattern:     declared.Pattern,
		Columns:     declared.Columns,
		SecretNames: secretNames,
		NoTime:      declared.NoTime,
		NoPosition:  declared.NoPosition,
	}
}
