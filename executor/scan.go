package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/profile"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// errDenied ends a write whose findings the gate has denied.
var errDenied = errors.New("denied")

// newScan returns the scan of what a step writes, or nil if that is protected.
func (p *plan) newScan() *engine.Scan {
	if p.Area == catalog.Protected {
		return nil
	}
	return engine.NewScan(p.output.Columns, func(position int) bool {
		// An append's columns are in the table's order.
		name := p.output.Columns[position].Name
		if position = slices.IndexFunc(
			p.written.Columns,
			func(c catalog.Column) bool { return strings.EqualFold(c.Name, name) },
		); position < 0 {
			return true
		}
		if p.anonymize != nil {
			var made bool
			if position, made = p.anonymize.Source(position); position < 0 {
				return made
			}
		}
		return p.copiesOpenColumns(position)
	})
}

// copiesOpenColumns reports whether a column of the result has only values that have passed the gate before.
func (p *plan) copiesOpenColumns(position int) bool {
	copies := p.analysis.Outputs[position].Copies
	return len(copies) > 0 && !slices.ContainsFunc(copies, func(ref lineage.Ref) bool {
		return !slices.ContainsFunc(
			p.inputs,
			func(t *table) bool { return t.key() == ref.Table && t.Area == catalog.Open && t.View == "" },
		)
	})
}

// stream writes rows that are not held in memory. On their way into an open area they are scanned
// in the write itself, which ends before the first match reaches the disk. Only then are they counted, judged and
// written again, and a measurement is returned.
func (r *run) stream(
	ctx context.Context,
	session *engine.Session,
	s *staged,
	query string,
	judge judgeFunc,
) ([]tables.DataFile, *policy.Measured, error) {
	p, scan := s.plan, s.plan.newScan()
	files, err := session.WriteScanned(ctx, query, s.draft, scan)
	if !errors.Is(err, engine.ErrRecognised) {
		return files, nil, err
	}
	s.discard(ctx)
	s.profile = profile.New(len(p.output.Columns))
	// A query may give other rows each time, so they are kept. Files are read again, since they may not fit in memory.
	if p.load == nil {
		if err := session.Exec(ctx, "CREATE TEMP TABLE counted AS "+query); err != nil {
			return nil, nil, err
		}
		query = "FROM counted"
	}
	counted, err := session.Count(ctx, query, scan)
	if err != nil {
		return nil, nil, err
	}
	measured := &policy.Measured{Rows: counted.Rows(), Findings: counted.Findings()}
	if allowed, err := judge(measured); !allowed {
		return nil, nil, cmp.Or(err, errDenied)
	}
	if err := r.beginDraft(ctx, s); err != nil {
		return nil, nil, err
	}
	written := counted.Again()
	files, err = session.WriteScanned(ctx, query, s.draft, written)
	if errors.Is(err, engine.ErrRecognised) || err == nil && !written.Agrees(counted) {
		err = errors.New(
			"the rows changed after they were scanned for personal data; run again once the source is complete",
		)
	}
	return files, measured, err
}
