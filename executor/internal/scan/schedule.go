package scan

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

// firing is the last occasion on which a system's trigger has had it scanned.
type firing struct {
	Time time.Time `json:"time"`
}

// ScanDue scans the systems whose triggers are due. A trigger that has never fired is due at once.
// done hears how each scan has ended.
func (s *Scanner) ScanDue(
	ctx context.Context, who policy.Principal, done func(system string, report contract.ScanReport, err error),
) error {
	for _, system := range s.Definition.Systems {
		if !system.Trigger.Set() {
			continue
		}
		isClaimed, err := s.claim(ctx, system)
		if err != nil {
			return err
		}
		if !isClaimed {
			continue
		}
		report, err := s.Scan(ctx, who, contract.ScanRequest{System: system.Name})
		done(system.Name, report, err)
	}
	return nil
}

// claim records a firing if one is due and no other process has taken it. That comes before the scan, so that a system
// which is down is tried at its next turn, and not all the time.
func (s *Scanner) claim(ctx context.Context, system *definition.System) (bool, error) {
	key := catalog.Key{Kind: "scan_firing", ID: system.Name}
	last, revision, err := catalog.Read[firing](ctx, s.Lake.Catalog, key)
	now := time.Now().UTC()
	if err != nil || revision > 0 && !system.Trigger.IsDue(last.Time, now) {
		return false, err
	}
	var change catalog.Change
	change.Expect(key, revision)
	change.PutJSON(key, firing{Time: now})
	err = s.Lake.Catalog.Commit(ctx, change)
	if errors.Is(err, catalog.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}
