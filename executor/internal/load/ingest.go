package load

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/fault"
)

// FileOptions say how to read files that are named outside the definition. What they leave out is inferred.
type FileOptions struct {
	Format string
	dialect.Dialect
	// Types are by column, and spelt as in a definition.
	Types map[string]string
}

// IngestSource returns the source for loading some files into a table by hand. If the definition has a source with one
// of those files, the result has its classes, so that an ingest cannot shed them.
func IngestSource(
	ctx context.Context, l *lake.Lake, project *definition.Project, pattern, table string, o FileOptions,
) (*definition.Source, error) {
	finder := newFinder(l)
	files, err := finder.Find(ctx, pattern, o.Format)
	if err != nil {
		return nil, err
	}
	declared, err := declaredSource(ctx, l, project, files)
	if err != nil {
		return nil, err
	}
	from := undeclaredSource(table)
	if declared != nil {
		from = *declared
	}
	from.File = pattern
	if err := o.applyTo(&from); err != nil {
		return nil, err
	}
	return &from, nil
}

// UploadSource returns the source for loading uploaded files into a table. They belong to no declared source.
// The pattern, which may be empty, only tells which of them were asked for by name.
func UploadSource(files []source.File, pattern, table string, o FileOptions) (*definition.Source, error) {
	if len(files) == 0 {
		return nil, fault.Invalidf("the upload has no file; send at least one")
	}
	if o.Format == source.Iceberg {
		return nil, fault.Invalidf("an Iceberg table cannot be uploaded, since its metadata points at other files; " +
			"upload its rows as Parquet, or declare it as a source")
	}
	names := map[string]bool{}
	for _, file := range files {
		if names[file.Name] {
			return nil, fault.Invalidf("two files of the upload have the same name; rename one")
		}
		names[file.Name] = true
	}
	from := undeclaredSource(table)
	from.File = cmp.Or(pattern, files[0].Name)
	if err := o.applyTo(&from); err != nil {
		return nil, err
	}
	return &from, nil
}

func undeclaredSource(table string) definition.Source {
	return definition.Source{Name: lake.IngestPrefix + strings.Replace(table, ".", ":", 1)}
}

// declaredSource returns the definition's source that has one of some files, or nil.
func declaredSource(
	ctx context.Context, l *lake.Lake, project *definition.Project, files []source.File,
) (*definition.Source, error) {
	for _, name := range slices.Sorted(maps.Keys(project.Sources)) {
		declared := project.Sources[name]
		if objects.Is(declared.File) != objects.Is(files[0].Name) {
			continue
		}
		// A source that has no files is invalid, and has none of these.
		theirs, err := newFinder(l).Find(ctx, declared.File, declared.Format)
		if err != nil && fault.KindOf(err) != fault.Invalid {
			return nil, err
		}
		for _, file := range theirs {
			if slices.ContainsFunc(files, file.Same) {
				return declared, nil
			}
		}
	}
	return nil, nil
}

// applyTo changes how a source is read, and leaves its classes as they are.
func (o FileOptions) applyTo(s *definition.Source) error {
	s.Format = cmp.Or(o.Format, s.Format)
	s.Dialect = dialect.Over(o.Dialect, s.Dialect)
	s.Columns = slices.Clone(s.Columns)
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		dataType, err := definition.EngineType(o.Types[name])
		if err != nil {
			return fault.Invalidf("%w", err)
		}
		at := slices.IndexFunc(
			s.Columns,
			func(c definition.SourceColumn) bool { return strings.EqualFold(c.Name, name) },
		)
		if at < 0 {
			at = len(s.Columns)
			s.Columns = append(s.Columns, definition.SourceColumn{Name: name, At: definition.Position{File: "--type"}})
		}
		s.Columns[at].Type = dataType
	}
	return nil
}
