package executor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

const (
	heldSince = "_held_since"
	// heldInput is what a session calls the rows that wait.
	heldInput = "sluice_stream.held"
)

var sinceColumn = catalog.Column{
	Name:    heldSince,
	Type:    "TIMESTAMP WITH TIME ZONE",
	Classes: []catalog.Class{catalog.Public},
}

// heldRows is what a stream's release has withheld, on its way to the table where it waits for more of its groups.
type heldRows struct {
	parquet []byte
	// basis covers the labels that the rows were judged under.
	basis string
}

// planHeld finds where a release's rows wait or, for the step that keeps them, adds since when.
func (r *run) planHeld(ctx context.Context, p *plan) error {
	if _, taken := p.result.Column(heldSince); taken && (p.Held || p.Hold > 0) {
		return fault.Invalidf("held rows get the column %s, which the result has; rename it", heldSince)
	}
	if p.Held {
		p.result.Columns = append(p.result.Columns, sinceColumn)
		p.analysis.Outputs = append(p.analysis.Outputs, lineage.Output{})
	}
	if p.Hold == 0 {
		return nil
	}
	found, err := r.readTables(ctx, p.HeldTable())
	if err == nil {
		p.held = found[0]
	}
	return err
}

// settleHeld leaves the held rows as they are, unless their release has looked at them.
func (r *run) settleHeld(s *staged) {
	p := s.plan
	if rows, ok := r.waitingRows[p.Main()]; ok {
		p.hasRows, s.table.memory.Reading = true, rows.basis
	} else if p.previous.exists() {
		p.hasRows, s.table.Relation, s.table.memory.Reading = false, p.previous.Relation, p.previous.memory.Reading
	}
}

// heldInputs returns the rows that wait, for a release or for the step that keeps them.
func (r *run) heldInputs(ctx context.Context, p *plan) ([]engine.Input, error) {
	input := engine.Input{Columns: append(slices.Clip(p.result.Columns), sinceColumn)}
	var err error
	switch rows, ok := r.waitingRows[p.Main()]; {
	case p.Held:
		if p.query, input.Columns = "FROM "+heldInput, p.result.Columns; ok {
			input, err = inMemory(ctx, heldInput, input.Columns, rows.parquet)
		}
	case p.held == nil:
		return nil, nil
	case p.held.memory.Reading == labelDigest(p.result):
		// Otherwise they were made by another query, or under other labels, and are never released.
		input, err = r.filesAs(ctx, p.held.Dataset)
	}
	input.Table = heldInput
	return []engine.Input{input}, err
}

// addHeldRows points the plan at its new rows and at those whose time is not up, and returns how many of these there are.
func (p *plan) addHeldRows(ctx context.Context, session *engine.Session) (int64, error) {
	now := time.Now()
	typed := make([]string, len(p.result.Columns))
	for i, c := range p.result.Columns {
		typed[i] = fmt.Sprintf("CAST(%[1]s AS %[2]s) AS %[1]s", sqltext.Name(c.Name), c.Type)
	}
	columns := strings.Join(typed, ", ")
	waiting := fmt.Sprintf(
		"FROM %s WHERE %s > make_timestamptz(%d)",
		heldInput,
		heldSince,
		now.Add(-p.Hold).UnixMicro(),
	)
	err := session.Exec(
		ctx,
		fmt.Sprintf(
			"CREATE TEMP TABLE candidates AS SELECT *, row_number() OVER () AS %s FROM (SELECT %s, make_timestamptz(%d) AS %s FROM (\n%s\n) UNION ALL SELECT %[2]s, %[4]s %[6]s)",
			anonymize.Place,
			columns,
			now.UnixMicro(),
			heldSince,
			p.query,
			waiting,
		),
	)
	if err != nil {
		return 0, err
	}
	p.query = "SELECT * EXCLUDE (" + heldSince + ") FROM candidates"
	p.anonymize.Number()
	carried, err := session.Ints(ctx, "SELECT count(*) "+waiting)
	if err != nil {
		return 0, err
	}
	return carried[0], nil
}

// holdBack hands on the rows that a staged release leaves out.
func (r *run) holdBack(ctx context.Context, session *engine.Session, s *staged, carried int64) error {
	p, rows := s.plan, heldRows{basis: labelDigest(s.plan.result)}
	if report := s.table.Release; p.earlierRelease() != nil && report.WithheldRows >= carried {
		// The earlier report has counted them.
		report.InputRows, report.WithheldRows = report.InputRows-carried, report.WithheldRows-carried
	}
	withheld := fmt.Sprintf(
		"SELECT * EXCLUDE (%[1]s) FROM candidates WHERE %[1]s NOT IN (%[2]s)",
		anonymize.Place,
		p.anonymize.ReleasedPlaces(),
	)
	err := session.Export(ctx, withheld, func(content io.Reader) (err error) {
		rows.parquet, err = io.ReadAll(content)
		return err
	})
	r.waitingRows[p.To] = rows
	return err
}
