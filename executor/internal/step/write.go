package step

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/policy"
)

// writeRows computes the step's rows, has them measured and judged, and writes them into a new draft.
// It returns the data files that the draft is to get.
func (s *Staged) writeRows(ctx context.Context) ([]tables.DataFile, error) {
	p := s.Plan
	if err := s.beginDraft(ctx); err != nil {
		return nil, err
	}
	if err := p.checkRetypedValues(ctx); err != nil {
		return nil, err
	}
	old, err := p.oldInputs(ctx)
	if err != nil {
		return nil, err
	}
	options, err := p.sessionOptions(ctx, old)
	if err != nil {
		return nil, err
	}
	filters, err := p.erasureFilters(ctx, &options)
	if err != nil {
		return nil, err
	}
	if err := s.findRetainedRows(ctx, &options); err != nil {
		return nil, err
	}
	session, err := p.engine.open(ctx, s, options)
	if err != nil {
		return nil, err
	}
	querier := session.querier()
	defer querier.Close() //nolint:errcheck // it frees memory, or protected scratch files that a sweep would find

	selectSQL, err := p.anonymizer.query(ctx, s, querier)
	if err != nil {
		return nil, err
	}
	if selectSQL, err = p.withoutExpiredRows(selectSQL); err != nil {
		return nil, err
	}
	if selectSQL, err = s.chooseRows(ctx, querier, selectSQL, filters, old); err != nil {
		return nil, p.maybeMisread(err)
	}
	files, err := s.anonymizeAndWrite(ctx, session, selectSQL)
	if err != nil {
		return nil, p.maybeMisread(err)
	}
	if p.Load != nil {
		s.Table.Memory.RowsRead += max(s.rowsRead, s.rows)
	}
	if verifier, ok := p.rowSource.(Verifier); ok {
		if err := verifier.Verify(); err != nil {
			return nil, err
		}
	}
	if s.rows != s.measured.Rows {
		return nil, errRowsDiffer(s.measured.Rows, s.rows)
	}
	if !p.rewritesFiles() {
		return files, nil
	}
	kept, err := s.rewriteOldFiles(ctx, querier, old)
	return append(kept, files...), err
}

// chooseRows narrows a SELECT to the rows that are not of erased people, meet the expectations and, for a merge, are
// new. For a stream it adds the rows that earlier releases have withheld.
func (s *Staged) chooseRows(
	ctx context.Context, querier engine.Querier, selectSQL string, filters []query.ErasureFilter, old []engine.Input,
) (_ string, err error) {
	p := s.Plan
	if selectSQL, err = s.withoutErasedPeople(ctx, querier, selectSQL, filters); err != nil {
		return "", err
	}
	if selectSQL, err = s.applyExpectations(ctx, querier, selectSQL); err != nil {
		return "", err
	}
	if p.Mode == "merge" {
		if selectSQL, err = s.rowsToMerge(ctx, querier, p.inTableOrder(selectSQL), old); err != nil {
			return "", err
		}
	}
	if stream, ok := p.rowSource.(Stream); ok {
		return stream.AddHeldRows(ctx, s, selectSQL)
	}
	return selectSQL, nil
}

func (s *Staged) anonymizeAndWrite(ctx context.Context, session session, selectSQL string) ([]tables.DataFile, error) {
	p := s.Plan
	rows, err := p.anonymizer.apply(ctx, s, session.querier(), selectSQL)
	if err != nil {
		return nil, err
	}
	// Rows that leave a protected area, and releases, must not reach the target before the gate has allowed them.
	mustJudgeFirst := p.leavesProtectedArea() || p.releases()
	if direct, ok := session.(directWriter); ok && !mustJudgeFirst {
		return direct.writeThenJudge(ctx, rows.selectSQL)
	}
	return s.judgeThenWrite(ctx, session, rows)
}

// judgeThenWrite keeps the rows where they cannot leak, scans them, and writes them once the gate has allowed that.
func (s *Staged) judgeThenWrite(ctx context.Context, session session, rows result) ([]tables.DataFile, error) {
	p := s.Plan
	unjudged, err := session.materialize(ctx, rows)
	if err != nil {
		return nil, err
	}
	measured := rows.measured
	if measured == nil {
		measured = &policy.Measured{Rows: unjudged.count(), Anonymity: rows.ofCells}
	}
	if measured.Rows != unjudged.count() {
		return nil, errRowsDiffer(measured.Rows, unjudged.count())
	}
	if p.Area != catalog.Protected {
		if measured.Findings, err = unjudged.scan(ctx); err != nil {
			return nil, err
		}
	}
	if measured.Differences, err = s.findDifferences(ctx, measured.Rows); err != nil {
		return nil, err
	}
	if err := s.judge(ctx, measured); err != nil {
		return nil, err
	}
	if err := p.anonymizer.report(ctx, s, session.querier()); err != nil {
		return nil, err
	}
	if stream, ok := p.rowSource.(Stream); ok {
		if err := stream.HoldWithheldRows(ctx, s); err != nil {
			return nil, err
		}
	}
	files, err := unjudged.write(ctx)
	s.rows = countRows(files)
	return files, err
}

// sessionOptions says what the engine may see and do for the step. It sees the step's inputs, and the given ones.
func (p *Plan) sessionOptions(ctx context.Context, more []engine.Input) (engine.Options, error) {
	r := p.Run
	inputs, err := p.engineInputs(ctx)
	if err != nil {
		return engine.Options{}, err
	}
	o := engine.Options{
		Inputs:        append(inputs, more...),
		Protected:     p.readsProtected() || p.Area == catalog.Protected,
		PseudonymKeys: map[string][]byte{},
	}
	// Some steps collect their rows before those are scanned for personal data, and so must not spill them to disk.
	collectsRows := p.Anonymize != nil || p.Load != nil && (p.Mode == "merge" || len(p.Settings.PartitionBy) > 0)
	if !collectsRows {
		o.TempDir = os.TempDir()
	}
	if r.OnProgress != nil {
		o.Progress = func(fraction float64) { r.OnProgress(p.Name, fraction) }
	}
	if err := r.Reader.HideErased(ctx, &o, p.Directives, p.Inputs, p.onErase()); err != nil {
		return engine.Options{}, err
	}
	if err := p.skipUnneeded(ctx, o.Inputs); err != nil {
		return engine.Options{}, err
	}
	if p.Block == nil {
		return o, nil
	}
	err = r.Lake.Keys.AddPseudonymKeys(ctx, &o, p.Block.Domains())
	return o, err
}

// skipUnneeded keeps the session from unsealing what the step's SQL does not read.
func (p *Plan) skipUnneeded(ctx context.Context, located []engine.Input) error {
	// A stream, and a release that is appended to, read more columns than the analysis knows of.
	if p.SQL == "" || p.Streamed || p.appendsToRelease() {
		return nil
	}
	reads := p.Analysis
	if p.report != nil {
		reads = p.report.Reads()
		reads.RowLimit = 0 // it is a limit on the cells
	}
	return p.Run.Reader.SkipUnneeded(ctx, p.Run.Planner, located, p.Inputs, reads)
}

func (p *Plan) engineInputs(ctx context.Context) ([]engine.Input, error) {
	// If the statement reads the target, a measurement may need more of it than the statement does.
	statement := p.Statement
	statement.Conditions = maps.Clone(statement.Conditions)
	delete(statement.Conditions, p.To)
	inputs, err := p.Run.Reader.EngineInputs(ctx, p.Inputs, statement)
	if err != nil {
		return nil, err
	}
	if !p.appendsToRelease() || slices.Contains(statement.Spellings, p.To) {
		return inputs, nil
	}
	// The new rows are measured together with the ones that are there already.
	earlier, err := p.Run.Lake.EngineInput(ctx, p.Previous.Dataset)
	return append(inputs, earlier), err
}

// appendsToRelease reports whether the step's rows are measured together with its table's. A report's cells never are.
func (p *Plan) appendsToRelease() bool {
	return p.releases() && !p.isReport() && p.KeepsExistingRows()
}

// withoutExpiredRows leaves out the rows that are already past the target's retention.
func (p *Plan) withoutExpiredRows(selectSQL string) (string, error) {
	retention := p.Run.Definition.Retention(p.To)
	if retention.Column == "" {
		return selectSQL, nil
	}
	isExpired, err := query.IsExpired(p.Result, retention)
	if err != nil {
		return "", err
	}
	return from(selectSQL) + " WHERE NOT " + isExpired, nil
}

// from makes a subquery of a SELECT. The line breaks end any comment on the SELECT's last line.
func from(selectSQL string) string {
	return "FROM (\n" + selectSQL + "\n)"
}

func countRows(files []tables.DataFile) int64 {
	var rows int64
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}

func errRowsDiffer(measured, written int64) error {
	return fmt.Errorf("%d rows were measured and %d written, so the result is withheld", measured, written)
}
