package step

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/place"
	"github.com/sluice-data/sluice/internal/openlineage"
	"github.com/sluice-data/sluice/internal/symlink"
)

// endpoint returns the id of the source that the step loads or the sink that it writes, or "".
// An ingest has none, since the path that it is given may name a protected file.
func (p *Plan) endpoint() string {
	switch {
	case p.Sink != nil:
		return p.To
	case p.Load != nil && p.Pipeline != "":
		return p.Load.Relation.Name
	default:
		return ""
	}
}

// findPlace returns the place of the step's endpoint. It is nil if there is none, or if it cannot be told just now;
// the step then goes on, and the catalog keeps the place that it has.
func (p *Plan) findPlace(ctx context.Context) *place.Place {
	if p.endpoint() == "" {
		return nil
	}
	var found place.Place
	var err error
	if p.Sink != nil {
		found, err = place.OfSink(ctx, p.Sink, p.Run.Lake.Resolve)
	} else {
		found, err = place.OfSource(ctx, p.Source, p.Run.Definition.Kafka, p.Run.Lake.Resolve)
	}
	if err != nil {
		return nil
	}
	return &found
}

// sourceDataset returns the catalog's entry for the source that the step has loaded.
func (s *Staged) sourceDataset() catalog.Dataset {
	d := catalog.Dataset{Relation: s.Plan.Load.Relation, Kind: catalog.Source, Updated: s.Table.Updated}
	if s.place != nil {
		d.Places = []string{s.place.Text}
	}
	return d
}

func (s *Staged) addSymlinks(change *catalog.Change) {
	if s.place != nil {
		symlink.Put(change, symlink.ByLake, s.Plan.endpoint(), s.place.Names)
	}
}

// completedEvent returns the OpenLineage event of the step's commit, with the standard names of its datasets.
func (s *Staged) completedEvent() openlineage.Event {
	p := s.Plan
	event := p.lineageEvent()
	event.Symlinks = map[string][]string{}
	if s.place != nil {
		event.Symlinks[p.endpoint()] = s.place.Names
	}
	tables := []catalog.Dataset{s.Table.Dataset}
	for _, input := range p.Inputs {
		tables = append(tables, input.Dataset)
	}
	for _, t := range tables {
		if t.MetadataLocation != "" {
			event.Symlinks[t.Name] = []string{openlineage.TableID(p.Run.Lake.Files.Locate(t.MetadataLocation))}
		}
	}
	return event.Completed(s.rows)
}
