package executor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/connector/spool"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/fault"
)

// readDatabase opens the plan's source, with the types that it and its table declare.
func (p *plan) readDatabase(ctx context.Context, do func(*database.Conn, *database.Reader) error) error {
	d := p.source.Database
	from := database.Source{
		Table: d.Table, Query: d.Query, Cursor: d.Cursor, PrimaryKey: d.PrimaryKey, Types: map[string]string{},
		Incremental: p.Adds(), Lag: d.CursorLag, Admits: p.admitsColumn,
	}
	if d.CursorZone != "" {
		from.Zone, _ = time.LoadLocation(d.CursorZone) // the definition has checked it
	}
	for _, c := range p.settings.Schema.Columns {
		if p.Anonymize == nil {
			from.Types[strings.ToLower(c.Name)] = c.Type
		}
	}
	for _, c := range p.source.Columns {
		if c.Type != "" {
			from.Types[strings.ToLower(c.Name)] = c.Type
		}
	}
	conn, err := database.Connect(ctx, d.Variable)
	if err != nil {
		return err
	}
	defer conn.Close()
	reader, err := conn.Open(ctx, from)
	if err != nil {
		return err
	}
	return do(conn, reader)
}

// admitsColumn reports whether a column of the source is asked for, has been loaded before, or would fit the table as a new one.
func (p *plan) admitsColumn(name string) bool {
	schema, d := p.settings.Schema, p.source.Database
	known := append(catalog.Relation{Columns: p.previous.memory.SourceColumns}.ColumnNames(), d.Cursor)
	known = slices.Concat(known, d.PrimaryKey, p.Merge.Key)
	for _, c := range p.source.Columns {
		known = append(known, c.Name)
	}
	for _, c := range schema.Columns {
		known = append(known, c.Name)
	}
	if slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) }) {
		return true
	}
	if schema.Policy == definition.Enforce {
		return len(schema.Columns) == 0 && !p.previous.exists()
	}
	return schema.Policy == definition.Evolve || !p.appends()
}

// takeRows puts a database's rows aside, so that its transaction is short and each pass over them sees the same.
func (r *run) takeRows(ctx context.Context, p *plan, in *intake) error {
	var after *database.Position
	if merge := p.Mode == "merge"; p.appends() && p.source.Database.Cursor != "" && (!merge || !r.Full) {
		if err := r.lastPosition(ctx, p, &after); err != nil {
			return err
		}
		if loaded := p.previous.memory.Intake.Place != ""; loaded && !merge && (after == nil || after.Cursor == "") {
			return fault.Invalidf(
				"%s was loaded without a cursor, so appending would double its rows; run the step once with `mode: overwrite`",
				p.To,
			)
		}
	}
	rows, err := spool.New(filepath.Join(r.dir, stateFolder))
	if err != nil {
		return err
	}
	in.close = rows.Close
	return p.readDatabase(ctx, func(conn *database.Conn, reader *database.Reader) error {
		position, err := reader.Read(ctx, after, p.Mode == "merge", rows.Add)
		if err != nil {
			return err
		}
		if position != nil {
			in.position = position
		}
		in.feed, in.rows, in.place = engine.Feed{
			Columns: reader.Columns,
			Open:    rows.Open,
		}, rows.Rows, conn.Place(
			p.source.Database.Table,
		)
		in.notes = reader.Notes
		in.content, err = rows.Finish()
		return err
	})
}
