package executor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Dialect says how files are written.
type Dialect = dialect.Dialect

// FileOptions say how to read files. What they leave out is guessed.
type FileOptions struct {
	Format string
	Dialect
	// Types are by column, and spelt as in a definition.
	Types map[string]string
}

// Ingestion is a load that the definition does not have.
type Ingestion struct {
	// File is a path or a glob, relative to the project's folder.
	File string
	FileOptions
	To string
	// Area defaults to that of the table if it exists, and otherwise to open.
	Area   catalog.Area
	Append bool
}

// Ingest loads files into a table, as a run of one step.
func (p *Project) Ingest(ctx context.Context, who policy.Principal, in Ingestion, o RunOptions) (Report, error) {
	r := p.newRun(who, o)
	t, err := p.ingestTask(ctx, in)
	if err != nil {
		return r.report, err
	}
	r.refilling = t.To
	return r.executeAndReveal(ctx, []task{t})
}

func (p *Project) ingestTask(ctx context.Context, in Ingestion) (task, error) {
	to, err := p.unowned(ctx, in.To)
	if err != nil {
		return task{}, err
	}
	step := &definition.Step{Name: "ingest", To: to, Area: in.Area, Mode: "overwrite"}
	if in.Append {
		step.Mode = "append"
	}
	switch in.Area {
	case catalog.Open, catalog.Protected:
	case "":
		current, err := p.readTables(ctx, to)
		if err != nil {
			return task{}, err
		}
		if step.Area = current[0].Area; step.Area == "" {
			step.Area = catalog.Open
		}
	default:
		return task{}, fault.Invalidf("there is no area %q; use open or protected", in.Area)
	}
	files, err := p.newFinder().Find(ctx, in.File, in.Format)
	if err != nil {
		return task{}, err
	}
	from := definition.Source{Name: "file:" + strings.Replace(to, ".", ":", 1)}
	if declared, err := p.declaredSource(ctx, files); err != nil {
		return task{}, err
	} else if declared != nil {
		from = *declared
	}
	from.File = in.File
	if err := in.override(&from); err != nil {
		return task{}, err
	}
	t := p.newTask(ctx, nil, step)
	t.source = &from
	return t, nil
}

// override changes how a source is read, and leaves its classes.
func (o FileOptions) override(s *definition.Source) error {
	s.Format, s.Dialect, s.Columns = cmp.Or(
		o.Format,
		s.Format,
	), dialect.Over(
		o.Dialect,
		s.Dialect,
	), slices.Clone(
		s.Columns,
	)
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
			at, s.Columns = len(
				s.Columns,
			), append(
				s.Columns,
				definition.SourceColumn{Name: name, At: definition.Position{File: "--type"}},
			)
		}
		s.Columns[at].Type = dataType
	}
	return nil
}

// declaredSource finds the source that has one of these files, whose classes an ingest must not shed.
func (p *Project) declaredSource(ctx context.Context, files []source.File) (*definition.Source, error) {
	for _, name := range slices.Sorted(maps.Keys(p.definition.Sources)) {
		s := p.definition.Sources[name]
		if objects.Is(s.File) != objects.Is(files[0].Name) {
			continue
		}
		// A source without files has none of these.
		theirs, err := p.newFinder().Find(ctx, s.File, s.Format)
		if err != nil && fault.KindOf(err) != fault.Invalid {
			return nil, err
		}
		for _, their := range theirs {
			if slices.ContainsFunc(files, their.Same) {
				return s, nil
			}
		}
	}
	return nil, nil
}
