package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/engine/detect"
	"github.com/sluice-data/sluice/policy"
)

const scanFunction = "sluice_scan"

// ErrRecognised ends a statement at the first chunk of rows with more matches than its scan admits.
var ErrRecognised = errors.New("the detector recognised a value that the gate has not judged")

// Scan shows the values of a result to the detector, during one statement.
type Scan struct {
	width   int // of the result
	columns []scannedColumn
	// admitted holds, for each column, the matches that may pass. With none, all are counted.
	admitted []detect.Tally

	mu      sync.Mutex
	tallies []detect.Tally
	rows    atomic.Int64
}

type scannedColumn struct {
	name, text string // text is SQL
	detector   detect.Detector
}

// NewScan returns a scan of a result's columns, but for the exempt ones. It admits no match.
func NewScan(result []catalog.Column, exempt func(position int) bool) *Scan {
	s := &Scan{width: len(result)}
	for i, c := range result {
		detector := detect.For(c.Name)
		if text := scannedText(positionName(i), c.Type, detector); text != "" && !exempt(i) {
			s.columns = append(s.columns, scannedColumn{c.Name, text, detector})
		}
	}
	return s.admitting(make([]detect.Tally, len(s.columns)))
}

func (s *Scan) admitting(admitted []detect.Tally) *Scan {
	return &Scan{width: s.width, columns: s.columns, admitted: admitted, tallies: make([]detect.Tally, len(s.columns))}
}

// Again returns a scan that admits what this one has counted, and no more.
func (s *Scan) Again() *Scan { return s.admitting(s.tallies) }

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

// Findings is never nil.
func (s *Scan) Findings() []policy.Finding {
	findings := []policy.Finding{}
	for i, c := range s.columns {
		findings = append(findings, s.tallies[i].Findings(c.name)...)
	}
	return findings
}

// scannedText is SQL for what the detector sees of a value, or "" if the type can hold nothing that it knows.
func scannedText(value, duckType string, d detect.Detector) string {
	t, err := coltype.Parse(duckType)
	if err != nil || len(t.Fields) > 0 {
		if err == nil && !holdsCodes(t) {
			return ""
		}
		return "CAST(to_json(" + value + ") AS VARCHAR)" // a field's name is context for its value
	}
	value = "CAST(" + value + " AS " + duckType + ")"
	// Only German tax ids, with 11 digits, and cards, with 14 and more, are told by their digits alone.
	long := fmt.Sprintf("(%[1]s >= 10000000000 AND (%[1]s < 100000000000 OR %[1]s >= 10000000000000))", value)
	if d.ExpectsDigits() {
		long = value + " > 0"
	}
	switch {
	case t.Kind == "VARCHAR":
		return value
	case t.Kind == "BLOB":
		return "try(decode(" + value + "))"
	case t.Kind == "BIGINT", t.Kind == "INTEGER" && d.ExpectsDigits():
		return fmt.Sprintf("CASE WHEN %s THEN CAST(%s AS VARCHAR) END", long, value)
	case t.Kind == "DOUBLE", t.Kind == coltype.Decimal && (t.Precision-t.Scale > 10 || d.ExpectsDigits()):
		return fmt.Sprintf(
			"CASE WHEN %s AND %s = trunc(%[2]s) THEN CAST(TRY_CAST(%[2]s AS UBIGINT) AS VARCHAR) END",
			long,
			value,
		)
	}
	return ""
}

func holdsCodes(t coltype.Type) bool {
	return slices.Contains([]string{"VARCHAR", "BLOB", "BIGINT", "INTEGER", "DOUBLE", coltype.Decimal}, t.Kind) ||
		slices.ContainsFunc(t.Fields, func(f coltype.Field) bool { return holdsCodes(f.Type) })
}

// over is SQL for a UBIGINT, which on its way has the row scanned.
func (s *Scan) over(passed, row string) string {
	arguments := []string{passed + "::UBIGINT", row + "::UBIGINT"}
	for _, c := range s.columns {
		arguments = append(arguments, c.text)
	}
	return scanFunction + "(" + strings.Join(arguments, ", ") + ")"
}

// Count scans all rows of a SELECT for the columns of a scan, and returns the scan that has counted them.
func (s *Session) Count(ctx context.Context, selectSQL string, like *Scan) (*Scan, error) {
	counting := like.admitting(nil)
	// Numbering the rows takes the statement's parallelism.
	return counting, s.scanRows(ctx, counting, "row_number() OVER ()", selectSQL)
}

// Search is Count for rows that are cheap to read again, and quicker if they have no match.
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
	_, err := s.Ints(
		ctx,
		"SELECT max(zero) FROM (SELECT "+scan.over("0", row)+" AS zero FROM "+byPosition(selectSQL, scan.width)+")",
	)
	return err
}

// scanner is the function that serves the session's current scan.
type scanner struct{ current *Scan }

func (*scanner) Config() duckdb.ScalarFuncConfig {
	number, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT) // fails only for types with parts
	text, _ := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	return duckdb.ScalarFuncConfig{
		InputTypeInfos: []duckdb.TypeInfo{
			number,
			number,
		},
		VariadicTypeInfo:    text,
		ResultTypeInfo:      number,
		Volatile:            true,
		SpecialNullHandling: true,
	}
}

func (f *scanner) Executor() duckdb.ScalarFuncExecutor {
	return byChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
		passed, errPassed := numberArgument(chunk, 0)
		rows, errRows := numberArgument(chunk, 1)
		result, err := numbers(chunk.GetResultVector(), len(rows))
		err = errors.Join(errPassed, errRows, err)
		copy(result, passed)
		f.current.rows.Add(int64(len(rows)))
		for i := 0; i < len(f.current.columns) && err == nil; i++ {
			err = f.current.scanColumn(chunk, i, rows)
		}
		return err
	})
}

func (s *Scan) scanColumn(chunk *duckdb.ChunkIteratorState, column int, rows []uint64) error {
	values, err := textArgument(chunk, 2+column)
	if err != nil {
		return err
	}
	var tally detect.Tally
	var buffer [16]detect.Match
	var lastClean string
	for i, row := range rows {
		value, _, err := values.GetValueBorrowed(i)
		if err != nil {
			return err
		}
		if value == lastClean {
			continue
		}
		matches := s.columns[column].detector.Find(buffer[:], value)
		for _, m := range matches {
			tally.Add(m, int64(row))
		}
		if len(matches) == 0 {
			lastClean = value
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies[column].Merge(&tally); s.admitted != nil && s.tallies[column].Exceeds(&s.admitted[column]) {
		return ErrRecognised
	}
	return nil
}
