package executor

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
)

// storedView is what it takes to read a view.
type storedView struct {
	// SQL is encrypted for a protected view, since a literal in it may be a protected value.
	SQL       []byte   `json:"sql"`
	Tables    []string `json:"tables"`
	Spellings []string `json:"spellings"`
	// Shape covers all about those tables that the view's own labels and the gate's decision rest on.
	Shape string `json:"shape"`
}

func shapeOf(inputs []*table) string {
	var parts []any
	for _, t := range inputs {
		parts = append(parts, labelDigest(t.Relation), t.Area, len(t.Closed) > 0)
	}
	return digest(parts...)
}

func (p *plan) isView() bool { return p.Mode == "view" }

func (p *plan) planView() error {
	if p.previous.exists() && (p.previous.View != "") != p.isView() {
		return fault.Invalidf("%s cannot turn from a table into a view, or back; choose another name", p.To)
	}
	if p.isView() {
		p.memory.View = &storedView{
			Tables:    p.statement.Tables,
			Spellings: p.statement.spellings,
			Shape:     shapeOf(p.inputs),
		}
	}
	return nil
}

func (r *run) stageView(ctx context.Context, s *staged) (err error) {
	t := s.table
	if t.memory.View.SQL, t.memory.Oldest = []byte(s.plan.query), t.Version; t.Area != catalog.Open {
		t.memory.View.SQL, err = r.encrypt(ctx, t.memory.View.SQL)
	}
	return err
}

func (p *Project) viewSQL(ctx context.Context, t *table) (string, error) {
	if t.Area == catalog.Open {
		return string(t.memory.View.SQL), nil
	}
	sql, err := p.decrypt(ctx, t.memory.View.SQL)
	return string(sql), err
}
