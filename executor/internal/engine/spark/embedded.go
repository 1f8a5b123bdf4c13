package spark

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// memoryPerFileByte is the memory to allow for grouping rows, for each byte that they take in Parquet files.
const memoryPerFileByte = 20

// ReadEmbedded runs queries that read only the named temporary tables and views, of which a view comes after what it
// reads. If the tables' files are small enough for the given memory, the embedded engine answers them from those
// files. That spares the cluster several jobs, each with a shuffle and a cost of its own. Otherwise the cluster
// answers, as it does if the embedded engine runs out of memory. So read may be called twice.
func (s *Session) ReadEmbedded(
	ctx context.Context, names []string, memory int64, read func(engine.Querier) error,
) error {
	var mirror mirror
	for _, name := range names {
		if err := mirror.add(ctx, s, name); err != nil {
			return err
		}
	}
	if mirror.fileBytes > memory/memoryPerFileByte {
		return read(s)
	}
	o := engine.Options{Inputs: mirror.inputs, Protected: true, MemoryLimit: memory}
	err := engine.WithSession(ctx, o, func(embedded *engine.Session) error {
		if err := engine.ExecAll(ctx, embedded, mirror.statements); err != nil {
			return err
		}
		return read(embedded)
	})
	if errors.Is(err, engine.ErrMemory) {
		return read(s)
	}
	return err
}

// mirror is what gives an embedded session some temporary tables and views of a Spark session.
type mirror struct {
	inputs     []engine.Input
	statements []string
	fileBytes  int64
}

func (m *mirror) add(ctx context.Context, s *Session, name string) error {
	selectSQL, isView := s.views["main."+name]
	if !isView {
		var err error
		if selectSQL, err = m.selectTable(ctx, s, name); err != nil {
			return err
		}
	}
	m.statements = append(m.statements, "CREATE TEMP VIEW "+name+" AS "+selectSQL)
	return nil
}

// selectTable adds a table's files to the inputs, and returns the SELECT of all its rows.
func (m *mirror) selectTable(ctx context.Context, s *Session, name string) (string, error) {
	table := s.tables["main."+name]
	if table == nil {
		return "", fmt.Errorf("there is no temporary table %s; this is a bug in Sluice", name)
	}
	input := engine.Input{Table: "sluice_files." + name, Columns: byPosition(table.columns), Store: s.Store}
	names := make([]string, len(table.columns))
	for i, c := range table.columns {
		names[i] = sqltext.Name(c.Name)
		input.Columns[i].Type = render.StoredType(c.Type)
	}
	for _, folder := range table.folders {
		entries, err := s.listWritten(ctx, folder)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			input.Files = append(input.Files, tables.DataFile{Location: entry.Location, Size: entry.Size})
			m.fileBytes += entry.Size
		}
	}
	m.inputs = append(m.inputs, input)
	parts := append([]string{"FROM " + sqltext.Table(input.Table)}, table.literals...)
	return fmt.Sprintf("FROM (%s) AS parts(%s)", strings.Join(parts, " UNION ALL "), strings.Join(names, ", ")), nil
}
