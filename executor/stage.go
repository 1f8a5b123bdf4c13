package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/measure"
	"github.com/sluice-data/sluice/executor/internal/profile"
	"github.com/sluice-data/sluice/executor/internal/tables"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/policy"
)

// staged is a version whose files are written and synced, and which nothing points at yet.
type staged struct {
	plan  *plan
	table *table
	draft *tables.Draft
	// files are set for a sink, which has no table to list them.
	files []tables.DataFile
	// rows were written, of read that the step's query gave. replaced is set if a merge took old ones away.
	rows, read int64
	replaced   bool
	// late rows came for a window that was closed.
	late int64
	// referenced holds the tables that its foreign keys were checked against.
	referenced  []*table
	profile     *profile.Collector
	sketches    []byte
	derivations derivations
	decision    catalog.AuditEntry
}

// discard removes the staged files. Any that it misses are unreferenced, and sealed or fit to be open.
func (s *staged) discard(ctx context.Context) {
	if s.draft != nil {
		_ = s.draft.Discard(ctx)
	}
}

// judgeFunc asks the gate whether a measured result may be committed.
type judgeFunc func(*policy.Measured) (allowed bool, err error)

// stage runs a plan, and has its result judged. It reports whether that is allowed, and otherwise leaves no file.
func (r *run) stage(ctx context.Context, s *staged, judge judgeFunc) (allowed bool, err error) {
	if s.plan.Window != nil {
		if err := r.advanceWindows(ctx, s); err != nil {
			return false, err
		}
	}
	if s.plan.Held {
		r.settleHeld(s)
	}
	switch p := s.plan; {
	case p.isView():
		if err := r.stageView(ctx, s); err != nil {
			return false, err
		}
		return judge(&policy.Measured{})
	case !p.hasRows:
		s.table.Rows, s.table.MetadataLocation, s.table.SnapshotID = p.previous.Rows, p.previous.MetadataLocation, p.previous.SnapshotID
		s.table.Constraints = p.previous.Constraints
		if s.table.Counts = p.previous.Counts; p.releases() {
			return judge(&policy.Measured{Anonymity: &policy.Anonymity{}})
		}
		return judge(&policy.Measured{})
	}
	if err := r.beginDraft(ctx, s); err != nil {
		return false, err
	}
	files, allowed, err := r.produce(ctx, s, judge)
	if err == nil && allowed && s.plan.Sink != nil {
		s.keepForSink(files)
		return true, nil
	}
	if err == nil && allowed {
		err = r.finishDraft(ctx, s, files)
	}
	if err == nil && allowed {
		err, s.table.Constraints = r.checkConstraints(ctx, s), constraintsOf(s.plan.settings.Schema)
	}
	if err == nil && allowed {
		err = r.finishProfile(ctx, s)
	}
	if err != nil || !allowed {
		s.discard(ctx)
		return false, err
	}
	return true, nil
}

// produce computes and writes the rows. Those on their way out of a protected area stay in memory until they are allowed.
func (r *run) produce(ctx context.Context, s *staged, judge judgeFunc) (files []tables.DataFile, allowed bool, err error) {
	p := s.plan
	var old []engine.Input
	if p.Mode == "merge" && p.previous.exists() {
		if old, err = r.mergeInputs(ctx, p); err != nil {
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
	session, err := r.openSession(ctx, p, slices.Concat(old, waiting), func(null uint64, hashes [][]uint64) { s.profile.Add(null, hashes) })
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
	if err = s.vet(ctx, session); err == nil && p.Mode == "merge" {
		p.query, err = p.incoming(ctx, session, p.inTableOrder(p.query), old, r.attempted)
	}
	var carried int64
	if err == nil && p.held != nil {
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
		if allowed, err = judge(measured); !allowed {
			return nil, false, err
		}
	}
	if p.releases() {
		if s.table.Release, err = p.anonymize.Report(ctx, session, measured); err != nil {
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
	if p.replacesRows() {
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
		err = fmt.Errorf("%d rows were measured and %d written, so the result is withheld", measured.Rows, s.rows)
	}
	return files, allowed, err
}

// inMemoryFirst returns the query for the rows to write. If they leave a protected area or are anonymized, it
// computes them in memory first, and returns how many it read and, for an open target, their measurement.
func inMemoryFirst(ctx context.Context, session *engine.Session, p *plan) (query string, measured *policy.Measured, read int64, err error) {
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
		inMemory = "FROM (" + p.anonymize.Staged() + ") AS staged(" + strings.Join(nameList(p.written.ColumnNames()), ", ") + ")"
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
