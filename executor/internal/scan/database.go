package scan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/executor/internal/scan/binder"
)

// databaseReader reads the database of one system.
type databaseReader struct {
	*reader
	*reading
	conn   *database.Conn
	origin origin
	tables *tableIndex
}

func (r *reader) readDatabase(ctx context.Context, into *reading) error {
	conn, err := database.Connect(ctx, into.system.Variable)
	if err != nil {
		return err
	}
	defer conn.Close()
	inventory, err := conn.Inventory(ctx)
	if err != nil {
		return err
	}
	into.address = conn.Address
	into.namespace = cmp.Or(into.namespace, conn.Address.Namespace())
	into.gaps = append(into.gaps, inventory.Notes...)
	d := &databaseReader{
		reader:  r,
		reading: into,
		conn:    conn,
		origin:  databaseOrigin(into.system.Name),
		tables:  newTableIndex(),
	}
	if conn.Address.Scheme == database.MySQLScheme { // a view may read any database of its server
		d.tables = r.indexOthers(d.origin, into.namespace)
	}
	for _, relation := range inventory.Relations {
		d.tables.put(d.id(relation.FullName()), catalog.Relation{Columns: relation.LakeColumns()}.ColumnNames())
		for _, partition := range relation.Partitions {
			d.tables.addName(d.address.DatasetName(partition), d.tables.byID[d.id(relation.FullName())])
		}
	}
	sightings := map[string]*sighting{}
	for _, relation := range inventory.Relations {
		id := d.id(relation.FullName())
		if matchesAny(into.system.Exclude, relation.FullName().String(), nameOf(id)) {
			continue
		}
		if sightings[id], err = d.sight(ctx, id, relation); err != nil {
			return err
		}
	}
	if err := d.addQuerySources(ctx, sightings); err != nil {
		return err
	}
	into.sightings[d.origin] = sightings
	r.current[d.origin] = true
	return d.findEndpoints(ctx)
}

func (d *databaseReader) id(name database.RelationName) string {
	return catalog.ExternalID(d.namespace, d.address.DatasetName(name))
}

func (d *databaseReader) sight(ctx context.Context, id string, relation database.Relation) (s *sighting, err error) {
	s = &sighting{
		Name:          relation.FullName().String(),
		Type:          string(relation.Kind),
		Documentation: relation.Comment,
		PrimaryKey:    relation.PrimaryKey,
	}
	if relation.Owner != "" {
		s.Owners = []string{relation.Owner}
	}
	for _, c := range relation.Columns {
		s.Columns = append(s.Columns, sightedColumn{Name: c.Name, Type: c.ServerType, Documentation: c.Comment})
	}
	for _, key := range relation.ForeignKeys {
		to := d.address.DatasetName(key.References)
		s.ForeignKeys = append(
			s.ForeignKeys,
			catalog.ForeignKey{Columns: key.Columns, Dataset: to, References: key.Referenced},
		)
	}
	if relation.Kind == database.Table {
		s.Lineage, err = d.traceTable(ctx, id, relation)
	} else {
		s.Lineage, err = d.traceView(ctx, id, relation, s)
	}
	if err != nil {
		return nil, err
	}
	return s, d.sample(ctx, id, relation, s)
}

// traceTable returns the flows into a table's generated columns, and from the tables that inherit from it. It is nil
// if there are none.
func (d *databaseReader) traceTable(ctx context.Context, id string, table database.Relation) (*jobLineage, error) {
	var generated, expressions []string
	for _, c := range table.Columns {
		if c.Generation != "" {
			generated = append(generated, c.Name)
			expressions = append(expressions, c.Generation)
		}
	}
	if generated == nil && table.Children == nil {
		return nil, nil
	}
	found := &jobLineage{Job: id}
	if generated != nil {
		s := d.statement(id, "SELECT "+strings.Join(expressions, ", ")+" FROM own", "", []string{id}, generated)
		s.schema = func([]string) (binder.Table, bool) { return *d.tables.byID[id], true }
		var err error
		if found, _, err = d.trace(ctx, s); err != nil {
			return nil, err
		}
		if !found.isComplete() {
			found.CoarseColumns = generated
		}
	}
	for _, child := range table.Children {
		found.Inputs = append(found.Inputs, d.id(child))
		for _, c := range table.Columns {
			found.Flows = append(found.Flows, flow{Ref: binder.Ref{Table: d.id(child), Column: c.Name}, Into: c.Name})
		}
	}
	return found, nil
}

func (d *databaseReader) traceView(
	ctx context.Context, id string, view database.Relation, s *sighting,
) (*jobLineage, error) {
	var inputs []string
	for _, input := range view.Reads {
		inputs = append(inputs, d.id(input))
	}
	if view.Definition != "" {
		found, _, err := d.trace(ctx, d.statement(id, view.Definition, view.Schema, inputs, s.columnNames()))
		return found, err
	}
	// The server withholds the definition, perhaps only for now. The inventory has a note on that.
	earlier := d.known.sighting(id, d.origin)
	if earlier != nil && slices.Equal(earlier.columnNames(), s.columnNames()) {
		return earlier.Lineage, nil
	}
	return coarseLineage(id, inputs, "the server withholds its definition"), nil
}

func (d *databaseReader) statement(job, sql, schema string, inputs, columns []string) statement {
	s := statement{job: job, sql: sql, inputs: inputs, name: byPosition(columns)}
	if d.address.Scheme == database.MySQLScheme {
		s.dialect = binder.MySQL
		s.schema = d.tables.schema("", schema)
	} else {
		s.dialect = binder.Postgres
		s.schema = d.tables.schema(d.address.Database, schema)
	}
	return s
}

// sample fills in the impression of each column. The rows are forgotten when it returns.
func (d *databaseReader) sample(ctx context.Context, id string, relation database.Relation, s *sighting) (err error) {
	// Sampling a view runs it. A protected one can do without, if its classes follow from its tables.
	isFollowed := relation.Kind == database.View && s.Lineage.Coarse == "" && len(s.Lineage.Inputs) > 0
	isWanted := d.system.Samples && (!isFollowed || matchesAny(d.system.Open, s.Name, nameOf(id)))
	var sample database.Sample
	if isWanted && relation.Readable {
		if sample, err = d.conn.Sample(ctx, relation); err != nil {
			return err
		}
	}
	if err := d.impress(ctx, relation.Name, s, relation.LakeColumns(), sample.Rows); err != nil {
		return err
	}
	if sample.Failure != "" {
		d.gaps = append(d.gaps, sample.Failure)
	}
	// A table that cannot be read today has not lost the personal data that was found in it.
	if isWanted && (sample.Failure != "" || !relation.Readable) {
		for i, c := range s.Columns {
			if earlier := d.known.sighting(id, d.origin).column(c.Name); earlier != nil {
				s.Columns[i].impression = earlier.impression
			}
		}
	}
	return nil
}

// impress sets the impressions of a sighting's columns, from their names and any rows.
func (r *reader) impress(
	ctx context.Context,
	table string,
	s *sighting,
	columns []catalog.Column,
	rows [][]string,
) error {
	proposals, err := propose.ForSample(ctx, r.Guard.Policy, table, columns, rows)
	for i, p := range proposals {
		found := impression{Detected: p.Detected != "", Holds: p.Holds}
		if p.Class.Restricted() && !found.Detected {
			found.Guess = p.Class
			found.GuessReason = p.Reason
		}
		s.Columns[i].impression = found
	}
	return err
}
