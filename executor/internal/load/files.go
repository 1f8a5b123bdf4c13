package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/glob"
)

// fileSource reads the files that a path or a pattern stands for, from the project's folder or from S3.
type fileSource struct {
	shared *Sources
	// files are the ones that this load reads, and reading is how.
	files   []source.File
	reading source.Reading
}

func (f *fileSource) Plan(ctx context.Context, p *step.Plan) error {
	p.BeginLoad()
	p.Load.Sampled = p.Depth != step.EveryRow
	if err := f.planFiles(ctx, p); err != nil {
		return p.LocateInSource(err)
	}
	return p.CompleteLoad(ctx)
}

func (f *fileSource) planFiles(ctx context.Context, p *step.Plan) error {
	if p.Source.Format == source.Iceberg && p.Mode == "append" && !p.OfMerge {
		return fault.Invalidf(
			"an Iceberg table is read whole, so appending would double its rows; use merge or overwrite")
	}
	found, findErr := f.find(ctx, p)
	if p.Load.Protected {
		if err := hideFileNames(ctx, p, found, findErr); err != nil {
			return err
		}
	}
	if findErr != nil {
		return findErr
	}
	found, notes, err := source.WithoutJobFiles(p.Source.File, found)
	if err != nil {
		return err
	}
	p.Notes = append(p.Notes, notes...)
	if f.files, err = chooseFiles(ctx, p, f.shared.finder, found); err != nil {
		return err
	}
	return f.inferColumns(ctx, p)
}

func (f *fileSource) find(ctx context.Context, p *step.Plan) ([]source.File, error) {
	if len(p.Uploaded) > 0 {
		return slices.Clone(p.Uploaded), nil
	}
	return f.shared.finder.Find(ctx, p.Source.File, p.Source.Format)
}

// hideFileNames notes the names that the step's messages must not have: those of the files that were found, that of a
// file at which the search failed, and the pattern of an ingest, which no definition has made public.
func hideFileNames(ctx context.Context, p *step.Plan, found []source.File, findErr error) error {
	aliases, err := p.OpenAliases(ctx)
	if err != nil {
		return err
	}
	aliases.ResetHidden(p.To)
	for _, file := range found {
		aliases.Hide(p.To, file.Name, file.Path)
	}
	if match, ok := errors.AsType[*glob.MatchError](findErr); ok && len(match.Paths) > 0 {
		aliases.Hide(p.To, match.Paths[0], match.Paths...)
	}
	if p.Pipeline == "" {
		aliases.Hide(p.To, p.Source.File)
	}
	return nil
}

func (f *fileSource) Open(ctx context.Context, _ *step.Plan, o engine.Options) (*engine.Session, error) {
	o.Attach = f.reading.Attach
	o.Files = pathsOf(f.files)
	return engine.Open(ctx, o)
}

// Verify fails if a file is no longer the one that was planned for.
func (f *fileSource) Verify() error {
	for _, planned := range f.files {
		if !planned.Local() {
			continue // it was fetched or uploaded whole
		}
		now, err := source.Find("", planned.Path)
		if err != nil || now[0].Stamp != planned.Stamp {
			return fmt.Errorf("%s changed while it was read; run again once it is complete", planned.Name)
		}
	}
	return nil
}

func pathsOf(files []source.File) []string {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}
