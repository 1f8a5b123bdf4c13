package step

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/spark"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// sparkCluster runs a step on Spark. It holds results as files under the lake's protected prefix.
type sparkCluster struct{}

func (sparkCluster) open(ctx context.Context, s *Staged, o engine.Options) (session, error) {
	connected, err := connectToSpark(ctx, s.Plan, o)
	if err != nil {
		return nil, err
	}
	return sparkSession{cluster: connected, staged: s}, nil
}

func (sparkCluster) openReader(
	ctx context.Context, p *Plan, inputs []*query.Input, o engine.Options,
) (engine.Querier, error) {
	if anySealed(inputs) {
		return engine.Open(ctx, o)
	}
	return connectToSpark(ctx, p, o)
}

// profile counts again if the table has older rows too. Spark keeps no sketches that could be added to.
func (sparkCluster) profile(ctx context.Context, s *Staged) error {
	p := s.Plan
	s.sketches = []byte{} // replaces any that DuckDB has left
	if !p.KeepsExistingRows() {
		return nil
	}
	whole, err := p.Run.Lake.EngineInput(ctx, s.Table.Dataset)
	if err != nil {
		return err
	}
	cluster, err := connectToSpark(ctx, p, engine.Options{Inputs: []engine.Input{whole}, Protected: true})
	if err != nil {
		return err
	}
	defer cluster.Close() //nolint:errcheck // it has written nothing
	s.Table.Counts, err = cluster.Profile(ctx, "FROM "+sqltext.Table(whole.Table), whole.Columns)
	return err
}

func connectToSpark(ctx context.Context, p *Plan, o engine.Options) (*spark.Session, error) {
	client, err := spark.Connect(ctx, p.Run.Definition.Spark, p.Run.Lake.Dir)
	if err != nil {
		return nil, err
	}
	cluster, err := openSpark(ctx, p, o, client)
	if err != nil {
		return nil, err
	}
	p.Run.probedZones[p.zone.Name] = true
	return cluster, nil
}

// openSpark starts a session. Without a client, the session renders each statement and runs none.
func openSpark(ctx context.Context, p *Plan, o engine.Options, client *spark.Client) (*spark.Session, error) {
	files := p.Run.Lake.Files
	scratch := files.Root() + "/" + lake.TableDir(catalog.Protected, p.To) + "/staged-" + strings.ToLower(rand.Text())
	return spark.Open(ctx, spark.Options{
		Options: o,
		Client:  client,
		Store:   files,
		Scratch: scratch,
		Probe:   !p.Run.probedZones[p.zone.Name],
	})
}

// readStagedRelease runs queries over the release that a session has staged. If that is on Spark and small enough, the
// embedded engine answers them. An append's queries also read its table and make pseudonyms, and so stay on Spark.
func (p *Plan) readStagedRelease(ctx context.Context, querier engine.Querier, read func(engine.Querier) error) error {
	cluster, isOnSpark := querier.(*spark.Session)
	if !isOnSpark || p.KeepsExistingRows() {
		return read(querier)
	}
	memory, err := p.embeddedMemory(ctx)
	if err != nil {
		return err
	}
	return cluster.ReadEmbedded(ctx, p.Block.StagedTables(), memory, read)
}

func anySealed(inputs []*query.Input) bool {
	return slices.ContainsFunc(query.Flatten(inputs), func(in *query.Input) bool { return in.Sealed })
}

type sparkSession struct {
	cluster *spark.Session
	staged  *Staged
}

func (c sparkSession) querier() engine.Querier { return c.cluster }

func (c sparkSession) materialize(ctx context.Context, rows result) (unjudgedRows, error) {
	p := c.staged.Plan
	written, err := c.cluster.Stage(ctx, p.inTableOrder(p.inWriteOrder(rows.selectSQL)), c.staged.draft.Draft)
	return rowsInScratchFiles{Result: written, staged: c.staged}, err
}

type rowsInScratchFiles struct {
	spark.Result
	staged *Staged
}

func (f rowsInScratchFiles) count() int64 { return f.Rows }

// scan reads the files in this process, one at a time. Only if one has a match are they all counted together.
func (f rowsInScratchFiles) scan(ctx context.Context) ([]policy.Finding, error) {
	p := f.staged.Plan
	if p.newScan().Idle() {
		return []policy.Finding{}, nil
	}
	whole := lake.Part{Dataset: catalog.Dataset{Relation: p.Output}, Files: f.Files}
	for _, file := range whole.ByFile() {
		findings, err := scanPart(ctx, p, file)
		if err != nil {
			return nil, err
		}
		if len(findings) > 0 {
			return scanPart(ctx, p, whole)
		}
	}
	return []policy.Finding{}, nil
}

func scanPart(ctx context.Context, p *Plan, part lake.Part) (findings []policy.Finding, err error) {
	err = p.Run.Lake.ReadPart(ctx, part, engine.Options{}, func(session *engine.Session) error {
		scan, err := session.Search(ctx, part.From(), p.newScan())
		if err != nil {
			return err
		}
		findings = scan.Findings()
		return nil
	})
	return findings, err
}

func (f rowsInScratchFiles) write(ctx context.Context) ([]tables.DataFile, error) {
	f.staged.Table.Counts = f.Counts
	return f.staged.draft.Adopt(ctx, f.Files)
}

// checkSparkCanRun renders all the statements that Spark would be sent for a step. It needs no cluster.
func checkSparkCanRun(ctx context.Context, p *Plan) error {
	if p.sealed || anySealed(p.Inputs) {
		return fault.Invalidf("Spark cannot read or write a sealed area; " +
			"keep the lake on storage that encrypts and restricts access, " +
			"set `encryption: storage` and write its tables again, or give the step `engine: duckdb`")
	}
	needsDuckDB := func(t definition.Technique) bool { return t.Auto || t.Kind == "scrub" }
	if p.Anonymize != nil && slices.ContainsFunc(p.Anonymize.Columns, needsDuckDB) {
		return render.Refusal("`scrub`, or the search for an `auto` level,")
	}
	if p.Block != nil && p.Anonymize.T > 0 {
		return fault.Invalidf("only the embedded engine withholds the groups that fail `t`; " +
			"give the step `engine: duckdb`, or remove `t`")
	}
	inputs, err := p.Run.Reader.EngineInputs(ctx, withoutFiles(p.Inputs), p.Statement)
	if err != nil {
		return err
	}
	renderer, err := openSpark(ctx, p, engine.Options{Inputs: inputs}, nil)
	if err != nil {
		return err
	}
	defer renderer.Close() //nolint:errcheck // it only frees memory

	withConditions := func(selectSQL string, conditions []string) string {
		return "SELECT " + strings.Join(append([]string{"*"}, conditions...), ", ") + " " + from(selectSQL)
	}
	selectSQL := p.Query
	if err := renderer.Check(ctx, withConditions(selectSQL, p.failsExpectation)); err != nil {
		return err
	}
	if p.report != nil {
		trial := &Staged{Plan: p, contributions: p.newContributions()}
		if selectSQL, err = p.anonymizer.query(ctx, trial, renderer); err != nil {
			return err
		}
	}
	if p.Block != nil {
		if _, err := p.Block.Stage(ctx, renderer, selectSQL); err != nil {
			return err
		}
		selectSQL = p.Block.Select()
	}
	if err := renderer.Exec(ctx, "CREATE TEMP TABLE result AS "+p.inTableOrder(selectSQL)); err != nil {
		return err
	}
	return renderer.Check(ctx, withConditions("FROM result", p.failsCheck))
}

// withoutFiles returns copies of some inputs that have columns, but no rows.
func withoutFiles(inputs []*query.Input) []*query.Input {
	var empty []*query.Input
	for _, in := range inputs {
		copied := *in
		copied.MetadataLocation = ""
		copied.Beneath = withoutFiles(in.Beneath)
		empty = append(empty, &copied)
	}
	return empty
}
