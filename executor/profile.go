package executor

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/profile"
)

// storedSketches is profile.Sketches as JSON, encrypted for a protected table.
type storedSketches struct {
	Content []byte `json:"content"`
}

func sketchesKey(table string) catalog.Key { return catalog.Key{Kind: "sketches", ID: table} }

// finishProfile gives a staged version its counts, which for an append cover the earlier rows too.
func (r *run) finishProfile(ctx context.Context, s *staged) (err error) {
	var earlier map[string]catalog.Counts
	var sketches profile.Sketches
	if s.plan.onSpark {
		s.sketches = []byte{}
		return r.profileOnSpark(ctx, s)
	}
	if s.plan.appends() && !s.replaced {
		if sketches, err = r.readSketches(ctx, s.plan.previous); err != nil {
			return err
		}
	}
	if s.replaced || s.plan.appends() && sketches == nil && s.plan.previous.Rows > 0 {
		s.sketches, err = r.profileAgain(ctx, s.table)
		return err
	}
	if s.plan.appends() {
		earlier = map[string]catalog.Counts{}
		for _, c := range s.table.Columns {
			earlier[c.Name] = catalog.Counts{Nulls: s.plan.previous.Rows}
		}
		maps.Copy(earlier, s.plan.previous.Counts)
	}
	s.sketches, err = r.count(ctx, s.table, s.profile, earlier, sketches)
	return err
}

// count gives a version its counts, and returns its sketches as they are stored.
func (p *Project) count(
	ctx context.Context,
	t *table,
	rows *profile.Collector,
	earlier map[string]catalog.Counts,
	sketches profile.Sketches,
) (stored []byte, err error) {
	if t.Counts, sketches, err = rows.Finish(t.ColumnNames(), t.Rows, earlier, sketches); err != nil {
		return nil, err
	}
	if stored, err = json.Marshal(sketches); err != nil || t.Area == catalog.Open {
		return stored, err
	}
	return p.encrypt(ctx, stored)
}

// profileAgain profiles a version that has lost rows, which a sketch cannot forget.
func (p *Project) profileAgain(ctx context.Context, t *table) ([]byte, error) {
	rows := profile.New(len(t.Columns))
	parts, err := p.parts(ctx, []catalog.Dataset{t.Dataset})
	for i := 0; i < len(parts) && err == nil; i++ {
		err = p.within(ctx, parts[i], engine.Options{Observer: rows.Add}, func(s *engine.Session) error {
			return s.Observe(ctx, engine.Input{Table: t.Name, Columns: t.Columns})
		})
	}
	if err != nil {
		return nil, err
	}
	return p.count(ctx, t, rows, nil, nil)
}

func (p *Project) readSketches(ctx context.Context, t *table) (sketches profile.Sketches, err error) {
	stored, _, err := catalog.Read[storedSketches](ctx, p.store, sketchesKey(t.Name))
	if err != nil || len(stored.Content) == 0 {
		return nil, err
	}
	if t.Area != catalog.Open {
		if stored.Content, err = p.decrypt(ctx, stored.Content); err != nil {
			return nil, err
		}
	}
	err = json.Unmarshal(stored.Content, &sketches)
	return sketches, err
}
