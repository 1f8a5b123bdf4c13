package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/spark"
	"github.com/sluice-data/sluice/executor/internal/engine/spark/render"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// openSpark starts a session for a step. A rehearsal needs no cluster.
func (r *run) openSpark(
	ctx context.Context,
	p *plan,
	o engine.Options,
	rehearsal bool,
) (session *spark.Session, err error) {
	options := spark.Options{
		Options: o,
		Store:   r.lake,
		Scratch: r.lake.Root() + "/" + tableDir(catalog.Protected, p.To) + "/staged-" + strings.ToLower(rand.Text()),
	}
	if !rehearsal {
		if options.Client, err = spark.Connect(ctx, r.definition.Spark, r.dir); err != nil {
			return nil, err
		}
	}
	options.Probe = !r.probed[p.zone.Name]
	if session, err = spark.Open(ctx, options); err == nil && !rehearsal {
		r.probed[p.zone.Name] = true
	}
	return session, err
}

// settleEngine gives a step to Spark. That can store no UUID, which a vault's hash keys are, so the project's choice does not hold for a step that uses one.
func (r *run) settleEngine(ctx context.Context, p *plan) (err error) {
	usesUUID := slices.ContainsFunc(p.output.Columns, func(c catalog.Column) bool { return c.Type == "UUID" })
	if !usesUUID || !p.SparkByDefault {
		err = r.rehearseOnSpark(ctx, p)
		_, usesUUID = errors.AsType[render.UUIDError](err)
	}
	if !usesUUID || !p.SparkByDefault {
		return err
	}
	p.onSpark, p.notes = false, append(p.notes, "it uses a UUID, which Spark lacks, so it runs on the embedded engine")
	return nil
}

// rehearseOnSpark refuses a step that Spark cannot run, by rendering all that it would be sent.
func (r *run) rehearseOnSpark(ctx context.Context, planned *plan) error {
	p := new(*planned)
	if p.sealed || slices.ContainsFunc(withBeneath(p.inputs), func(t *table) bool { return t.Sealed }) {
		return fault.Invalidf(
			"Spark cannot read or write a sealed area; keep the lake on storage that encrypts and restricts access, " +
				"set `encryption: storage` and write its tables again, or give the step `engine: duckdb`",
		)
	}
	if p.Anonymize != nil &&
		slices.ContainsFunc(
			p.Anonymize.Columns,
			func(t definition.Technique) bool { return t.Auto || t.Kind == "scrub" },
		) {
		return render.Refusal("`scrub`, or the search for an `auto` level,")
	}
	inputs, err := r.engineInputs(ctx, withoutFiles(p.inputs), p.statement)
	if err != nil {
		return err
	}
	session, err := r.openSpark(ctx, p, engine.Options{Inputs: inputs}, true)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	withConditions := func(query string, conditions []string) string {
		return "SELECT " + strings.Join(append([]string{"*"}, conditions...), ", ") + " FROM (\n" + query + "\n)"
	}
	if err := session.Check(ctx, withConditions(p.query, p.conditions)); err != nil {
		return err
	}
	if p.anonymize != nil {
		if _, err := p.anonymize.Stage(ctx, session, p.query); err != nil {
			return err
		}
		p.query = p.anonymize.Select()
	}
	if err := session.Exec(ctx, "CREATE TEMP TABLE result AS "+p.inTableOrder(p.query)); err != nil {
		return err
	}
	return session.Check(ctx, withConditions("FROM result", p.checks))
}

func withoutFiles(inputs []*table) (bare []*table) {
	for _, t := range inputs {
		t = new(*t)
		t.MetadataLocation, t.beneath = "", withoutFiles(t.beneath)
		bare = append(bare, t)
	}
	return bare
}

// produceOnSpark is produce on the cluster. All rows stay under the protected prefix until they are allowed.
func (r *run) produceOnSpark(
	ctx context.Context,
	s *staged,
	old []engine.Input,
	judge judgeFunc,
) (files []tables.DataFile, allowed bool, err error) {
	p := s.plan
	o, err := r.sessionOptions(ctx, p, old)
	if err != nil {
		return nil, false, err
	}
	session, err := r.openSpark(ctx, p, o, false)
	if err != nil {
		return nil, false, err
	}
	defer session.Close() //nolint:errcheck // what it leaves is protected, and is swept
	if err = r.prepareRows(ctx, session, s, old); err != nil {
		return nil, false, err
	}
	result, measured, err := r.stageOnSpark(ctx, session, s)
	if err != nil {
		return nil, false, err
	}
	if allowed, err = s.pass(ctx, session, measured, judge); !allowed {
		return nil, false, err
	}
	s.rows, s.table.Counts = result.Rows, result.Counts
	if files, err = s.draft.Adopt(ctx, result.Files); err != nil || !p.replacesRows() {
		return files, true, err
	}
	kept, err := s.survivors(ctx, session, old)
	return append(kept, files...), true, err
}

func (r *run) stageOnSpark(
	ctx context.Context,
	session *spark.Session,
	s *staged,
) (result spark.Result, measured *policy.Measured, err error) {
	p, query := s.plan, s.plan.query
	if p.anonymize != nil {
		_, err = p.anonymize.Stage(ctx, session, query)
		query = p.anonymize.Select()
	} else if p.Area == catalog.Open && p.readsProtected() {
		query = "FROM (\n" + query + "\n) ORDER BY random()"
	}
	if err == nil && p.releases() {
		measured, err = measure.Of(ctx, session, p.release())
	}
	if err == nil {
		result, err = session.Stage(ctx, p.inTableOrder(query), s.draft)
	}
	switch {
	case err != nil:
		return result, nil, err
	case measured == nil:
		measured = &policy.Measured{Rows: result.Rows}
	case measured.Rows != result.Rows:
		return result, nil, errUnmeasured(measured.Rows, result.Rows)
	}
	if p.Area == catalog.Open {
		measured.Findings, err = r.searchFiles(ctx, p, result.Files)
	}
	return result, measured, err
}

// searchFiles shows staged files to the detector, in this process and one at a time. Only if one has a match are all counted together.
func (r *run) searchFiles(
	ctx context.Context,
	p *plan,
	files []tables.DataFile,
) (findings []policy.Finding, err error) {
	findings = []policy.Finding{}
	search := func(in part) error {
		return r.within(ctx, in, engine.Options{}, func(session *engine.Session) error {
			scan, err := session.Search(ctx, in.all(), p.newScan())
			findings = scan.Findings()
			return err
		})
	}
	if p.newScan().Idle() {
		return findings, nil
	}
	whole := part{Dataset: catalog.Dataset{Relation: p.output}, files: files}
	for _, one := range whole.singly() {
		if err = search(one); err == nil && len(findings) > 0 {
			err = search(whole)
			return findings, err
		} else if err != nil {
			return nil, err
		}
	}
	return findings, nil
}

// profileOnSpark counts a table that has older rows too. Spark's sketches and the embedded engine's cannot be merged.
func (r *run) profileOnSpark(ctx context.Context, s *staged) error {
	if !s.plan.appends() {
		return nil
	}
	whole, err := r.filesAs(ctx, s.table.Dataset)
	if err != nil {
		return err
	}
	session, err := r.openSpark(ctx, s.plan, engine.Options{Inputs: []engine.Input{whole}, Protected: true}, false)
	if err != nil {
		return err
	}
	defer session.Close() //nolint:errcheck // it has written nothing
	s.table.Counts, err = session.Profile(ctx, "FROM "+sqltext.Table(whole.Table), whole.Columns)
	return err
}
