package engine

import (
	"context"
	"fmt"
	"testing"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/duckdb/duckdb-go/v2/mapping"
	"github.com/sluice-data/sluice/executor/internal/engine/vector"
)

// chunkFunction is an SQL function of one UBIGINT.
type chunkFunction struct {
	result  duckdb.Type
	execute func(*duckdb.ChunkIteratorState) error
}

func (f *chunkFunction) Config() duckdb.ScalarFuncConfig {
	argument, _ := duckdb.NewTypeInfo(duckdb.TYPE_UBIGINT)
	result, _ := duckdb.NewTypeInfo(f.result)
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{argument}, ResultTypeInfo: result}
}

func (f *chunkFunction) Executor() duckdb.ScalarFuncExecutor {
	return vector.ByChunk(func(_ context.Context, chunk *duckdb.ChunkIteratorState) error { return f.execute(chunk) })
}

func copyNumbersUnsafe(chunk *duckdb.ChunkIteratorState) error {
	numbers, err := uint64Argument(chunk, 0)
	if err != nil {
		return err
	}
	results, err := vector.Values[uint64](chunk.GetResultVector(), len(numbers))
	copy(results, numbers)
	return err
}

func copyNumbersPublic(chunk *duckdb.ChunkIteratorState) error {
	for row, err := range chunk.Rows() {
		if err != nil {
			return err
		}
		if err := row.SetResult(*row.GetValuePtr(0)); err != nil {
			return err
		}
	}
	return nil
}

// rowTexts returns, for each row of a chunk, a text as long as a pseudonym that begins with the row's last digit.
func rowTexts(chunk *duckdb.ChunkIteratorState) ([]byte, error) {
	numbers, err := uint64Argument(chunk, 0)
	texts := make([]byte, 0, len(numbers)*pseudonymBytes)
	rest := fmt.Sprintf("%0*d", pseudonymBytes-1, 0)
	for _, n := range numbers {
		texts = append(texts, '0'+byte(n%10))
		texts = append(texts, rest...)
	}
	return texts, err
}

func setTextsUnsafe(chunk *duckdb.ChunkIteratorState) error {
	texts, err := rowTexts(chunk)
	if err != nil {
		return err
	}
	return setFixedWidthTexts(chunk.GetResultVector(), texts, pseudonymBytes)
}

func setTextsPublic(chunk *duckdb.ChunkIteratorState) error {
	texts, err := rowTexts(chunk)
	if err != nil {
		return err
	}
	writer, err := duckdb.GetVectorWriter[string](chunk.GetResultVector())
	if err != nil {
		return err
	}
	all := string(texts)
	for row := range len(all) / pseudonymBytes {
		if err := writer.Set(row, all[row*pseudonymBytes:][:pseudonymBytes]); err != nil {
			return err
		}
	}
	return nil
}

// vectorSession has each way to use a vector as an SQL function.
func vectorSession(t testing.TB) *Session {
	s := newSession(t, Options{})
	for name, function := range map[string]*chunkFunction{
		"numbers_unsafe": {duckdb.TYPE_UBIGINT, copyNumbersUnsafe},
		"numbers_public": {duckdb.TYPE_UBIGINT, copyNumbersPublic},
		"texts_unsafe":   {duckdb.TYPE_VARCHAR, setTextsUnsafe},
		"texts_public":   {duckdb.TYPE_VARCHAR, setTextsPublic},
	} {
		must(t, duckdb.RegisterScalarUDF(s.duck.conn, name, function))
	}
	return s
}

func TestDriverLayout(t *testing.T) {
	s := vectorSession(t)
	const rows = " FROM (SELECT range::UBIGINT AS n FROM range(5000))" // several chunks
	wantRows(t, s, "SELECT count_if(numbers_unsafe(n) = n)::INT"+rows, "[[5000]]")
	wantRows(t, s, "SELECT count_if(texts_unsafe(n) = (n % 10) || repeat('0', 63))::INT"+rows, "[[5000]]")

	handle, err := connectionHandle(s.duck.conn)
	must(t, err)
	must(t, s.Exec(t.Context(), "CREATE TEMP TABLE only_on_this_connection (n INT)"))
	var statement mapping.PreparedStatement
	defer mapping.DestroyPrepare(&statement)
	if mapping.Prepare(handle, "FROM only_on_this_connection", &statement) == mapping.StateError {
		t.Errorf("the handle is not that of the session's connection: %s", mapping.PrepareError(statement))
	}
}

// BenchmarkVectorAccess compares driver_unsafe.go with the driver's public API, on a million rows. A million whole
// pseudonyms are there for scale.
func BenchmarkVectorAccess(b *testing.B) {
	run := func(name string, s *Session, expr string) {
		query := "SELECT count(" + expr + ") FROM (SELECT range::UBIGINT AS n FROM range(1000000))"
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, s.Exec(b.Context(), query))
			}
		})
	}
	s := vectorSession(b)
	for _, function := range []string{"numbers_unsafe", "numbers_public", "texts_unsafe", "texts_public"} {
		run(function, s, function+"(n)")
	}
	run("pseudonyms", newSession(b, Options{PseudonymKeys: map[string][]byte{"d": []byte("key")}}), Pseudonym("n", "d"))
}
