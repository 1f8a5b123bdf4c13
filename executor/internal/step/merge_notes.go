package step

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/engine"
)

// noteAbsentKeys tells of keys that the source has gained without moving its cursor, as when rows are restored there.
// Erasures and expectations keep keys out too, so it speaks only when their number has grown.
func (s *Staged) noteAbsentKeys(ctx context.Context, querier engine.Querier, rows string) error {
	p := s.Plan
	if p.KeysQuery == "" {
		return nil
	}
	known := fmt.Sprintf("(SELECT %[1]s FROM %[2]s UNION ALL SELECT %[1]s %[3]s)", p.mergeKeySQL(), rows, from(p.Query))
	absent, err := querier.Ints(ctx, fmt.Sprintf("SELECT count(*) FROM %s ANTI JOIN %s old ON %s",
		p.sourceKeys(), known, matchOn(p.Merge.Key, "=")))
	if err != nil {
		return err
	}
	s.Table.Memory.AbsentKeys = absent[0]
	if absent[0] > p.Previous.Memory.AbsentKeys && p.Source.Database.CursorLag == 0 {
		note := fmt.Sprintf("keys of the source that %s lacks: %d; unless an erasure, an expectation "+
			"or a retention keeps them out, the cursor has missed them, and --full loads them", p.To, absent[0])
		s.notes = append(s.notes, note)
	}
	return nil
}

// noteMissingKeys tells of keys that have left the source, if the step has seen all of that and does not delete them.
func (s *Staged) noteMissingKeys(ctx context.Context, querier engine.Querier, rows string) error {
	p := s.Plan
	seesWholeSource := p.Load != nil && p.Load.IsWhole || p.SQL != "" && p.Run.Full && !p.Streamed
	if !seesWholeSource || !p.changesOldRows() || p.Shared {
		return nil
	}
	missing, err := querier.Ints(ctx, "SELECT count(*) "+from(p.missingKeys(rows)))
	if err != nil || missing[0] == 0 {
		return err
	}
	s.notes = append(s.notes, fmt.Sprintf("keys that %s keeps although they are no longer in the source: %d; "+
		"if those rows were deleted there, add `deletes: missing` to the step", p.To, missing[0]))
	return nil
}
