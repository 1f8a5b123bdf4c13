package recovery

import (
	"context"
	"fmt"

	"github.com/sluice-data/sluice/catalog"
)

// verifyLedgers checks that no privacy ledger has lost an entry.
func (r *Recovery) verifyLedgers(ctx context.Context, v *Verification) error {
	subjects, err := r.Lake.LedgerSubjects(ctx)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		ledger, err := r.Lake.Ledger(ctx, subject)
		if err != nil {
			return err
		}
		if missing := ledger.MissingEntries(); missing > 0 {
			v.add("catalog", "the privacy ledger of "+subject, fixFromBackup, "it lacks %d of its entries", missing)
		}
	}
	return nil
}

// verifyPrivateRelease checks that a private table's noise was paid for, and that the stored draws open. No figure of
// the table can show its privacy.
func (r *Recovery) verifyPrivateRelease(ctx context.Context, d catalog.Dataset, v *Verification) {
	v.Releases = append(v.Releases,
		VerifiedRelease{Table: d.Name, Method: "ledger", L: map[string]int64{}, Groups: d.Release.Groups})
	if err := r.checkPaid(ctx, d.Release.Privacy.Draw); err != nil {
		v.add("anonymity", d.Name, fixFromBackup, "%v", err)
	}
	draws, err := r.Lake.Draws(ctx, d.Name)
	if err != nil {
		v.add("catalog", d.Name, fixFromBackup, "%v", err)
	}
	for _, draw := range draws.All {
		if _, err := r.Lake.NoisyCells(ctx, draw); err != nil {
			v.add("catalog", d.Name, fixFromBackup, "%v", err)
		}
	}
}

// checkPaid looks for a draw in every ledger, since its kind of subject may have been renamed since.
func (r *Recovery) checkPaid(ctx context.Context, draw string) error {
	subjects, err := r.Lake.LedgerSubjects(ctx)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if _, err := r.Lake.PaymentsFor(ctx, draw, []string{subject}); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the privacy ledger has no entry for the noise %s", draw)
}
