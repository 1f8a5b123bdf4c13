package scan

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/classes"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/symlink"
)

// findEndpoints finds the tables of the lake's sources and sinks that are in the database.
func (d *databaseReader) findEndpoints(ctx context.Context) error {
	declared := map[string]*definition.Database{}
	for name, source := range d.Definition.Sources {
		declared[lake.SourceID(name)] = source.Database
	}
	for name, sink := range d.Definition.Sinks {
		declared[definition.SinkPrefix+name] = sink.Database
	}
	d.endpoints = map[string][]string{}
	for id, endpoint := range declared {
		if !d.hosts(endpoint) || endpoint.Table == "" {
			continue
		}
		table, err := database.Locate(ctx, endpoint.Variable, endpoint.Table)
		if err != nil {
			return err
		}
		byURL := catalog.ExternalID(d.address.Namespace(), d.address.DatasetName(table))
		d.endpoints[id] = []string{byURL, d.id(table)}
	}
	return nil
}

// linkEndpoints stores the symlinks of the lake's sources and sinks in the databases that have been read. A step does
// that too, but only when it next has something to commit.
func (s *Scanner) linkEndpoints(ctx context.Context, readings []*reading) error {
	var change catalog.Change
	for _, r := range readings {
		for id, names := range r.endpoints {
			byURL, inNamespace := names[0], names[1]
			symlink.Put(&change, symlink.ByLake, id, []string{byURL})
			symlink.Put(&change, symlink.ByScans, byURL, []string{inNamespace})
		}
	}
	return s.Lake.Catalog.Commit(ctx, change)
}

// addQuerySources adds the lineage of the lake's sources that query the database, and have been loaded.
func (d *databaseReader) addQuerySources(ctx context.Context, sightings map[string]*sighting) error {
	loaded, err := d.Lake.Sources(ctx)
	if err != nil {
		return err
	}
	schema := "public"
	if d.address.Scheme == database.MySQLScheme {
		schema = d.address.Database
	}
	for _, name := range slices.Sorted(maps.Keys(d.Definition.Sources)) {
		declared, id := d.Definition.Sources[name], lake.SourceID(name)
		source, isLoaded := loaded[id]
		if !isLoaded || !d.hosts(declared.Database) || declared.Database.Query == "" {
			continue
		}
		columns := queriedColumns(source, declared.Database)
		job := catalog.ExternalID(d.Definition.OpenLineage.Namespace, id)
		found, _, err := d.trace(ctx, d.statement(job, declared.Database.Query, schema, nil, columns))
		if err != nil {
			return err
		}
		sightings[id] = &sighting{Name: id, Type: "query", Lineage: found}
	}
	return nil
}

// queriedColumns returns the columns of a source that come from its query. Sluice adds the others.
func queriedColumns(source catalog.Relation, declared *definition.Database) []string {
	added := []string{classes.PersonColumn}
	for _, key := range declared.CompositeKeys {
		added = append(added, key.Name)
	}
	return slices.DeleteFunc(source.ColumnNames(), func(name string) bool { return hasName(added, name) })
}

// hosts reports whether a source's or a sink's database, which may be nil, is the one that has been read.
func (r *reading) hosts(declared *definition.Database) bool {
	if declared == nil {
		return false
	}
	address, err := database.AddressOf(declared.Variable)
	if err == nil && address.Scheme == database.MySQLScheme { // one connection reaches all of a server's databases
		return address.Namespace() == r.address.Namespace()
	}
	return err == nil && address == r.address
}
