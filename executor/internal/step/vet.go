package step

import (
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
)

// Vetting is some rows that stand in for a step's result, in a test.
type Vetting struct {
	Reader  *query.Reader
	Planner *engine.Planner
	Session *engine.Session
	// Select gives the rows in the session, and Columns are its columns.
	Select  string
	Columns []catalog.Column
}

// Vet applies the step's expectations as a run does, and returns the SELECT of the rows that it would go on with.
func (t Task) Vet(ctx context.Context, v Vetting) (string, error) {
	p := &Plan{Task: t, Run: &Run{Reader: v.Reader, Planner: v.Planner}}
	for _, e := range t.Expectations {
		fails, _, err := p.bindCheck(ctx, e, catalog.Relation{Name: t.To, Columns: v.Columns})
		if err != nil {
			return "", err
		}
		p.failsExpectation = append(p.failsExpectation, fails)
	}
	staged := &Staged{Plan: p, Table: &lake.Table{}}
	return staged.applyExpectations(ctx, v.Session, v.Select)
}
