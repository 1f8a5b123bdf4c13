package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/objects"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Classification is what Classify proposes. It holds no value of the files.
type Classification struct {
	Columns  []propose.Proposal `json:"columns"`
	Findings []policy.Finding   `json:"findings"`
	// Notes report what was guessed of how the files are written.
	Notes []string `json:"notes,omitempty"`
	// Block is the columns as YAML, to paste into a source.
	Block string `json:"block"`
}

// Classify proposes classes for the columns of a file or a glob, relative to a folder. It needs no project, and writes nothing.
func Classify(ctx context.Context, dir, pattern string, o FileOptions) (Classification, error) {
	finder := &source.Finder{Dir: dir, Objects: &objects.Client{}, InLake: func(string) bool { return false }}
	defer finder.Close()
	if declared, err := definition.Load(dir); err == nil {
		finder.Objects.Endpoint, finder.Objects.Region, finder.InLake = declared.Storage.Endpoint, declared.Storage.Region, declared.Storage.Holds
	}
	files, err := finder.Find(ctx, pattern, o.Format)
	var leftOut []string
	if err == nil {
		files, leftOut, err = source.WithoutJobFiles(pattern, files)
	}
	if err == nil {
		err = finder.Fetch(ctx, files, nil)
	}
	if err != nil {
		return Classification{}, err
	}
	options := source.Options{
		Format:    o.Format,
		Dialect:   o.Dialect,
		Types:     map[string]string{},
		Declared:  map[string]bool{},
		Protected: true,
	}
	for name, declared := range o.Types {
		name = strings.ToLower(name)
		if options.Types[name], err = definition.EngineType(declared); err != nil {
			return Classification{}, fault.Invalidf("%w", err)
		}
		options.Declared[name] = true
	}
	inspector, err := source.NewInspector(ctx)
	if err != nil {
		return Classification{}, err
	}
	defer inspector.Close() //nolint:errcheck // it only frees memory
	var c Classification
	// As in a load, a first failure may be a wrong guess at a type.
	for _, options.Thorough = range []bool{false, true} {
		var reading source.Reading
		if reading, err = inspector.Inspect(ctx, files, options); err != nil {
			break
		}
		if c, err = classifyReading(ctx, files, reading); err == nil {
			break
		}
	}
	c.Notes = append(leftOut, c.Notes...)
	return c, err
}

func classifyReading(ctx context.Context, files []source.File, reading source.Reading) (c Classification, err error) {
	o := engine.Options{Protected: true, Attach: reading.Attach}
	for _, f := range files {
		o.Files = append(o.Files, f.Path)
	}
	session, err := engine.Open(ctx, o)
	if err != nil {
		return c, err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	for i, column := range reading.Columns {
		// A type that no table can store is left as it is; the load will say what to do about it.
		if stored, err := coltype.Stored(column.Type); err == nil {
			reading.Columns[i].Type = stored
		}
	}
	scan, err := session.Count(ctx, reading.SQL, engine.NewScan(reading.Columns, func(int) bool { return false }))
	if err != nil {
		return c, err
	}
	c.Findings, c.Notes = scan.Findings(), reading.Notes
	columns, err := propose.Survey(ctx, session, reading.SQL, reading.Columns)
	if err != nil {
		return c, err
	}
	violations, err := weighFindings(ctx, c.Findings)
	for i, column := range columns {
		if at := slices.IndexFunc(
			violations,
			func(v catalog.Violation) bool { return v.Rule == "personal-data" && v.Column == column.Name },
		); at >= 0 {
			columns[i].Detected = strings.TrimPrefix(violations[at].Reason, column.Name+" ")
		}
	}
	c.Columns = propose.For(files[0].Name, columns)
	c.Block = propose.Block(c.Columns)
	return c, err
}

// weighFindings asks the built-in policy what it would say to the findings in an open table.
func weighFindings(ctx context.Context, findings []policy.Finding) ([]catalog.Violation, error) {
	if len(findings) == 0 {
		return nil, nil
	}
	gate, err := policy.Load(ctx, "", nil)
	if err != nil {
		return nil, err
	}
	decision, err := gate.Decide(ctx, policy.Input{
		Action:   "write",
		Phase:    "after",
		Target:   &policy.Target{Area: catalog.Open},
		Measured: &policy.Measured{Rows: 1, Findings: findings},
	})
	return decision.Violations, err
}
