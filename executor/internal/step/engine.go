package step

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/byname"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// computeEngine is what runs a step's SQL: the embedded DuckDB, or a Spark cluster.
// Choosing, anonymizing, measuring and judging the rows is the same code on both, in write.go.
type computeEngine interface {
	// open starts the session that computes a version's rows.
	open(ctx context.Context, s *Staged, o engine.Options) (session, error)
	// openReader starts a session that only reads some tables.
	openReader(ctx context.Context, p *Plan, inputs []*query.Input, o engine.Options) (engine.Querier, error)
	// profile gives a complete version its counts of nulls and distinct values.
	profile(ctx context.Context, s *Staged) error
}

// session is an engine at work on one version.
type session interface {
	// querier takes statements in DuckDB's dialect.
	querier() engine.Querier
	// materialize computes a result, and keeps it where nobody without clearance can read it.
	materialize(ctx context.Context, rows result) (unjudgedRows, error)
}

// unjudgedRows is a result that is fixed, and waits for the gate's decision.
type unjudgedRows interface {
	count() int64
	// scan looks for personal data in the rows.
	scan(ctx context.Context) ([]policy.Finding, error)
	// write makes the rows data files of the version's draft.
	write(ctx context.Context) ([]tables.DataFile, error)
}

// directWriter is a session that can scan rows while it writes them. That spares it holding a result which has nothing
// protected to leak, and which may be larger than memory.
type directWriter interface {
	writeThenJudge(ctx context.Context, selectSQL string) ([]tables.DataFile, error)
}

// chooseEngine settles where the step runs. It refuses a step that is meant for Spark and that Spark cannot run.
func (p *Plan) chooseEngine(ctx context.Context) error {
	p.engine = duckDB{}
	if !p.OnSpark || p.unchanged && p.Run.Mode != Check {
		return nil
	}
	if p.IsPrivate() {
		if p.SparkByDefault {
			return nil
		}
		return fault.Invalidf("a report with `epsilon` gets its noise in the embedded engine; remove `engine: spark`")
	}
	// Spark cannot store a UUID, such as a vault's hash key. So the project's default gives way for a step with one.
	usesUUID := slices.ContainsFunc(p.Output.Columns, func(c catalog.Column) bool { return c.Type == "UUID" })
	if !usesUUID || !p.SparkByDefault {
		err := checkSparkCanRun(ctx, p)
		_, usesUUID = errors.AsType[render.UUIDError](err)
		if !usesUUID || !p.SparkByDefault {
			p.engine = sparkCluster{}
			return err
		}
	}
	p.Notes = append(p.Notes, "it uses a UUID, which Spark lacks, so it runs on the embedded engine")
	return nil
}

// inWriteOrder shuffles rows that leave a protected area, since their order could tell of protected values.
// A block's release is shuffled already, and a report's ORDER BY sorts by released values.
func (p *Plan) inWriteOrder(selectSQL string) string {
	isShuffled := p.Block != nil && p.Block.Releases()
	isOrdered := p.report != nil && p.report.IsOrdered()
	if p.leavesProtectedArea() && !isShuffled && !isOrdered {
		return from(selectSQL) + " ORDER BY random()"
	}
	return selectSQL
}

// newScan returns the scan for personal data in what the step writes, or nil if its target is protected.
func (p *Plan) newScan() *engine.Scan {
	if p.Area == catalog.Protected {
		return nil
	}
	written := byname.Index(p.written)
	return engine.NewScan(p.Output.Columns, func(tablePosition int) bool {
		position, isWritten := written.Position(p.Output.Columns[tablePosition].Name)
		return !isWritten || p.needsNoScan(position)
	})
}

// needsNoScan reports whether a column of the step's rows has only values that the anonymizer has made up, or copies of
// values that have passed the gate before.
func (p *Plan) needsNoScan(position int) bool {
	if p.report != nil {
		return p.report.IsComputed(position)
	}
	if p.Block != nil {
		resultPosition, madeUp := p.Block.Source(position)
		if resultPosition < 0 {
			return madeUp
		}
		position = resultPosition
	}
	copies := p.Analysis.Outputs[position].Copies
	for _, ref := range copies {
		isOpenTable := func(in *query.Input) bool {
			return in.Ref() == ref.Table && in.Area == catalog.Open && in.View == ""
		}
		if !slices.ContainsFunc(p.Inputs, isOpenTable) {
			return false
		}
	}
	return len(copies) > 0
}
