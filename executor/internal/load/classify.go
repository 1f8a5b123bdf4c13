package load

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Classification is what Classify proposes. Callers get it as an executor.Classification, which describes the fields.
type Classification struct {
	Columns  []propose.Proposal
	Findings []policy.Finding
	Notes    []string
	Block    string
}

// Classify proposes classes for the columns of a file or a pattern, relative to a folder. It needs no project.
func Classify(ctx context.Context, dir, pattern string, o FileOptions) (Classification, error) {
	sources := &Sources{finder: standaloneFinder(dir)}
	defer sources.Close()
	defer sources.FreeFiles()
	files, err := sources.finder.Find(ctx, pattern, o.Format)
	if err != nil {
		return Classification{}, err
	}
	files, leftOut, err := source.WithoutJobFiles(pattern, files)
	if err != nil {
		return Classification{}, err
	}
	options, err := o.forClassifying()
	if err != nil {
		return Classification{}, err
	}
	reading, err := sources.inspect(ctx, files, options)
	if err != nil {
		return Classification{}, err
	}
	proposed, err := classifyRows(ctx, files, reading)
	if err != nil {
		// As in a load, the failure may come from a type that a sample got wrong.
		options.Thorough = true
		if reading, err = sources.inspect(ctx, files, options); err != nil {
			return Classification{}, err
		}
		proposed, err = classifyRows(ctx, files, reading)
	}
	proposed.Notes = append(leftOut, proposed.Notes...)
	return proposed, err
}

// standaloneFinder finds files from any folder. If that is a project, it reaches S3 as the project does.
func standaloneFinder(dir string) *source.Finder {
	finder := &source.Finder{Dir: dir, Objects: &objects.Client{}, InLake: func(string) bool { return false }}
	if project, err := definition.Load(dir); err == nil {
		finder.Objects.Endpoint = project.Storage.Endpoint
		finder.Objects.Region = project.Storage.Region
		finder.InLake = project.Storage.Holds
	}
	return finder
}

func (o FileOptions) forClassifying() (source.Options, error) {
	options := source.Options{
		Format:    o.Format,
		Dialect:   o.Dialect,
		Types:     map[string]string{},
		Declared:  map[string]bool{},
		Protected: true,
	}
	for name, declared := range o.Types {
		dataType, err := definition.EngineType(declared)
		if err != nil {
			return options, fault.Invalidf("%w", err)
		}
		options.Types[strings.ToLower(name)] = dataType
		options.Declared[strings.ToLower(name)] = true
	}
	return options, nil
}

func classifyRows(ctx context.Context, files []source.File, reading source.Reading) (Classification, error) {
	session, err := engine.Open(ctx, engine.Options{Protected: true, Attach: reading.Attach, Files: pathsOf(files)})
	if err != nil {
		return Classification{}, err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	for i, column := range reading.Columns {
		// A type that no table can store is left as it is. The load will say what to do about it.
		if stored, err := coltype.Stored(column.Type); err == nil {
			reading.Columns[i].Type = stored
		}
	}
	exemptNone := func(int) bool { return false }
	scan, err := session.Count(ctx, reading.SQL, engine.NewScan(reading.Columns, exemptNone))
	if err != nil {
		return Classification{}, err
	}
	columns, err := propose.Survey(ctx, session, reading.SQL, reading.Columns)
	if err != nil {
		return Classification{}, err
	}
	gate, err := policy.Load(ctx, "", nil)
	if err != nil {
		return Classification{}, err
	}
	if err := propose.Weigh(ctx, gate, scan.Findings(), columns); err != nil {
		return Classification{}, err
	}
	proposals := propose.For(filepath.Base(files[0].Name), columns)
	return Classification{
		Columns:  proposals,
		Findings: scan.Findings(),
		Notes:    reading.Notes,
		Block:    propose.Block(proposals),
	}, nil
}
