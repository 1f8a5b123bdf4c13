package scan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/dbt"
	"github.com/sluice-data/sluice/executor/internal/scan/binder"
)

// dialects has the dialect of each of dbt's adapters that does not take the standard one. Those that quote names with
// backticks, and strings with double quotes, are nearest to MySQL.
var dialects = map[string]binder.Dialect{
	"postgres":   binder.Postgres,
	"duckdb":     binder.DuckDB,
	"mysql":      binder.MySQL,
	"mariadb":    binder.MySQL,
	"bigquery":   binder.MySQL,
	"databricks": binder.MySQL,
	"spark":      binder.MySQL,
}

// dbtReader reads the dbt project of one system.
type dbtReader struct {
	*reader
	*reading
	project dbt.Project
	origin  origin
	tables  *tableIndex
	// uncompiled has the models whose SQL the manifest lacks.
	uncompiled []string
}

func (r *reader) readDBT(ctx context.Context, into *reading) error {
	project, err := dbt.Read(r.Lake.Resolve(into.system.DBT), into.system.DBT)
	if err != nil {
		return err
	}
	into.gaps = append(into.gaps, project.Notes...)
	d := &dbtReader{reader: r, reading: into, project: project, origin: dbtOrigin(into.system.Name)}
	d.tables = r.indexOthers(d.origin, into.namespace)
	sightings := map[string]*sighting{}
	for _, relation := range project.Relations {
		id := d.id(relation)
		s, err := d.sight(ctx, id, relation)
		if err != nil {
			return err
		}
		// A project may declare a table as a source twice, or one that it also builds.
		s = merged(sightings[id], s)
		if relation.IsDerived() && s.Lineage.isComplete() || d.tables.byID[id] == nil {
			d.tables.put(id, s.columnNames())
		} else {
			d.tables.put(id, withMore(d.tables.byID[id].Columns, s.columnNames()))
		}
		if !matchesAny(into.system.Exclude, s.Name, nameOf(id)) {
			sightings[id] = s
		}
	}
	if len(d.uncompiled) > 0 {
		into.gaps = append(into.gaps, "the manifest has no compiled SQL for "+listSome(d.uncompiled)+
			", as after `dbt parse` or `dbt test`; a model keeps the lineage that it had, "+
			"and that of a new or changed one is coarse; run `dbt docs generate`")
	}
	d.reconcile(sightings)
	into.sightings[d.origin] = sightings
	return nil
}

func (d *dbtReader) id(r *dbt.Relation) string {
	if strings.HasPrefix(d.namespace, "mysql://") { // its schemas are its databases
		return catalog.ExternalID(d.namespace, dotted(r.Schema, r.Table))
	}
	return catalog.ExternalID(d.namespace, dotted(r.Database, r.Schema, r.Table))
}

func (d *dbtReader) sight(ctx context.Context, id string, relation *dbt.Relation) (*sighting, error) {
	s := &sighting{
		Name:          dotted(relation.Schema, relation.Table),
		Type:          "dbt " + relation.Kind,
		Documentation: relation.Description,
		Owners:        relation.Owners,
		PrimaryKey:    relation.PrimaryKey,
		IsPersonal:    relation.IsPersonal,
		Accumulates:   relation.Accumulates,
		File:          relation.File,
		Checksum:      relation.Checksum,
	}
	for _, c := range relation.Columns {
		s.Columns = append(s.Columns, sightedColumn{
			Name:           c.Name,
			Type:           c.Type,
			Documentation:  c.Description,
			OnlyDocumented: c.OnlyDocumented,
			Meta:           c.Class,
		})
	}
	for _, key := range relation.ForeignKeys {
		s.ForeignKeys = append(s.ForeignKeys, catalog.ForeignKey{
			Columns:    []string{key.Column},
			Dataset:    nameOf(d.id(key.To)),
			References: []string{key.Referenced},
		})
	}
	if relation.IsDerived() {
		if err := d.traceModel(ctx, id, relation, s); err != nil {
			return nil, err
		}
	}
	asText := make([]catalog.Column, len(s.Columns))
	for i, c := range s.Columns {
		asText[i] = catalog.Column{Name: c.Name, Type: "VARCHAR"}
	}
	return s, d.impress(ctx, relation.Table, s, asText, nil)
}

func (d *dbtReader) traceModel(ctx context.Context, id string, model *dbt.Relation, s *sighting) (err error) {
	job := catalog.ExternalID("dbt://"+d.project.Name, model.ID)
	var inputs []string
	for _, input := range model.DependsOn {
		inputs = append(inputs, d.id(input))
	}
	if model.IsPython {
		s.Lineage = coarseLineage(job, inputs, "it is written in Python")
		return nil
	}
	if model.SQL == "" {
		d.uncompiled = append(d.uncompiled, s.Name)
		s.Lineage = coarseLineage(job, inputs, "the manifest has no compiled SQL for it")
		keepLineage(s, d.known.sighting(id, d.origin))
		return nil
	}
	if d.tables.byID[id] == nil { // an incremental model reads itself
		d.tables.put(id, s.columnNames())
	}
	var names []string
	s.Lineage, names, err = d.trace(ctx, statement{
		job:     job,
		sql:     model.SQL,
		dialect: dialects[d.project.Adapter],
		schema:  d.tables.schema(model.Database, model.Schema),
		inputs:  inputs,
		name:    byName(s),
	})
	if names != nil {
		setColumns(s, names, model.Accumulates)
	}
	return err
}

// keepLineage gives a model without SQL the lineage and the columns of its earlier sighting, if it has one. If the
// model has changed since, its coarse lineage is added to that.
func keepLineage(s, earlier *sighting) {
	if earlier == nil || earlier.Lineage == nil {
		return
	}
	kept := *earlier.Lineage
	isSame := earlier.Checksum == s.Checksum
	if !isSame {
		kept.Inputs = sortedSet(slices.Concat(kept.Inputs, s.Lineage.Inputs))
		kept.Coarse = s.Lineage.Coarse
		kept.CoarseColumns = nil
	}
	s.Lineage = &kept
	setColumns(s, earlier.columnNames(), !isSame || !kept.isComplete())
}

// byName names a model's columns as its SQL does, since catalog.json may be older than that. It takes the spelling
// from the catalog, and also the names that the database has made up.
func byName(s *sighting) func([]binder.Output) ([]string, error) {
	built := s.columnNames()
	return func(outputs []binder.Output) (names []string, err error) {
		for i, output := range outputs {
			known := s.column(output.Name)
			switch {
			case known != nil && (known.Name == output.Name || !known.OnlyDocumented):
				names = append(names, known.Name)
			case output.Name != "":
				names = append(names, output.Name)
			case len(built) == len(outputs):
				names = append(names, built[i])
			default:
				return nil, &binder.UnboundError{Reason: "its SQL gives a column without a name"}
			}
		}
		return names, nil
	}
}

// setColumns makes the named columns the first of a sighting. The others remain only if keepsOthers is set.
func setColumns(s *sighting, names []string, keepsOthers bool) {
	var columns []sightedColumn
	for _, name := range withMore(nil, names) {
		c := *cmp.Or(s.column(name), &sightedColumn{})
		c.Name = name
		c.OnlyDocumented = false
		columns = append(columns, c)
	}
	for _, c := range s.Columns {
		if keepsOthers && !hasName(names, c.Name) {
			columns = append(columns, c)
		}
	}
	s.Columns = columns
}

// merged returns one sighting for two of the same dataset, of which the first may be nil.
func merged(first, second *sighting) *sighting {
	if first == nil {
		return second
	}
	if first.Lineage != nil {
		first, second = second, first
	}
	for _, c := range first.Columns {
		if own := second.column(c.Name); own == nil {
			second.Columns = append(second.Columns, c)
		} else if !own.Meta.Restricted() {
			own.Meta = cmp.Or(c.Meta, own.Meta)
		}
	}
	return second
}

// withMore adds the names that a list does not have yet.
func withMore(names, more []string) []string {
	all := slices.Clone(names)
	for _, name := range more {
		if !hasName(names, name) && !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
