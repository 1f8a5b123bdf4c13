package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/executor/internal/personal/measure"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// produce computes and writes the rows. Those on their way out of a protected area stay in memory until they are allowed.
func (r *run) produce(
	ctx context.Context,
	s *staged,
	judge judgeFunc,
) (files []tables.DataFile, allowed bool, err error) {
	p := s.plan
	var old []engine.Input
	if err := r.checkRetyped(ctx, p); err != nil {
		return nil, false, err
	}
	if p.Mode == "merge" && p.previous.exists() || p.rewritesFiles() {
		if old, err = r.oldInputs(ctx, p); err != nil {
			return nil, false, err
		}
	}
	if p.onSpark {
		return r.produceOnSpark(ctx, s, old, judge)
	}
	waiting, err := r.heldInputs(ctx, p)
	if err != nil {
		return nil, false, err
	}
	session, err := r.openSession(
		ctx,
		p,
		slices.Concat(old, waiting),
		func(null uint64, hashes [][]uint64) { s.profile.Add(null, hashes) },
	)
	if err != nil {
		return nil, false, err
	}
	defer session.Close() //nolint:errcheck // it only frees memory
	// A load's first failure may be a wrong guess at a type, which a look at every row settles.
	misread := func(err error) error {
		if p.load != nil && p.load.scrutiny != everyRow && fault.KindOf(err) != fault.Limit {
			return fmt.Errorf("%w: %w", errMisread, err)
		}
		return err
	}
	var carried int64
	if err = r.prepareRows(ctx, session, s, old); err == nil && p.held != nil {
		carried, err = p.addHeldRows(ctx, session)
	}
	if err != nil {
		return nil, false, misread(err)
	}
	query, measured, read, err := inMemoryFirst(ctx, session, p)
	if err != nil {
		return nil, false, misread(err)
	}
	if measured != nil {
		if allowed, err = s.pass(ctx, session, measured, judge); !allowed {
			return nil, false, err
		}
	}
	if p.held != nil {
		if err := r.holdBack(ctx, session, s, carried); err != nil {
			return nil, false, err
		}
	}
	query = p.inTableOrder(query)
	if measured == nil {
		files, measured, err = r.stream(ctx, session, s, query, judge)
	} else {
		files, err = session.Write(ctx, query, s.draft)
	}
	if errors.Is(err, errDenied) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, misread(err)
	}
	for _, f := range files {
		s.rows += f.Rows
	}
	if p.load != nil {
		s.table.memory.RowsRead += max(read, s.read, s.rows)
		if err := p.load.checkUntouched(); err != nil {
			return nil, false, err
		}
	}
	if p.rewritesFiles() {
		kept, err := s.survivors(ctx, session, old)
		if err != nil {
			return nil, false, err
		}
		files = append(kept, files...)
	}
	if allowed = true; measured == nil {
		if measured = (&policy.Measured{Rows: s.rows}); p.Area != catalog.Protected {
			measured.Findings = []policy.Finding{} // a match would have ended the write
		}
		allowed, err = judge(measured)
	} else if s.rows != measured.Rows {
		err = errUnmeasured(measured.Rows, s.rows)
	}
	return files, allowed, err
}

// prepareRows points the plan at the rows that are not of erased people, have met the expectations and, for a merge, are new.
func (r *run) prepareRows(ctx context.Context, session engine.Runner, s *staged, old []engine.Input) error {
	if err := r.barErased(ctx, session, s); err != nil {
		return err
	}
	err := s.vet(ctx, session)
	if p := s.plan; err == nil && p.Mode == "merge" {
		p.query, err = p.incoming(ctx, session, p.inTableOrder(p.query), old, r.attempted)
	}
	return err
}

// pass has a measurement judged, and gives a release that is allowed its report.
func (s *staged) pass(
	ctx context.Context,
	session engine.Runner,
	measured *policy.Measured,
	judge judgeFunc,
) (allowed bool, err error) {
	if allowed, err = judge(measured); !allowed || !s.plan.releases() {
		return allowed, err
	}
	s.table.Release, err = s.plan.anonymize.Report(ctx, session, measured)
	return err == nil, err
}

func errUnmeasured(measured, written int64) error {
	return fmt.Errorf("%d rows were measured and %d written, so the result is withheld", measured, written)
}

// inMemoryFirst returns the query for the rows to write. If they leave a protected area or are anonymized, it
// computes them in memory first, and returns how many it read and, for an open target, their measurement.
func inMemoryFirst(
	ctx context.Context,
	session *engine.Session,
	p *plan,
) (query string, measured *policy.Measured, read int64, err error) {
	query = p.query
	if p.anonymize != nil {
		if read, err = p.anonymize.Stage(ctx, session, query); err != nil {
			return "", nil, 0, err
		}
		query = p.anonymize.Select()
	}
	var inMemory string
	switch {
	case p.releases():
		inMemory = "FROM (" + p.anonymize.Staged() + ") AS staged(" + strings.Join(
			nameList(p.written.ColumnNames()),
			", ",
		) + ")"
		measured, err = measure.Of(ctx, session, p.release())
	case p.Area == catalog.Protected || !p.readsProtected():
		return query, nil, read, nil
	default:
		measured, err = holdRows(ctx, session, query)
		inMemory, query = "FROM held", "FROM held ORDER BY random()"
	}
	if err != nil {
		return "", nil, 0, err
	}
	scan, err := session.Search(ctx, p.inTableOrder(inMemory), p.newScan())
	measured.Findings = scan.Findings()
	return query, measured, read, err
}

// release locates the staged release, and the rows that it is appended to.
func (p *plan) release() measure.Release {
	release := p.anonymize.Release()
	if p.appends() {
		release.Earlier = sqltext.Table(p.To)
	}
	return release
}

func holdRows(ctx context.Context, session *engine.Session, query string) (*policy.Measured, error) {
	if err := session.Exec(ctx, "CREATE TEMP TABLE held AS FROM (\n"+query+"\n)"); err != nil {
		return nil, err
	}
	count, err := session.Ints(ctx, "SELECT count(*) FROM held")
	if err != nil {
		return nil, err
	}
	return &policy.Measured{Rows: count[0]}, nil
}
