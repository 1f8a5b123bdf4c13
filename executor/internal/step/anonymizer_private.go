package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/noise"
	"github.com/sluice-data/sluice/executor/internal/personal/private"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

// privateRelease is the anonymizer of a report with `epsilon`. Like reportRelease, it works beneath the step's result.
// It measures nothing, since any figure would tell of the exact data.
type privateRelease struct {
	// draws are the table's stored draws. isPaid is set if one of them was made of the step's present inputs.
	draws  lake.Draws
	isPaid bool
	// draw is that one, or else the new one that the step is going to make.
	draw lake.Draw
	// payments are what a new draw costs.
	payments []lake.Payment

	// cells has those of each aggregate once they are staged, and entries what the ledgers say of them.
	cells   []private.Cells
	entries []contract.Spending
}

// checkCanBePrivate refuses `epsilon` where it would have no effect, or where exact figures would show beside it.
func (p *Plan) checkCanBePrivate(isReport bool) error {
	setsRowsAside := func(e definition.Expectation) bool { return e.Action == "quarantine" }
	switch {
	case p.Area != catalog.Open:
		return fault.Invalidf("`epsilon` is for a report that is published, and %s is protected; "+
			"remove `epsilon`, or write to an open area", p.To)
	case p.Streamed:
		return fault.Invalidf("a stream would spend `epsilon` again for each batch; " +
			"stream into a protected table, and report on that in a step with a schedule")
	case !isReport:
		return fault.Invalidf("`epsilon` is for `sql` that puts several people's rows together with count, sum or " +
			"avg; group them or, if the result has the key of other people, set `subject` to the kind that is counted")
	case slices.ContainsFunc(p.Expectations, setsRowsAside):
		return fault.Invalidf("a quarantine would show how many of the exact cells fail; " +
			"with `epsilon`, give the expectation another `action`")
	}
	return nil
}

func (r *privateRelease) query(ctx context.Context, s *Staged, querier engine.Querier) (_ string, err error) {
	p := s.Plan
	session, isEmbedded := querier.(private.Session)
	if p.report == nil || len(p.report.Mechanisms()) == 0 || !isEmbedded {
		return "", errors.New("one person's effect on this report has not been bounded, so it is withheld")
	}
	switch {
	case r.isPaid:
		err = r.loadStoredCells(ctx, p, session)
	case p.Run.Mode == Commit:
		err = r.drawAndPay(ctx, p, session)
	default:
		err = r.loadNoCells(ctx, p, session)
	}
	if err == nil && p.Run.Mode == Commit {
		r.entries, err = p.Run.Lake.PaymentsFor(ctx, r.draw.ID, r.draw.Subjects)
	}
	return p.report.ResultSQL(), err
}

func (r *privateRelease) loadStoredCells(ctx context.Context, p *Plan, session private.Session) (err error) {
	if r.cells, err = p.Run.Lake.NoisyCells(ctx, r.draw); err != nil {
		return err
	}
	return r.loadCells(ctx, p, session)
}

// loadNoCells lets a dry run go on without reading anyone's row.
func (r *privateRelease) loadNoCells(ctx context.Context, p *Plan, session private.Session) error {
	for _, mechanism := range p.report.Mechanisms() {
		r.cells = append(r.cells, mechanism.Foresee())
	}
	return r.loadCells(ctx, p, session)
}

func (r *privateRelease) loadCells(ctx context.Context, p *Plan, session private.Session) error {
	for i, mechanism := range p.report.Mechanisms() {
		if err := mechanism.Load(ctx, session, r.cells[i]); err != nil {
			return err
		}
	}
	return nil
}

// drawAndPay gives the cells new noise. It returns only once that is in the ledger.
func (r *privateRelease) drawAndPay(ctx context.Context, p *Plan, session private.Session) error {
	random := noise.Secure()
	for _, mechanism := range p.report.Mechanisms() {
		cells, err := mechanism.Draw(ctx, session, random)
		if err != nil {
			return withoutCause(err)
		}
		// The rows of a later aggregate may read these cells.
		if err := mechanism.Load(ctx, session, cells); err != nil {
			return withoutCause(err)
		}
		r.cells = append(r.cells, cells)
	}
	r.draw.Time = time.Now().UTC()
	r.draw.ID = lake.NewID(r.draw.Time)
	for i := range r.payments {
		entry := &r.payments[i].Entry
		entry.Draw = r.draw.ID
		entry.Time = r.draw.Time
		r.draw.Subjects = append(r.draw.Subjects, entry.Subject)
	}
	change, err := p.Run.Lake.PayForDraw(ctx, r.draws, r.draw, r.cells, r.payments)
	if err != nil {
		return err
	}
	return p.Run.Journal.Write(ctx, change)
}

// withoutCause gives all errors that the exact rows can cause one message.
func withoutCause(err error) error {
	if kind := fault.KindOf(err); kind != fault.Data && kind != fault.Invalid {
		return err
	}
	return fault.New(fault.Data, "the SQL has failed on a row, and the cause is withheld, since it would tell of the "+
		"exact data; run it with `sluice query` to see the cause, and wrap what can fail in try()")
}

func (r *privateRelease) apply(_ context.Context, s *Staged, _ engine.Querier, selectSQL string) (result, error) {
	s.notes = append(s.notes, s.Plan.report.PrivateNotes()...)
	isEmpty := func(cells private.Cells) bool { return len(cells.Rows) == 0 }
	if r.draw.ID != "" && slices.ContainsFunc(r.cells, isEmpty) {
		s.notes = append(s.notes, "no cell has enough people to pass the threshold; group more coarsely")
	}
	switch {
	case r.isPaid:
		s.notes = append(s.notes, fmt.Sprintf(
			"its inputs are as they were at %s, so it has the noise of that time, and spends nothing",
			r.draw.Time.Format(time.RFC3339)))
	case s.Plan.Run.Mode != Commit:
		s.notes = append(s.notes, "a dry run of a private report reads no row and spends nothing, so it has no cells")
	}
	return result{selectSQL: selectSQL}, nil
}

func (r *privateRelease) report(_ context.Context, s *Staged, _ engine.Querier) error {
	release := s.Plan.report.PrivateRelease(s.measured.Rows, r.cells)
	release.Privacy.Draw = r.draw.ID
	// Each batch of an append has noise of its own. The figures are the last one's.
	if earlier := s.Plan.EarlierRelease(); earlier != nil && earlier.Privacy != nil {
		release.Rows += earlier.Rows
		release.Groups += earlier.Groups
	}
	s.Table.Release = release
	return nil
}
