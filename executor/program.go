package executor

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/command"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/storage"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

// programResult is what a session calls a command's output.
const programResult = "sluice_command.result"

// planCommand labels a result that lineage cannot see into: each column may hold anything that the program read.
func (r *run) planCommand(ctx context.Context, p *plan) error {
	var read []catalog.Relation
	for _, t := range p.inputs {
		if read = append(read, t.Relation); !t.exists() {
			return r.noSuchTable(ctx, t.Name)
		}
	}
	columns := p.Command.Outputs[p.Main()]
	p.query, p.analysis = "FROM "+programResult, lineage.Opaque(read, len(columns))
	p.result = p.analysis.Label(p.To, columns, relations(p.inputs))
	// An edit to a script that the command names makes the step run again.
	parts := []any{p.Command}
	for _, argument := range p.Command.Run {
		if info, err := os.Stat(
			r.inFolder(argument),
		); err == nil && info.Mode().IsRegular() &&
			filepath.IsLocal(argument) {
			hash, err := source.Hash(ctx, r.inFolder(argument), -1)
			if err != nil {
				return err
			}
			parts = append(parts, hash)
		}
	}
	p.program = digest(parts...)
	return nil
}

// runCommand gives the program the inputs that o has, and returns its result for the plan's table.
// It runs once for all of a step's outputs.
func (r *run) runCommand(ctx context.Context, p *plan, o engine.Options) (result engine.Input, err error) {
	if r.programOutputs == nil {
		call := command.Call{Command: p.Command, Dir: r.dir, Protected: o.Protected}
		o.Progress, o.Observer = nil, nil
		for _, t := range p.inputs {
			// A session for each, since the program may read them in any order.
			own := o
			if t.View == "" {
				own.Inputs = slices.DeleteFunc(
					slices.Clone(o.Inputs),
					func(input engine.Input) bool { return input.Table != t.Name },
				)
			}
			call.Tables = append(
				call.Tables,
				command.Input{Table: t.Name, Write: func(ctx context.Context, to io.Writer) error {
					session, err := engine.Open(ctx, own)
					if err != nil {
						return err
					}
					defer session.Close() //nolint:errcheck // it only frees memory
					return session.Export(ctx, "FROM "+sqltext.Table(t.Name), func(rows io.Reader) error {
						_, err := io.Copy(to, rows)
						return err
					})
				}},
			)
		}
		if r.programOutputs, err = call.Do(ctx); err != nil {
			return result, err
		}
	}
	return inMemory(ctx, programResult, p.Command.Outputs[p.Main()], r.programOutputs[p.Main()])
}

// inMemory makes an input of a Parquet file's content.
func inMemory(ctx context.Context, name string, columns []catalog.Column, content []byte) (engine.Input, error) {
	input := engine.Input{
		Table:   name,
		Columns: columns,
		Store:   storage.Memory(),
		Files:   []tables.DataFile{{Location: name, Size: int64(len(content))}},
	}
	return input, storage.WriteFile(ctx, input.Store, name, content)
}
