// Package load has the sources that bring rows into the lake in batches: files, databases and blobs.
// Each is a step.Source, which says what the columns are, which rows are new, and how to read them.
package load

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// Sources makes the sources for the loads of one run. They share what is costly to set up.
type Sources struct {
	finder *source.Finder
	// inspector is a DuckDB instance, which is started on first use.
	inspector *source.Inspector
	// snapshot is nil unless UseSnapshot has been called.
	snapshot *snapshotUse
}

// NewSources returns the sources of a lake's project.
func NewSources(l *lake.Lake) *Sources {
	return &Sources{finder: newFinder(l)}
}

func newFinder(l *lake.Lake) *source.Finder {
	return &source.Finder{Dir: l.Dir, Objects: l.Objects, InLake: l.Layout.Holds}
}

// For returns the kind of source that a task's declaration calls for.
func (s *Sources) For(t step.Task) step.Source {
	if s.snapshot != nil {
		return snapshotSource{Source: s.ofKind(t), shared: s}
	}
	return s.ofKind(t)
}

func (s *Sources) ofKind(t step.Task) step.Source {
	switch {
	case t.Source.Database != nil:
		return &fetchedSource{from: databaseReader{}}
	case t.Source.Blobs != nil:
		return &fetchedSource{from: blobReader{}}
	default:
		return &fileSource{shared: s}
	}
}

// FreeFiles frees the files that were fetched from S3 for the last steps.
func (s *Sources) FreeFiles() {
	s.finder.Close()
}

// Close frees all that the sources hold.
func (s *Sources) Close() {
	if s.inspector != nil {
		_ = s.inspector.Close() // it only frees memory
	}
}

func (s *Sources) inspect(ctx context.Context, files []source.File, o source.Options) (_ source.Reading, err error) {
	if err := s.finder.Fetch(ctx, files, nil); err != nil {
		return source.Reading{}, err
	}
	if s.inspector == nil {
		if s.inspector, err = source.NewInspector(ctx); err != nil {
			return source.Reading{}, err
		}
	}
	return s.inspector.Inspect(ctx, files, o)
}

// setQuery gives a plan the SELECT of its source's rows. For `one_row_per_person`, it numbers them on from the rows
// that the table has had.
func setQuery(p *step.Plan, selectSQL string) {
	p.Query = selectSQL
	if p.Source.OneRowPerPerson {
		p.Query = fmt.Sprintf("SELECT *, row_number() OVER () + %d AS %s FROM (\n%s\n)",
			p.Memory.RowsRead, classes.PersonColumn, selectSQL)
	}
}

// declaredTypes maps the lower-case name of each column that the source or its table declares to its type, which is ""
// if it has none. A table's columns count only if the rows reach it as they are read.
func declaredTypes(p *step.Plan) map[string]string {
	types := map[string]string{}
	declare := func(name, dataType string) {
		name = strings.ToLower(name)
		types[name] = cmp.Or(dataType, types[name])
	}
	if p.Anonymize == nil {
		for _, c := range p.Settings.Schema.Columns {
			declare(c.Name, c.Type)
		}
	}
	for _, c := range p.Source.Columns {
		declare(c.Name, c.Type)
	}
	return types
}
