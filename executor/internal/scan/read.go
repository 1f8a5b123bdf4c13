package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// reading is the outcome of reading one system.
type reading struct {
	system *definition.System
	time   time.Time
	// namespace is that of the system's datasets. address is its database's, and is zero if it has none.
	namespace string
	address   database.Address
	// sightings has what each of the system's origins has said, by the datasets' ids.
	sightings map[origin]map[string]*sighting
	// endpoints maps the lake's sources and sinks in the system's database to the ids of their tables.
	endpoints map[string][]string
	// gaps say what could not be read, and may hide findings.
	gaps []string
	// err is set if the system could not be read.
	err error
}

// read reads all databases before any dbt project, whose SQL is bound against their tables.
func (s *Scanner) read(ctx context.Context, systems []*definition.System) ([]*reading, error) {
	known, err := loadState(ctx, s.Lake.Catalog)
	if err != nil {
		return nil, err
	}
	parser, err := engine.NewPlanner(ctx)
	if err != nil {
		return nil, err
	}
	defer parser.Close() //nolint:errcheck // it only frees memory
	r := &reader{Scanner: s, parser: parser, known: known, current: map[origin]bool{}}
	var readings []*reading
	for _, system := range systems {
		next := &reading{
			system:    system,
			time:      time.Now().UTC(),
			namespace: system.Namespace,
			sightings: map[origin]map[string]*sighting{},
		}
		if system.Variable != "" {
			next.err = r.readDatabase(ctx, next)
		}
		readings = append(readings, next)
		known.takeIn([]*reading{next}, s.Definition)
	}
	for _, next := range readings {
		if next.system.DBT != "" && next.err == nil {
			next.err = r.readDBT(ctx, next)
			known.takeIn([]*reading{next}, s.Definition)
		}
	}
	return readings, ctx.Err()
}

// reader reads systems. known has what is known of all of them so far.
type reader struct {
	*Scanner
	parser *engine.Planner
	known  *state
	// current has the databases that have been read just now.
	current map[origin]bool
}

func allFailed(readings []*reading) error {
	var errs []error
	for _, r := range readings {
		if r.err == nil {
			return nil
		}
		errs = append(errs, fmt.Errorf("system %s: %w", r.system.Name, r.err))
	}
	return errors.Join(errs...)
}

// indexOthers returns an index of what other origins have sighted in a namespace.
func (r *reader) indexOthers(own origin, namespace string) *tableIndex {
	index := newTableIndex()
	for id, record := range r.known.records {
		others := slices.DeleteFunc(record.origins(), func(o origin) bool { return o == own })
		if in, _ := catalog.SplitID(id); in == namespace && len(others) > 0 {
			index.put(id, record.Sightings[others[0]].columnNames())
		}
	}
	return index
}
