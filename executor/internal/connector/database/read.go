package database

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
)

// Source says what to read: a Table or a Query.
type Source struct {
	Table, Query, Cursor string
	PrimaryKey           []string
	CompositeKeys        []CompositeKey
	// Types replace those of columns, by their lower-case names.
	Types map[string]string
	// Incremental is set if later loads go on from this one's position.
	Incremental bool
	// Lag is how far the cursor stays behind the server's clock. Zone is the time zone of a cursor that has none, or
	// nil for the server's.
	Lag  time.Duration
	Zone *time.Location
	// Admits reports whether the lake can take a column that the server calls INVISIBLE.
	Admits func(column string) bool
}

// Reader reads a source, in a read-only transaction.
type Reader struct {
	// Columns have the lake's types.
	Columns []catalog.Column
	// Notes are for the step's report, and quote no value.
	Notes []string

	conn   *Conn
	source Source
	query  string
	cursor int // its column, or -1
	// cursorType is the server's, whatever the source declares.
	cursorType string
	// keyParts has the positions of each composite key's columns.
	keyParts [][]int
}

// Open finds a source's columns, and reads no row.
func (c *Conn) Open(ctx context.Context, s Source) (*Reader, error) {
	r := &Reader{
		conn:   c,
		source: s,
		cursor: -1,
		query:  "SELECT * FROM (\n" + strings.TrimRight(s.Query, "; \t\n") + "\n) AS source",
	}
	primaryKey, err := r.describeSource(ctx)
	if err != nil {
		return nil, c.failed("read "+cmp.Or(s.Table, "the query"), err)
	}
	if len(r.Columns) == 0 {
		return nil, fault.Invalidf("%s has no columns; select some", c.Place(s.Table))
	}
	if len(s.PrimaryKey) == 0 {
		r.source.PrimaryKey = primaryKey
	}
	if _, err := r.positions(s.PrimaryKey); err != nil {
		return nil, err
	}
	if err := r.findCursor(); err != nil {
		return nil, err
	}
	if err := r.addCompositeKeys(); err != nil {
		return nil, err
	}
	for i, column := range r.Columns {
		r.Columns[i].Type = cmp.Or(s.Types[strings.ToLower(column.Name)], column.Type)
	}
	return r, nil
}

// describeSource begins the transaction, and sets the reader's query and columns. For a table it returns the primary
// key.
func (r *Reader) describeSource(ctx context.Context) (primaryKey []string, err error) {
	if err := r.conn.begin(ctx, true); err != nil {
		return nil, err
	}
	var table string
	if r.source.Table != "" {
		table = quoteTable(r.conn, r.source.Table)
		if r.query, err = r.selectTable(ctx, table); err != nil {
			return nil, err
		}
	}
	described, err := r.conn.describe(ctx, r.query, table)
	r.Columns = described.columns
	r.noteWideDecimals(described.wideDecimals)
	return described.primaryKey, err
}

// selectTable returns the query for a quoted table, with its invisible columns.
func (r *Reader) selectTable(ctx context.Context, table string) (string, error) {
	columns, err := r.conn.listColumns(ctx, table)
	if err != nil || !slices.ContainsFunc(columns, func(c tableColumn) bool { return c.invisible }) {
		return "SELECT * FROM " + table, err
	}
	var selected []string
	for _, c := range columns {
		if c.invisible && !r.source.Admits(c.name) {
			r.Notes = append(
				r.Notes,
				"the INVISIBLE column "+c.name+" is left out, since the table takes no new columns; "+
					"to load it, set `schema: evolve` for the table",
			)
			continue
		}
		selected = append(selected, r.conn.quote(c.name))
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + table, nil
}

func (r *Reader) names() []string { return catalog.Relation{Columns: r.Columns}.ColumnNames() }

func (r *Reader) positions(names []string) ([]int, error) {
	found := make([]int, len(names))
	for i, name := range names {
		found[i] = slices.IndexFunc(r.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) })
		if found[i] < 0 {
			return nil, fault.Invalidf(
				"%s has no column %q%s",
				r.conn.Place(r.source.Table),
				name,
				suggest.Hint(name, r.names()),
			)
		}
	}
	return found, nil
}

// Read visits the rows that came after a position, or all rows if that is nil. If the source has a cursor, it returns
// the position after them. For a merge, a row at the last cursor value is visited again if it has changed. The cells
// are valid only during the call.
func (r *Reader) Read(
	ctx context.Context,
	after *Position,
	merge bool,
	visit func(cells [][]byte) error,
) (*Position, error) {
	settled, err := r.settled(ctx)
	if err != nil {
		return nil, r.conn.failed("read "+cmp.Or(r.source.Table, "the query"), err)
	}
	progress, err := r.track(after, merge)
	if err != nil {
		return nil, err
	}
	adapters := adaptersFor(r.Columns)
	err = r.conn.each(ctx, r.query+r.clauses(progress.onwards, settled), func(cells [][]byte) error {
		if len(cells)+len(r.keyParts) != len(adapters) {
			return safeError{errors.New("the columns changed while they were read; run again")}
		}
		cells = r.withCompositeKeys(cells)
		if err := r.checkCursor(cells); err != nil {
			return safeError{err}
		}
		if r.cursor >= 0 && !progress.advance(cells) {
			return nil
		}
		if err := adapt(cells, adapters, r.Columns); err != nil {
			return safeError{err}
		}
		if err := visit(cells); err != nil {
			return safeError{err}
		}
		return nil
	})
	r.noteFuture(progress.next)
	return progress.next, r.conn.failed("read "+cmp.Or(r.source.Table, "the query"), err)
}

func adaptersFor(columns []catalog.Column) []adapter {
	adapters := make([]adapter, len(columns))
	for i, c := range columns {
		adapters[i] = adapterFor(c.Type)
	}
	return adapters
}

// adapt turns a row's cells, in place, from the server's text into text that the engine reads as the columns' types.
func adapt(cells [][]byte, adapters []adapter, columns []catalog.Column) error {
	for i, cell := range cells {
		if cell == nil {
			continue
		}
		var fits bool
		if cells[i], fits = adapters[i](cell); !fits {
			return fault.New(fault.Data, "the column %s has a value that %s would not keep; "+
				"declare it with `type: string`, or convert it in a query", columns[i].Name, columns[i].Type)
		}
	}
	return nil
}
