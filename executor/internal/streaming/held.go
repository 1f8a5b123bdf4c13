package streaming

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/lineage"
)

// A micro-batch rarely has k people in each group. So a stream's release holds the rows that it withholds, and tries
// them again with later micro-batches until the step's `hold` has passed.
//
// Two steps commit together for that. The release (with HoldFor) reads the held rows beside its new ones, and hands on
// what it withholds. A second step (with WritesHeldRows) writes those rows to a protected table, through the gate.
const (
	// heldSince is the column that says when a held row first arrived.
	heldSince = "_held_since"
	// heldRows is what a session calls the held rows.
	heldRows = "sluice_stream.held"
)

var heldSinceColumn = catalog.Column{
	Name:    heldSince,
	Type:    "TIMESTAMP WITH TIME ZONE",
	Classes: []catalog.Class{catalog.Public},
}

// withheldRows are the rows that a release has left out, on their way to the table of held rows.
type withheldRows struct {
	parquet []byte
	// labels is a digest of the labels that the rows were judged under.
	labels string
}

// withheldByRelease returns what the step's release has handed on in this micro-batch, or nil if it has not run.
func withheldByRelease(p *step.Plan) *withheldRows {
	return mainStream(p).withheld
}

func (s *streamSource) planHeldRows(ctx context.Context, p *step.Plan) (err error) {
	if !p.WritesHeldRows && p.HoldFor == 0 {
		return nil
	}
	if _, taken := p.Result.Column(heldSince); taken {
		return fault.Invalidf("held rows get the column %s, which the result has; rename it", heldSince)
	}
	if p.WritesHeldRows {
		p.Result.Columns = append(p.Result.Columns, heldSinceColumn)
		p.Analysis.Outputs = append(p.Analysis.Outputs, lineage.Output{})
		return nil
	}
	if s.heldTable, err = p.Run.Lake.Table(ctx, p.HeldTable()); err != nil {
		return err
	}
	p.OtherInputs = append(p.OtherInputs, s.heldTable)
	return nil
}

// beginKeepingHeldRows has the second step write what the release has withheld. If the release has not looked at the
// held rows, they stay as they are.
func beginKeepingHeldRows(staged *step.Staged) {
	p := staged.Plan
	p.Query = "FROM " + heldRows
	if withheld := withheldByRelease(p); withheld != nil {
		p.HasRows = true
		staged.Table.Memory.Reading = withheld.labels
	} else if p.Previous.Exists() {
		p.HasRows = false
		staged.Table.Relation = p.Previous.Relation
		staged.Table.Memory.Reading = p.Previous.Memory.Reading
	}
}

// heldInput returns the held rows for a session: the stored ones for the release, and the new ones for the second step.
func (s *streamSource) heldInput(ctx context.Context, p *step.Plan) (engine.Input, error) {
	if p.WritesHeldRows {
		if withheld := withheldByRelease(p); withheld != nil {
			return engine.ParquetInput(ctx, heldRows, p.Result.Columns, withheld.parquet)
		}
		return engine.Input{Table: heldRows, Columns: p.Result.Columns}, nil
	}
	if p.Replays || s.heldTable.Memory.Reading != lake.LabelDigest(p.Result) {
		// A replay reads the rows again. Rows made by another query, or under other labels, are never released.
		return engine.Input{Table: heldRows, Columns: append(slices.Clip(p.Result.Columns), heldSinceColumn)}, nil
	}
	input, err := p.Run.Lake.EngineInput(ctx, s.heldTable.Dataset)
	input.Table = heldRows
	return input, err
}

// AddHeldRows stores the new rows, and the held rows whose time is not up, as numbered candidates for the release.
func (s *streamSource) AddHeldRows(ctx context.Context, staged *step.Staged, selectSQL string) (string, error) {
	if s.heldTable == nil {
		return selectSQL, nil
	}
	p := staged.Plan
	now := time.Now()
	casts := make([]string, len(p.Result.Columns))
	for i, c := range p.Result.Columns {
		casts[i] = fmt.Sprintf("CAST(%[1]s AS %[2]s) AS %[1]s", sqltext.Name(c.Name), c.Type)
	}
	columns := strings.Join(casts, ", ")
	stillHeld := fmt.Sprintf(
		"FROM %s WHERE %s > make_timestamptz(%d)",
		heldRows,
		heldSince,
		now.Add(-p.HoldFor).UnixMicro(),
	)
	newRows := fmt.Sprintf("SELECT %s, make_timestamptz(%d) AS %s FROM (\n%s\n)",
		columns, now.UnixMicro(), heldSince, selectSQL)
	oldRows := fmt.Sprintf("SELECT %s, %s %s", columns, heldSince, stillHeld)
	candidates := fmt.Sprintf("SELECT *, row_number() OVER () AS %s FROM (%s UNION ALL %s)",
		anonymize.Place, newRows, oldRows)
	if err := s.session.Exec(ctx, "CREATE TEMP TABLE candidates AS "+candidates); err != nil {
		return "", err
	}
	p.Block.Number()
	carried, err := s.session.Ints(ctx, "SELECT count(*) "+stillHeld)
	if err != nil {
		return "", err
	}
	s.carried = carried[0]
	return "SELECT * EXCLUDE (" + heldSince + ") FROM candidates", nil
}

// HoldWithheldRows hands on the candidates that the release has left out.
func (s *streamSource) HoldWithheldRows(ctx context.Context, staged *step.Staged) error {
	if s.heldTable == nil {
		return nil
	}
	p := staged.Plan
	s.subtractCarriedRows(staged)
	withheld := fmt.Sprintf("SELECT * EXCLUDE (%[1]s) FROM candidates WHERE %[1]s NOT IN (%[2]s)",
		anonymize.Place, p.Block.ReleasedPlaces())
	var parquet bytes.Buffer
	if err := s.session.ExportTo(ctx, withheld, &parquet); err != nil {
		return err
	}
	s.withheld = &withheldRows{parquet: parquet.Bytes(), labels: lake.LabelDigest(p.Result)}
	return nil
}

// subtractCarriedRows takes the rows that were held over out of the release's report, which has counted them before.
func (s *streamSource) subtractCarriedRows(staged *step.Staged) {
	report := staged.Table.Release
	if staged.Plan.EarlierRelease() != nil && report.WithheldRows >= s.carried {
		report.InputRows -= s.carried
		report.WithheldRows -= s.carried
	}
}
