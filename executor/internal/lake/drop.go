package lake

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/audit"
)

// A dropped table keeps its node in the catalog, with its columns and its derivations. So its lineage can still be
// shown, and a stricter label still reaches what was made of it. It loses its versions, its memory and its files.

// AddDrop has a transaction drop a table, and returns the table as it will be.
func (l *Lake) AddDrop(ctx context.Context, tx *Transaction, t *Table, approval Approval) (*Table, error) {
	dropped := &Table{Dataset: catalog.Dataset{
		Relation:   t.Relation,
		Kind:       catalog.Dropped,
		Zone:       t.Zone,
		Area:       t.Area,
		Version:    t.Version,
		Updated:    time.Now().UTC(),
		Pipeline:   t.Pipeline,
		Step:       t.Step,
		Anonymized: t.Anonymized,
		Identity:   t.Identity,
	}}
	dropped.Memory.Oldest = t.Version + 1
	// The folders are listed, and not the versions' files, so that a Delta log and what a killed run has left go too.
	for _, area := range []catalog.Area{catalog.Open, catalog.Protected} {
		entries, err := l.Files.List(ctx, l.Files.Root()+"/"+TableDir(area, t.Name))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			dropped.Memory.Obsolete = append(dropped.Memory.Obsolete, entry.Location)
		}
	}
	tx.Mutations = append(tx.Mutations,
		Mutation{Kind: Replace, Approval: approval, Outcome: audit.Committed, Previous: t, Next: dropped})
	tx.Change.Delete = append(tx.Change.Delete, MemoryKey(t.Name), sketchesKey(t.Name))
	for _, writer := range t.Memory.Writers() {
		if id := writer.Fetched.Position; id != "" {
			tx.Change.Delete = append(tx.Change.Delete, PositionKey(id))
		}
	}
	return dropped, l.dropDraws(ctx, &tx.Change, t.Name)
}

// ForWriter returns the table as a step that writes it must see it. Of a dropped table only its version is left, so
// that no number is used twice, and the streams that have read it know that it has begun anew.
func (t *Table) ForWriter() *Table {
	if t.Kind != catalog.Dropped {
		return t
	}
	blank := &Table{Revisions: t.Revisions}
	blank.Name = t.Name
	blank.Kind = catalog.Dropped
	blank.Version = t.Version
	blank.Identity = t.Identity
	if t.RenamedTo != "" {
		// The renamed table has taken the name's pseudonyms along. Making the same ones here would link the two.
		blank.Identity = fmt.Sprintf("%s@%d", t.Name, t.Version+1)
	}
	blank.Memory.Oldest = t.Version + 1
	blank.Memory.Restarted = t.Version + 1
	return blank
}
