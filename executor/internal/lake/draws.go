package lake

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/private"
	"github.com/sluice-data/sluice/internal/contract"
)

// A draw is a private report's cells with one sample of their noise.
//
// One transaction pays for a draw and stores it, sealed, before any file is written or any outcome is told. So nothing
// that a crash or a failure leaves behind is unpaid. The table's commit then marks the ledger's entries with its
// version. As long as the inputs stay the same, every later version is made of the stored draw, since fresh samples
// could be averaged.

func drawsKey(table string) catalog.Key { return catalog.Key{Kind: "draws", ID: table} }

func noisyCellsKey(draw string) catalog.Key { return catalog.Key{Kind: "noisy_cells", ID: draw} }

// Draw says what a draw was made of. Its cells have a node of their own, since they may be large.
type Draw struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Writer tells apart the steps of a table that has several.
	Writer string `json:"writer,omitempty"`
	// Inputs is a digest of the data beneath the cells, and Recipe one of how they were made of it.
	Inputs string `json:"inputs"`
	Recipe string `json:"recipe"`
	// Subjects names the ledgers that have an entry for it.
	Subjects []string `json:"subjects"`
}

// Draws are those of a table that may still be used.
type Draws struct {
	All []Draw `json:"all"`

	table    string
	revision int64
}

type storedCells struct {
	Sealed []byte `json:"sealed"`
}

// Draws returns a table's draws.
func (l *Lake) Draws(ctx context.Context, table string) (Draws, error) {
	draws, revision, err := catalog.Read[Draws](ctx, l.Catalog, drawsKey(table))
	draws.table = table
	draws.revision = revision
	return draws, err
}

// Find returns the draw that was made in some way of some inputs.
func (d Draws) Find(inputs, recipe string) (Draw, bool) {
	for _, draw := range d.All {
		if draw.Inputs == inputs && draw.Recipe == recipe {
			return draw, true
		}
	}
	return Draw{}, false
}

// Payment is an entry for a ledger, with that ledger as it was when the gate allowed the entry.
type Payment struct {
	Ledger Ledger
	Entry  contract.Spending
}

// PayForDraw returns the change that stores a new draw together with its payments. It drops the writer's draws of other
// inputs. The change conflicts if the table's draws or one of the ledgers are no longer as they were read.
func (l *Lake) PayForDraw(
	ctx context.Context, draws Draws, draw Draw, cells []private.Cells, payments []Payment,
) (change catalog.Change, err error) {
	encoded, err := json.Marshal(cells)
	if err != nil {
		return change, err
	}
	sealed, err := l.Keys.Encrypt(ctx, encoded)
	if err != nil {
		return change, err
	}
	change.PutJSON(noisyCellsKey(draw.ID), storedCells{Sealed: sealed})
	for _, payment := range payments {
		payment.Ledger.add(&change, payment.Entry)
	}
	kept := Draws{All: []Draw{draw}}
	for _, earlier := range draws.All {
		if earlier.Writer == draw.Writer && earlier.Inputs != draw.Inputs {
			change.Delete = append(change.Delete, noisyCellsKey(earlier.ID))
		} else {
			kept.All = append(kept.All, earlier)
		}
	}
	change.Expect(drawsKey(draws.table), draws.revision)
	change.PutJSON(drawsKey(draws.table), kept)
	return change, nil
}

// NoisyCells returns a draw's cells, by aggregate. It fails with a conflict if another run has just replaced the draw.
func (l *Lake) NoisyCells(ctx context.Context, draw Draw) (cells []private.Cells, err error) {
	stored, revision, err := catalog.Read[storedCells](ctx, l.Catalog, noisyCellsKey(draw.ID))
	if err != nil {
		return nil, err
	}
	if revision == 0 {
		return nil, fmt.Errorf("the noisy cells of %s are gone: %w", draw.ID, catalog.ErrConflict)
	}
	encoded, err := l.Keys.Decrypt(ctx, stored.Sealed)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &cells)
	return cells, err
}

// PaymentsFor returns a draw's entries in the ledgers. It fails if one is missing.
func (l *Lake) PaymentsFor(ctx context.Context, draw string, subjects []string) ([]contract.Spending, error) {
	var entries []contract.Spending
	for _, subject := range subjects {
		entry, revision, err := catalog.Read[contract.Spending](ctx, l.Catalog, spendingKey(subject, draw))
		if err != nil {
			return nil, err
		}
		if revision == 0 {
			return nil, fmt.Errorf("the privacy ledger of %s has no entry for the noise %s", subject, draw)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// MarkPublished has a table's commit put its version on the entries of a draw that no version has had yet.
func MarkPublished(change *catalog.Change, entries []contract.Spending, version int64) {
	for _, entry := range entries {
		if entry.Version == 0 {
			entry.Version = version
			change.PutJSON(spendingKey(entry.Subject, entry.Draw), entry)
		}
	}
}

// dropDraws has a change delete a table's draws. What they have cost stays spent.
func (l *Lake) dropDraws(ctx context.Context, change *catalog.Change, table string) error {
	draws, err := l.Draws(ctx, table)
	if err != nil || draws.revision == 0 {
		return err
	}
	change.Delete = append(change.Delete, drawsKey(table))
	for _, draw := range draws.All {
		change.Delete = append(change.Delete, noisyCellsKey(draw.ID))
	}
	return nil
}

// moveDraws has a change that drops a table's former name keep its draws under the new one.
func (l *Lake) moveDraws(ctx context.Context, change *catalog.Change, r Renaming) error {
	draws, err := l.Draws(ctx, r.From)
	if err != nil || draws.revision == 0 {
		return err
	}
	for _, draw := range draws.All {
		change.Delete = slices.DeleteFunc(
			change.Delete,
			func(key catalog.Key) bool { return key == noisyCellsKey(draw.ID) },
		)
	}
	change.PutJSON(drawsKey(r.To), draws)
	return nil
}
