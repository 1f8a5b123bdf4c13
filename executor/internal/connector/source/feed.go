package source

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"sync"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/connector/source/usual"
)

// feedFunction(first, count) is the table function that yields the rows of consecutive feeds as text, with each row's
// line and fileIndex.
const feedFunction = "sluice_rows"

// fileIndex is the column in which DuckDB's own readers give the place of a row's file among those scanned, from 0.
const fileIndex = "file_index"

// rows iterates over a feed. Next returns io.EOF after the last row, and its errors quote no value.
type rows interface {
	Next() (cells []string, line int, err error)
	Close()
}

// feed is a file that DuckDB cannot read itself. Its rows are converted anew for each scan, so no copy is kept
// anywhere.
type feed struct {
	width int
	open  func(context.Context) (rows, error)
}

type feeds []feed

func (all *feeds) add(width int, open func(context.Context) (rows, error)) int {
	*all = append(*all, feed{width, open})
	return len(*all) - 1
}

// Attach registers the functions that the reading's SQL needs. Close the result after the DuckDB instance.
func (r Reading) Attach(ctx context.Context, conn *sql.Conn) (io.Closer, error) {
	if err := usual.Register(conn); err != nil {
		return nil, err
	}
	return r.feeds.attach(ctx, conn)
}

// attach registers the table function that yields the feeds, if there are any.
func (all *feeds) attach(ctx context.Context, conn *sql.Conn) (io.Closer, error) {
	scans, known := &feedScans{}, *all
	if len(known) == 0 {
		return scans, nil
	}
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_BIGINT) // fails only for types with parts
	return scans, duckdb.RegisterTableUDF(conn, feedFunction, duckdb.ChunkTableFunction{
		Config: duckdb.TableFunctionConfig{Arguments: []duckdb.TypeInfo{number, number}},
		BindArguments: func(_ map[string]any, arguments ...any) (duckdb.ChunkTableSource, error) {
			first, _ := arguments[0].(int64)
			count, _ := arguments[1].(int64)
			if first < 0 || count < 1 || count > int64(len(known))-first {
				return nil, errors.New("there is no such file")
			}
			return scans.add(&feedScan{ctx: ctx, feeds: known[first : first+count]}), nil
		},
	})
}

// feedScans tracks all scans, so that the files of those that ended early can be closed. The driver does not report
// such an end.
type feedScans struct {
	lock sync.Mutex
	all  []*feedScan
}

func (s *feedScans) add(scan *feedScan) *feedScan {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.all = append(s.all, scan)
	return scan
}

func (s *feedScans) Close() error {
	for _, scan := range s.all {
		scan.closeCurrent()
	}
	return nil
}

type feedScan struct {
	ctx     context.Context
	feeds   feeds
	next    int
	current rows
}

func (s *feedScan) ColumnInfos() []duckdb.ColumnInfo {
	text, _ := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR) // fails only for types with parts
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_BIGINT)
	columns := make([]duckdb.ColumnInfo, s.feeds[0].width)
	for i := range columns {
		columns[i] = duckdb.ColumnInfo{Name: alias(i), T: text}
	}
	return append(columns, duckdb.ColumnInfo{Name: "line", T: number}, duckdb.ColumnInfo{Name: fileIndex, T: number})
}

func (*feedScan) Cardinality() *duckdb.CardinalityInfo { return nil }

func (s *feedScan) Init() {
	s.closeCurrent()
	s.next = 0
}

func (s *feedScan) closeCurrent() {
	if s.current != nil {
		s.current.Close()
		s.current = nil
	}
}

func (s *feedScan) FillChunk(chunk duckdb.DataChunk) error {
	size := 0
	for capacity := duckdb.GetDataChunkCapacity(); size < capacity; size++ {
		cells, line, err := s.row()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		for i, cell := range cells {
			if err := duckdb.SetChunkValue(chunk, i, size, cell); err != nil {
				return err
			}
		}
		if err := duckdb.SetChunkValue(chunk, len(cells), size, int64(line)); err != nil {
			return err
		}
		if err := duckdb.SetChunkValue(chunk, len(cells)+1, size, int64(s.next-1)); err != nil {
			return err
		}
	}
	return chunk.SetSize(size)
}

func (s *feedScan) row() ([]string, int, error) {
	for {
		if s.current != nil {
			if cells, line, err := s.current.Next(); !errors.Is(err, io.EOF) {
				return cells, line, err
			}
			s.closeCurrent()
		}
		if s.next == len(s.feeds) {
			return nil, 0, io.EOF
		}
		opened, err := s.feeds[s.next].open(s.ctx)
		if err != nil {
			return nil, 0, err
		}
		s.current = opened
		s.next++
	}
}
