package lake

import (
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/profile"
)

// storedSketches is a table's profile.Sketches as JSON, encrypted if the table is protected. They let an append
// update the table's counts of distinct values without reading the old rows.
type storedSketches struct {
	Content []byte `json:"content"`
}

func sketchesKey(table string) catalog.Key { return catalog.Key{Kind: "sketches", ID: table} }

// PutSketches adds the result of Profile or ProfileAgain to the change that commits a table.
func PutSketches(change *catalog.Change, table string, encoded []byte) {
	change.PutJSON(sketchesKey(table), storedSketches{Content: encoded})
}

// Sketches returns a table's sketches, or nil if it has none.
func (l *Lake) Sketches(ctx context.Context, t *Table) (profile.Sketches, error) {
	stored, _, err := catalog.Read[storedSketches](ctx, l.Catalog, sketchesKey(t.Name))
	if err != nil || len(stored.Content) == 0 {
		return nil, err
	}
	if t.Area != catalog.Open {
		if stored.Content, err = l.Keys.Decrypt(ctx, stored.Content); err != nil {
			return nil, err
		}
	}
	var sketches profile.Sketches
	err = json.Unmarshal(stored.Content, &sketches)
	return sketches, err
}

// Profile sets a version's counts from the rows that were written and, for an append, from the earlier counts and
// sketches. It returns the new sketches, encoded for PutSketches.
func (l *Lake) Profile(
	ctx context.Context,
	t *Table,
	written *profile.Collector,
	counts map[string]catalog.Counts,
	earlier profile.Sketches,
) ([]byte, error) {
	counts, sketches, err := written.Finish(t.ColumnNames(), t.Rows, counts, earlier)
	if err != nil {
		return nil, err
	}
	t.Counts = counts
	encoded, err := json.Marshal(sketches)
	if err != nil || t.Area == catalog.Open {
		return encoded, err
	}
	return l.Keys.Encrypt(ctx, encoded)
}

// ProfileAgain is like Profile, but reads the whole version. One that has lost rows needs that: a sketch cannot forget.
func (l *Lake) ProfileAgain(ctx context.Context, t *Table) ([]byte, error) {
	parts, err := l.Parts(ctx, t.Dataset)
	if err != nil {
		return nil, err
	}
	rows := profile.New(len(t.Columns))
	for _, part := range parts {
		err := l.ReadPart(ctx, part, engine.Options{Observer: rows.Add}, func(session *engine.Session) error {
			return session.Observe(ctx, engine.Input{Table: t.Name, Columns: t.Columns})
		})
		if err != nil {
			return nil, err
		}
	}
	return l.Profile(ctx, t, rows, nil, nil)
}
