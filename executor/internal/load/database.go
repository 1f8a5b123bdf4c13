package load

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/database"
	"github.com/sluice-data/sluice/executor/internal/connector/spool"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
)

// databaseReader reads a table or a query from PostgreSQL or MySQL.
type databaseReader struct{}

func (databaseReader) columns(ctx context.Context, p *step.Plan) (columns []catalog.Column, notes []string, err error) {
	err = withDatabase(ctx, p, func(_ *database.Conn, reader *database.Reader) error {
		columns = reader.Columns
		notes = reader.Notes
		return nil
	})
	return columns, notes, err
}

func (databaseReader) check(*step.Plan) error { return nil }

// read puts the rows aside in a spool, so that the database's transaction is short and each pass sees the same rows.
func (databaseReader) read(ctx context.Context, p *step.Plan) (*batch, error) {
	after, err := lastCursor(ctx, p)
	if err != nil {
		return nil, err
	}
	rows, err := spool.New(p.Run.Lake.StateDir())
	if err != nil {
		return nil, err
	}
	b := &batch{spools: []*spool.Spool{rows}}
	b.isWhole = after == nil && p.Source.Database.CursorLag == 0
	err = withDatabase(ctx, p, func(conn *database.Conn, reader *database.Reader) error {
		position, err := reader.Read(ctx, after, p.Mode == "merge", rows.Add)
		if err != nil {
			return err
		}
		if position != nil {
			b.position = position
		}
		b.feed = engine.Feed{Columns: reader.Columns, Open: rows.Open}
		b.rows = rows.Rows
		b.place = conn.Place(p.Source.Database.Table)
		b.notes = reader.Notes
		if b.content, err = rows.Finish(); err != nil {
			return err
		}
		return b.readKeys(ctx, p, reader)
	})
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// readKeys gives the batch all the source's keys, if the step needs them and the cursor has left rows out.
func (b *batch) readKeys(ctx context.Context, p *step.Plan, reader *database.Reader) error {
	if !p.Merge.DeletesMissing {
		return nil
	}
	if p.Source.Database.Cursor == "" {
		b.keysContent = b.content
		return nil
	}
	keys, err := spool.New(p.Run.Lake.StateDir())
	if err != nil {
		return err
	}
	b.spools = append(b.spools, keys)
	columns, err := reader.ReadKeys(ctx, p.Merge.Key, keys.Add)
	if err != nil {
		return err
	}
	b.keys = &engine.Feed{Columns: columns, Open: keys.Open}
	b.keysContent, err = keys.Finish()
	return err
}

// lastCursor returns the position after which to read, or nil to read every row.
func lastCursor(ctx context.Context, p *step.Plan) (*database.Position, error) {
	isMerge := p.Mode == "merge"
	if !p.KeepsExistingRows() || p.Source.Database.Cursor == "" || isMerge && (p.Run.Full || hasNewColumns(p)) {
		return nil, nil
	}
	var after *database.Position
	if err := readLastPosition(ctx, p, &after); err != nil {
		return nil, err
	}
	hasLoaded := p.Previous.Memory.Fetched.Place != ""
	if hasLoaded && !isMerge && (after == nil || after.Cursor == "") {
		return nil, fault.Invalidf("%s was loaded without a cursor, so appending would double its rows; "+
			"run the step once with `mode: overwrite`", p.To)
	}
	return after, nil
}

// hasNewColumns reports whether the source has gained a column since the step's last load. Adding or renaming one moves
// no cursor, so only reading all rows again gives the earlier ones their values.
func hasNewColumns(p *step.Plan) bool {
	last := catalog.Relation{Columns: p.Previous.Memory.SourceColumns}
	return slices.ContainsFunc(p.Memory.SourceColumns, func(c catalog.Column) bool {
		_, isKnown := last.Column(c.Name)
		return !isKnown
	})
}

// withDatabase opens the step's source, with the types that the source and its table declare.
func withDatabase(ctx context.Context, p *step.Plan, do func(*database.Conn, *database.Reader) error) error {
	declared := p.Source.Database
	from := database.Source{
		Table:       declared.Table,
		Query:       declared.Query,
		Cursor:      declared.Cursor,
		Lag:         declared.CursorLag,
		PrimaryKey:  declared.PrimaryKey,
		Types:       declaredTypes(p),
		Incremental: p.IsAdditive(),
		Admits:      func(column string) bool { return admitsColumn(p, column) },
	}
	for _, key := range declared.CompositeKeys {
		from.CompositeKeys = append(from.CompositeKeys, database.CompositeKey(key))
	}
	if declared.CursorZone != "" {
		from.Zone, _ = time.LoadLocation(declared.CursorZone) // the definition has checked it
	}
	conn, err := database.Connect(ctx, declared.Variable)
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

// admitsColumn reports whether a column of the source is asked for, has been loaded before, or would fit the table as
// a new one.
func admitsColumn(p *step.Plan, name string) bool {
	schema, declared := p.Settings.Schema, p.Source.Database
	loaded := catalog.Relation{Columns: p.Previous.Memory.SourceColumns}.ColumnNames()
	known := slices.Concat(loaded, []string{declared.Cursor}, declared.PrimaryKey, p.Merge.Key)
	for _, c := range p.Source.Columns {
		known = append(known, c.Name)
	}
	for _, c := range schema.Columns {
		known = append(known, c.Name)
	}
	if slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) }) {
		return true
	}
	if schema.Policy == definition.Enforce {
		return len(schema.Columns) == 0 && !p.Previous.Exists()
	}
	return schema.Policy == definition.Evolve || !p.KeepsExistingRows()
}
