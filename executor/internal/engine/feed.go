package engine

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const (
	feedFunction    = "sluice_feed"
	keyFeedFunction = "sluice_keys"
	// feedChunkBytes ends a chunk of large rows early.
	feedChunkBytes = 4 << 20
)

// Feed is rows that come from Go, a few at a time.
type Feed struct {
	Columns []catalog.Column
	// Open starts at the first row, once for each pass. Its result gives io.EOF after the last. A cell is nil for
	// NULL, a BLOB's bytes, or text that DuckDB casts to the column's type. Errors are shown as they are.
	Open func() (next func() ([][]byte, error))
}

// SelectFeed is the SQL for the rows of a session's feed.
func SelectFeed(columns []catalog.Column) string { return selectFed(feedFunction, columns) }

// SelectKeyFeed is the SQL for the rows of a session's feed of keys.
func SelectKeyFeed(columns []catalog.Column) string { return selectFed(keyFeedFunction, columns) }

func selectFed(function string, columns []catalog.Column) string {
	cast := make([]string, len(columns))
	for i, c := range columns {
		cast[i] = fmt.Sprintf("CAST(%s AS %s) AS %s", positionName(i), c.Type, sqltext.Name(c.Name))
	}
	return "SELECT " + strings.Join(cast, ", ") + " FROM " + function + "()"
}

func (s *Session) registerFeeds() error {
	return errors.Join(s.registerFeed(feedFunction, s.options.Feed), s.registerFeed(keyFeedFunction, s.options.KeyFeed))
}

func (s *Session) registerFeed(function string, feed *Feed) error {
	if feed == nil {
		return nil
	}
	return duckdb.RegisterTableUDF(s.duck.conn, function, duckdb.ChunkTableFunction{
		BindArguments: func(map[string]any, ...any) (duckdb.ChunkTableSource, error) {
			return &feedPass{Feed: feed, failure: &s.feedFailure}, nil
		},
	})
}

// feedPass is one pass over a Feed, as a DuckDB table function.
type feedPass struct {
	*Feed
	next    func() ([][]byte, error)
	failure *error
}

func (f *feedPass) ColumnInfos() []duckdb.ColumnInfo {
	infos := make([]duckdb.ColumnInfo, len(f.Columns))
	for i, c := range f.Columns {
		kind := duckdb.TYPE_VARCHAR
		if isBlob(c) {
			kind = duckdb.TYPE_BLOB
		}
		infos[i].Name = positionName(i)
		infos[i].T, _ = duckdb.NewTypeInfo(kind) // fails only for types with parts
	}
	return infos
}

func (*feedPass) Cardinality() *duckdb.CardinalityInfo { return nil }

func (f *feedPass) Init() { f.next = f.Open() }

func (f *feedPass) FillChunk(chunk duckdb.DataChunk) error {
	rows := 0
	for size, capacity := 0, duckdb.GetDataChunkCapacity(); rows < capacity && size < feedChunkBytes; rows++ {
		cells, err := f.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			*f.failure = err
			return err
		}
		for i, cell := range cells {
			size += len(cell)
			if cell == nil {
				err = chunk.SetValue(i, rows, nil)
			} else {
				err = duckdb.SetChunkValue(chunk, i, rows, cell)
			}
			if err != nil {
				return err
			}
		}
	}
	return chunk.SetSize(rows)
}
