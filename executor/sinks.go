package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/sink"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/tables"
)

// A sink's rows are staged in the lake like a table's, so that they are fixed when the gate judges them.
// They are delivered just before the commit, and their files are then removed.

// pendingDelivery has been begun, and may or may not have arrived.
type pendingDelivery struct {
	ID      string `json:"id"`
	Content string `json:"content"`
}

func (p *plan) deliveryKey() catalog.Key {
	return catalog.Key{Kind: "pending_delivery", ID: p.To + " " + p.writer()}
}

// planSink has an overwrite run again if the sink may not hold what the catalog says.
func (r *run) planSink(ctx context.Context, p *plan) error {
	if p.Sink == nil || !p.unchanged {
		return nil
	}
	_, pending, err := catalog.Read[pendingDelivery](ctx, r.store, p.deliveryKey())
	vanishing, ok := sink.For(p.Sink, r.dir, r.objects).(sink.Vanishing)
	delivered := r.overtaken[p.To]
	p.unchanged = pending == 0 && (delivered == "" || delivered == p.memory.Content) && (!ok || !vanishing.Gone(ctx))
	return err
}

// commitSink delivers a staged result, and commits the record of that.
func (r *run) commitSink(ctx context.Context, s *staged) error {
	p := s.plan
	defer s.discard(ctx)
	defer func() { r.begun = nil }()
	if p.hasRows {
		id, err := r.beginDelivery(ctx, s)
		if err != nil {
			return err
		}
		place, err := sink.For(p.Sink, r.dir, r.objects).Deliver(ctx, r.delivery(ctx, s, id))
		if err != nil {
			return fmt.Errorf("sink %s: %w", p.Sink.Name, err)
		}
		if !slices.Contains(s.table.Places, place) {
			s.table.Places = append(slices.Clip(s.table.Places), place)
		}
		// If this commit loses a race, the winner's rows may have arrived before these.
		r.overtaken[p.To] = p.memory.Content
	}
	return r.commit(context.WithoutCancel(ctx), s)
}

// beginDelivery records the decision and the lineage before any row leaves, on the conditions of a commit. It returns the delivery's id.
func (r *run) beginDelivery(ctx context.Context, s *staged) (string, error) {
	p := s.plan
	pending, revision, err := catalog.Read[pendingDelivery](ctx, r.store, p.deliveryKey())
	if err != nil {
		return "", err
	}
	var commit, change catalog.Change
	s.addTo(&commit)
	r.takeTurns(&commit)
	change.Require = commit.Require
	change.Expect(rulesKey, r.rulesRevision)
	change.Expect(p.deliveryKey(), revision)
	if pending.Content != p.memory.Content {
		pending, revision = pendingDelivery{rand.Text(), p.memory.Content}, revision+1
		change.PutJSON(p.deliveryKey(), pending)
	}
	// If another run has begun to append other rows, this commit would forget their id, and they would be appended again.
	if p.Mode == "append" {
		r.begun = map[catalog.Key]int64{p.deliveryKey(): revision}
	}
	// Its columns are the old ones until the commit.
	feeds := slices.DeleteFunc(p.edges(), func(e catalog.Edge) bool { return e.Kind != catalog.EdgeFeeds })
	change.Link = []catalog.EdgeSet{{Owner: "lineage " + p.To, Edges: feeds}}
	first := p.previous.revision == 0
	if first {
		change.PutDataset(
			catalog.Dataset{Relation: s.table.Relation, Kind: catalog.Sink, Area: p.Area, Updated: s.table.Updated},
		)
	}
	decision := s.decision
	decision.Outcome = "delivering"
	if err := r.write(ctx, change, decision); errors.Is(err, catalog.ErrConflict) {
		return "", cmp.Or(r.checkRules(ctx), err)
	} else if err != nil || !first {
		return pending.ID, err
	}
	now, err := r.readTables(ctx, p.To)
	if err != nil || now[0].exists() {
		return "", cmp.Or(err, catalog.ErrConflict)
	}
	p.previous.revision = now[0].revision
	return pending.ID, nil
}

func (r *run) delivery(ctx context.Context, s *staged, id string) sink.Delivery {
	p := s.plan
	read := func(files []tables.DataFile, do func(session *engine.Session, all string) error) error {
		in := part{Dataset: s.table.Dataset, files: files}
		return r.within(ctx, in, engine.Options{}, func(session *engine.Session) error { return do(session, in.all()) })
	}
	return sink.Delivery{
		ID: id, Append: p.Mode == "append", Columns: p.output.Columns,
		Each: func(visit func([]any) error) (err error) {
			for i := 0; i < len(s.files) && err == nil; i++ {
				err = read(s.files[i:i+1], func(session *engine.Session, all string) error {
					return session.Query(ctx, all, func([]catalog.Column) error { return nil }, visit)
				})
			}
			return err
		},
		Parquet: func(to io.Writer) error {
			return read(s.files, func(session *engine.Session, all string) error {
				return session.Export(ctx, all, func(rows io.Reader) error {
					_, err := io.Copy(to, rows)
					return err
				})
			})
		},
	}
}

// keepForSink takes the place of a table's metadata, constraints and profile.
func (s *staged) keepForSink(files []tables.DataFile) {
	if s.files, s.table.Rows = files, s.rows; s.plan.appends() {
		s.table.Rows += s.plan.previous.Rows
	}
	s.table.memory.Oldest = s.table.Version
}

// sinkPlaces names a sink with where it is, as far as that is known.
func sinkPlaces(t *table) string {
	return strings.TrimSuffix(t.Name+" at "+strings.Join(t.Places, " and "), " at ")
}
