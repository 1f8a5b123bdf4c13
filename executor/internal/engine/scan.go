package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/vector"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/policy"
)

const scanFunction = "sluice_scan"

// ErrRecognised ends a statement as soon as its scan has found more matches than it allows.
var ErrRecognised = errors.New("the detector recognised a value that the gate has not judged")

// Scan passes the values of a result to the detector of personal data during one statement, and counts the matches.
type Scan struct {
	width   int // the number of columns in the result
	columns []scannedColumn
	// allowed holds, for each column, how many matches may occur before the statement ends with ErrRecognised. If it is
	// nil, there is no limit.
	allowed []detect.Tally

	mu      sync.Mutex
	tallies []detect.Tally
	rows    atomic.Int64
}

type scannedColumn struct {
	name     string
	argument argument
	detector detect.Detector
}

// NewScan returns a scan of all columns of a result except the exempt ones. It allows no match.
func NewScan(result []catalog.Column, exempt func(position int) bool) *Scan {
	s := &Scan{width: len(result)}
	for i, c := range result {
		detector := detect.For(c.Name)
		if argument := argumentFor(positionName(i), c.Type, detector); argument.sql != "" && !exempt(i) {
			s.columns = append(s.columns, scannedColumn{c.Name, argument, detector})
		}
	}
	return s.allowing(make([]detect.Tally, len(s.columns)))
}

func (s *Scan) allowing(allowed []detect.Tally) *Scan {
	return &Scan{width: s.width, columns: s.columns, allowed: allowed, tallies: make([]detect.Tally, len(s.columns))}
}

// Again returns a new scan that allows the matches that this one has counted, and no more.
func (s *Scan) Again() *Scan { return s.allowing(s.tallies) }

// Agrees reports whether two scans have counted the same.
func (s *Scan) Agrees(other *Scan) bool {
	return slices.EqualFunc(s.Findings(), other.Findings(), func(a, b policy.Finding) bool {
		return a.Column == b.Column && a.Kind == b.Kind && a.Evidence == b.Evidence && a.Count == b.Count &&
			a.LookAlikes == b.LookAlikes
	})
}

// Idle reports whether no column needs to be scanned.
func (s *Scan) Idle() bool { return len(s.columns) == 0 }

// Rows is how many rows were scanned.
func (s *Scan) Rows() int64 { return s.rows.Load() }

// Findings returns what the scan has found. The result is never nil.
func (s *Scan) Findings() []policy.Finding {
	findings := []policy.Finding{}
	for i, c := range s.columns {
		findings = append(findings, s.tallies[i].Findings(c.name)...)
	}
	return findings
}

// callSQL returns an SQL expression that evaluates to the UBIGINT passed and, as a side effect, scans the row. The
// expression row gives the row's number, or 0 if that is unknown.
func (s *Scan) callSQL(passed, row string) string {
	arguments := []string{passed + "::UBIGINT", row + "::UBIGINT"}
	for _, c := range s.columns {
		arguments = append(arguments, c.argument.sql)
	}
	return scanFunction + "(" + strings.Join(arguments, ", ") + ")"
}

// Count scans all rows of a SELECT, in the columns that like scans, and returns a new scan with the counts.
func (s *Session) Count(ctx context.Context, selectSQL string, like *Scan) (*Scan, error) {
	counting := like.allowing(nil)
	// Numbering the rows makes the statement run on one thread.
	err := s.scanRows(ctx, counting, "row_number() OVER ()", selectSQL)
	return counting, err
}

// Search gives the same result as Count. It first scans in parallel and calls Count only if there is a match, so it
// suits rows that are cheap to read twice.
func (s *Session) Search(ctx context.Context, selectSQL string, scan *Scan) (*Scan, error) {
	if err := s.scanRows(ctx, scan, "0", selectSQL); !errors.Is(err, ErrRecognised) {
		return scan, err
	}
	return s.Count(ctx, selectSQL, scan)
}

func (s *Session) scanRows(ctx context.Context, scan *Scan, row, selectSQL string) error {
	if len(scan.columns) == 0 {
		return nil
	}
	s.scanner.current = scan
	scanned := "SELECT " + scan.callSQL("0", row) + " AS zero FROM " + byPosition(selectSQL, scan.width)
	_, err := s.Ints(ctx, "SELECT max(zero) FROM ("+scanned+")")
	return err
}

// scanner is the SQL function that passes rows to the session's current scan.
type scanner struct {
	current *Scan
	failure *functionFailure
}

func (*scanner) Config() duckdb.ScalarFuncConfig {
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT) // fails only for types with parts
	value, _ := duckdb.NewTypeInfo(duckdb.TYPE_ANY)
	return duckdb.ScalarFuncConfig{
		InputTypeInfos:      []duckdb.TypeInfo{number, number},
		VariadicTypeInfo:    value,
		ResultTypeInfo:      number,
		Volatile:            true,
		SpecialNullHandling: true,
	}
}

func (f *scanner) Executor() duckdb.ScalarFuncExecutor {
	return vector.ByChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		passed, err := uint64Argument(chunk, 0)
		if err != nil {
			return err
		}
		rows, err := uint64Argument(chunk, 1)
		if err != nil {
			return err
		}
		result, err := vector.Values[uint64](chunk.GetResultVector(), len(rows))
		if err != nil {
			return err
		}
		copy(result, passed)
		f.current.rows.Add(int64(len(rows)))
		for i := range f.current.columns {
			if err := f.current.scanColumn(chunk, i, rows); err != nil {
				return f.failure.record(err)
			}
		}
		return nil
	})
}

func (s *Scan) scanColumn(chunk *duckdb.ChunkIteratorState, column int, rows []uint64) error {
	c := &s.columns[column]
	var tally detect.Tally
	var buffer [16]detect.Match
	var lastClean string
	err := c.argument.eachText(chunk, 2+column, func(row int, text string) {
		if text == lastClean {
			return
		}
		matches := c.detector.Find(buffer[:], text)
		for _, m := range matches {
			tally.Add(m, int64(rows[row]))
		}
		if len(matches) == 0 {
			lastClean = text
		}
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tallies[column].Merge(&tally)
	if s.allowed != nil && s.tallies[column].Exceeds(&s.allowed[column]) {
		return ErrRecognised
	}
	return nil
}
