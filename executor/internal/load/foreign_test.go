package load_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/sluice-data/sluice/executor"
	"github.com/sluice-data/sluice/executor/internal/projecttest"
)

// PyIceberg writes no delete files, so this table is iceberg-go's.
func TestAnIcebergSourceHeedsPositionDeletes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux reads Iceberg sources")
	}
	p := projecttest.New(t, `
sources: {theirs: {iceberg: theirs/v1.metadata.json}}
pipelines: {main: {steps: [{from: theirs, to: raw.theirs}]}}
`)
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.PrimitiveTypes.Int64})
	metadata, err := table.NewMetadata(
		schema,
		iceberg.UnpartitionedSpec,
		table.UnsortedSortOrder,
		filepath.Join(p.Dir, "theirs"),
		iceberg.Properties{"write.delete.mode": "merge-on-read"},
	)
	projecttest.Must(t, err)
	arrowSchema, err := table.SchemaToArrowSchema(schema, nil, false, false)
	projecttest.Must(t, err)
	rows, err := array.TableFromJSON(memory.DefaultAllocator, arrowSchema, []string{`[{"n": 1}, {"n": 2}, {"n": 3}]`})
	projecttest.Must(t, err)
	local := func(context.Context) (icebergio.IO, error) { return icebergio.LocalFS{}, nil }
	tx := table.New(table.Identifier{"theirs"}, metadata, "", local, nil).NewTransaction()
	projecttest.Must(t, tx.AppendTable(t.Context(), rows, 10, nil))
	projecttest.Must(t, tx.Delete(t.Context(), iceberg.EqualTo(iceberg.Reference("n"), int64(2)), nil))
	staged, err := tx.StagedTable()
	projecttest.Must(t, err)
	content, err := json.Marshal(staged.Metadata())
	projecttest.Must(t, err)
	projecttest.WantContains(t, string(content), `"total-position-deletes":"1"`)
	p.WriteFile("theirs/v1.metadata.json", string(content))
	p.WantRun("ok")
	p.WantRows("select n from raw.theirs order by n", "1; 3")

	// Another version of a declared table keeps its classes.
	p.Edit("v1.metadata.json}", "v1.metadata.json, columns: {n: sensitive}}")
	p.WriteFile("theirs/v2.metadata.json", string(content))
	other := executor.Ingestion{
		File:        "theirs/v2.metadata.json",
		FileOptions: executor.FileOptions{Format: "iceberg"},
		To:          "raw.other",
	}
	report, err := p.Ingest(t.Context(), projecttest.Owner, other, executor.RunOptions{})
	projecttest.Must(t, err)
	projecttest.WantStatuses(t, report, "denied")
	proposed, err := executor.Classify(t.Context(), p.Dir, other.File, other.FileOptions)
	projecttest.Must(t, err)
	if len(proposed.Columns) != 1 {
		t.Errorf("the proposal is %+v", proposed)
	}
	p.Edit(", columns: {n: sensitive}", "")

	p.WriteFile(
		"theirs/v1.metadata.json",
		strings.Replace(string(content), `"format-version":2`, `"format-version":3,"next-row-id":0`, 1),
	)
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "format version 3")
	p.WriteFile("theirs/v1.metadata.json", `{"name": "Zebulon"}`)
	projecttest.WantContains(t, p.WantRun("failed")[0].Error, "not the metadata of an Iceberg table")
}
