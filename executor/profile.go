package executor

import (
	"context"
	"encoding/json"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/profile"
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
	if s.plan.appends() {
		earlier = s.plan.previous.Counts
		if sketches, err = r.readSketches(ctx, s.plan.previous); err != nil {
			return err
		}
	}
	if s.table.Counts, sketches, err = s.profile.Finish(s.table.ColumnNames(), s.table.Rows, earlier, sketches); err != nil {
		return err
	}
	if s.sketches, err = json.Marshal(sketches); err == nil && s.table.Area != catalog.Open {
		s.sketches, err = r.encrypt(ctx, s.sketches)
	}
	return err
}

func (p *Project) readSketches(ctx context.Context, t *table) (sketches profile.Sketches, err error) {
	stored, revision, err := catalog.Read[storedSketches](ctx, p.store, sketchesKey(t.Name))
	if err != nil || revision == 0 {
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
