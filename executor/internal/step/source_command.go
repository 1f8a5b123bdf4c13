package step

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/command"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

// commandResult is what a session calls a command's output.
const commandResult = "sluice_command.result"

// Command is the source of a step that has a program make its rows from the lake's tables.
type Command struct{}

// Plan labels a result that lineage cannot see into: each column may hold anything that the program has read.
func (Command) Plan(ctx context.Context, p *Plan) error {
	var read []catalog.Relation
	for _, input := range p.Inputs {
		if !input.Exists() {
			return p.Locate(p.Run.Reader.MissingTable(ctx, input.Name))
		}
		read = append(read, input.Relation)
	}
	columns := p.Command.Outputs[p.Main()]
	p.Query = "FROM " + commandResult
	p.Analysis = lineage.Opaque(read, len(columns))
	p.Result = p.Analysis.Label(p.To, columns, query.Relations(p.Inputs))

	var err error
	p.commandDigest, err = digestCommand(ctx, p)
	return p.Locate(err)
}

// digestCommand covers the project's files that the command names, so that editing a script makes the step run again.
func digestCommand(ctx context.Context, p *Plan) (string, error) {
	parts := []any{p.Command}
	for _, argument := range p.Command.Run {
		path := p.Run.Lake.Resolve(argument)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(argument) {
			continue
		}
		hash, err := source.Hash(ctx, path, -1)
		if err != nil {
			return "", err
		}
		parts = append(parts, hash)
	}
	return lake.Digest(parts...), nil
}

// Open runs the program, unless it has run for another of its outputs, and starts a session on what it has written.
func (Command) Open(ctx context.Context, p *Plan, o engine.Options) (*engine.Session, error) {
	a := p.attempt
	if a.commandOutputs == nil {
		outputs, err := runCommand(ctx, p, o)
		if err != nil {
			return nil, err
		}
		a.commandOutputs = outputs
	}
	result, err := engine.ParquetInput(ctx, commandResult, p.Command.Outputs[p.Main()], a.commandOutputs[p.Main()])
	if err != nil {
		return nil, err
	}
	// Of the other inputs the session needs only the target's own rows, for a merge or an appended release.
	o.Inputs = slices.DeleteFunc(o.Inputs, func(input engine.Input) bool {
		return input.Table != p.To && !strings.HasPrefix(input.Table, oldRows)
	})
	o.Inputs = append(o.Inputs, result)
	return engine.Open(ctx, o)
}

// runCommand gives the program its inputs, and returns its outputs as Parquet files, by table.
func runCommand(ctx context.Context, p *Plan, o engine.Options) (map[string][]byte, error) {
	o.Progress = nil
	o.Observer = nil
	call := command.Call{Command: p.Command, Dir: p.Run.Lake.Dir, Protected: o.Protected}
	for _, input := range p.Inputs {
		// Each input gets a session of its own, since the program may read them in any order.
		options := o
		if input.View == "" {
			isOther := func(other engine.Input) bool { return other.Table != input.Name }
			options.Inputs = slices.DeleteFunc(slices.Clone(o.Inputs), isOther)
		}
		write := func(ctx context.Context, to io.Writer) error {
			return engine.WithSession(ctx, options, func(session *engine.Session) error {
				return session.ExportTo(ctx, "FROM "+sqltext.Table(input.Name), to)
			})
		}
		call.Tables = append(call.Tables, command.Input{Table: input.Name, Write: write})
	}
	return call.Do(ctx)
}
