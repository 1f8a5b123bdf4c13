package engine

import (
	"context"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice-data/sluice/executor/internal/engine/detect"
	"github.com/sluice-data/sluice/internal/sqltext"
)

const scrubFunction = "sluice_scrub"

// Scrubbed returns SQL for a text in which a placeholder stands for each match. The column's name is context for them.
func Scrubbed(expr, column string) string {
	return scrubFunction + "(CAST(" + parenthesize(expr) + " AS VARCHAR), " + sqltext.String(column) + ")"
}

type scrubber struct{}

func (scrubber) Config() duckdb.ScalarFuncConfig {
	text, _ := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR) // fails only for types with parts
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{text, text}, ResultTypeInfo: text}
}

func (scrubber) Executor() duckdb.ScalarFuncExecutor {
	return byChunk(scrubChunk)
}

func scrubChunk(_ context.Context, chunk *duckdb.ChunkIteratorState) error {
	values, err := textArgument(chunk, 0)
	if err != nil || values.Len() == 0 {
		return err
	}
	names, err := textArgument(chunk, 1)
	if err != nil {
		return err
	}
	name, _, err := names.GetValueBorrowed(0) // Scrubbed makes it a constant
	if err != nil {
		return err
	}
	detector := detect.For(name)
	results, err := duckdb.GetVectorWriter[string](chunk.GetResultVector())
	for row := 0; row < values.Len() && err == nil; row++ {
		var value string
		if value, _, err = values.GetValueBorrowed(row); err == nil {
			err = results.Set(row, detector.Scrub(value)) // the driver makes NULL of NULL
		}
	}
	return err
}
