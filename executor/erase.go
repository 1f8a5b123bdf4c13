package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/erasure"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

const kindErasure = "erasure"

// storedErasure is all that is needed to finish an erasure, and to keep the person out for good.
type storedErasure struct {
	service.Certificate
	Tombstones erasure.Tombstones `json:"tombstones"`
}

func erasureKey(id string) catalog.Key { return catalog.Key{Kind: kindErasure, ID: id} }

// erasing is one attempt at an erasure. Each of its parts can be done twice.
type erasing struct {
	*inquiry
	who         policy.Principal
	certificate service.Certificate
	dryRun      bool
	results     map[string]*service.ErasedTable
}

func (l lakeView) Erase(ctx context.Context, who policy.Principal, r service.ErasureRequest) (service.Certificate, error) {
	if err := l.guard.Permit(ctx, who, "erase", r.Kind); err != nil {
		return service.Certificate{}, err
	}
	s, err := l.newInquiry(ctx, r.Subject)
	if err == nil {
		err = s.locate(ctx)
	}
	if err != nil {
		return service.Certificate{}, err
	}
	now := time.Now().UTC()
	e := &erasing{inquiry: s, who: who, dryRun: r.DryRun, certificate: service.Certificate{
		ID: newID(now), Status: service.ErasurePending, Subject: r.Kind, Digest: s.digest(), RequestedBy: who.Name, Started: now,
		Tables: []service.ErasedTable{}, Unreached: []service.Unreached{},
	}}
	if err := e.begin(ctx); err != nil {
		return service.Certificate{}, err
	}
	return e.carryOut(ctx)
}

// begin lays the tombstones, from when on nobody reads or loads the person. It takes up an interrupted erasure of theirs.
func (e *erasing) begin(ctx context.Context) error {
	earlier, err := catalog.ReadAll[storedErasure](ctx, e.store, catalog.Range{Kind: kindErasure})
	if err != nil {
		return err
	}
	known := false
	for _, stored := range slices.Backward(earlier) {
		if stored.Digest == e.certificate.Digest && !known {
			known = true
			if e.found.AddAll(stored.Tombstones); stored.Status == service.ErasurePending && !e.dryRun {
				e.certificate = stored.Certificate
				return nil
			}
		}
	}
	// A tombstone for a mistyped key would turn away whoever gets that key later.
	if !known {
		if holds, err := e.holds(ctx); !holds {
			return cmp.Or(err, errNobody)
		}
	}
	for !e.dryRun {
		var change catalog.Change
		d, err := e.readDirectives(ctx)
		if err == nil {
			err = cmp.Or(e.dropRowMetadata(ctx, &change), e.tellLagoons(ctx, &change))
		}
		if err != nil {
			return err
		}
		d.Erasures, d.Pending = d.Erasures+1, append(d.Pending, e.certificate.ID)
		d.put(&change)
		change.PutJSON(erasureKey(e.certificate.ID), storedErasure{e.certificate, e.found})
		if err := e.record(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}

func (e *erasing) record(ctx context.Context, change catalog.Change) error {
	return e.guard.Commit(ctx, policy.Input{Action: "erase", Principal: e.who, Object: "erasure " + e.certificate.ID}, change)
}

// dropRowMetadata deletes what people have attached to a row by the person's key.
func (e *erasing) dropRowMetadata(ctx context.Context, change *catalog.Change) error {
	for _, t := range e.tables {
		for _, h := range erasure.Handles(t.Relation) {
			for _, value := range e.values[h.Domain] {
				keys, err := e.service.RowMetadata(ctx, t.Name, h.Name, value)
				if err != nil {
					return err
				}
				if e.onErase(t).Action != definition.Retain {
					change.Delete = append(change.Delete, keys...)
				}
			}
		}
	}
	return nil
}

func (l lakeView) ResumeErasures(ctx context.Context, who policy.Principal) ([]service.Certificate, error) {
	if err := l.guard.Permit(ctx, who, "erase", ""); err != nil {
		return nil, err
	}
	return l.resumeErasures(ctx, who)
}

func (p *Project) resumeErasures(ctx context.Context, who policy.Principal) ([]service.Certificate, error) {
	d, err := p.readDirectives(ctx)
	certificates := make([]service.Certificate, len(d.Pending))
	for i := 0; i < len(d.Pending) && err == nil; i++ {
		var stored storedErasure
		var s *inquiry
		if stored, _, err = catalog.Read[storedErasure](ctx, p.store, erasureKey(d.Pending[i])); err == nil {
			s, err = p.newInquiry(ctx, service.Subject{})
		}
		if err == nil {
			s.found = stored.Tombstones
			certificates[i], err = (&erasing{inquiry: s, who: who, certificate: stored.Certificate}).carryOut(ctx)
		}
	}
	return certificates, err
}

func (l lakeView) Erasures(ctx context.Context, who policy.Principal, p service.Paging) (service.Page[service.Certificate], error) {
	if err := l.guard.Permit(ctx, who, "read_audit", ""); err != nil {
		return service.Page[service.Certificate]{}, err
	}
	return service.List[service.Certificate](ctx, l.store, catalog.Range{Kind: kindErasure, Descending: true}, p)
}

func (e *erasing) carryOut(ctx context.Context) (_ service.Certificate, err error) {
	defer func() {
		if err != nil && !e.dryRun {
			err = fmt.Errorf("the erasure is not finished: %w; `sluice erase --resume` goes on with it", err)
		}
	}()
	// Looked at again, since a step may have committed a new table before the tombstones were laid.
	fresh, err := e.newInquiry(ctx, e.Subject)
	if err != nil {
		return e.certificate, err
	}
	e.tables, e.parts = fresh.tables, fresh.parts
	reached, err := e.reach(ctx)
	if err == nil {
		err = e.readResults(ctx)
	}
	for _, name := range slices.Sorted(maps.Keys(reached.tables)) {
		if err == nil {
			err = e.purge(ctx, name)
		}
	}
	if err == nil {
		err = e.rebuild(ctx, &reached)
	}
	if err == nil && !e.dryRun {
		err = e.purgeBuffers(ctx)
	}
	if err == nil && !e.dryRun {
		e.certificate.FilesDeleted, err = e.sweep(ctx, policy.Input{Action: "erase", Principal: e.who}, time.Time{})
	}
	if err != nil {
		return e.certificate, err
	}
	return e.finish(ctx, reached)
}

func (e *erasing) finish(ctx context.Context, reached reach) (service.Certificate, error) {
	c := e.certificate
	c.Status, c.Finished, c.Unreached = service.ErasureDone, time.Now().UTC(), append([]service.Unreached{}, reached.outside...)
	for _, name := range slices.Sorted(maps.Keys(e.results)) {
		if result := *e.results[name]; result != (service.ErasedTable{Table: name}) {
			c.Tables, c.FilesDeleted = append(c.Tables, result), c.FilesDeleted+result.FilesDeleted
		}
	}
	if slices.ContainsFunc(c.Unreached, func(u service.Unreached) bool { return u.Kind == "table" && reached.tables[u.Name] != nil }) {
		c.Status = service.ErasureIncomplete
	}
	if e.dryRun {
		c.Status = service.ErasurePlanned
		return c, nil
	}
	for {
		d, err := e.readDirectives(ctx)
		if err != nil {
			return c, err
		}
		var change catalog.Change
		d.Pending = slices.DeleteFunc(d.Pending, func(id string) bool { return id == c.ID })
		d.put(&change)
		change.PutJSON(erasureKey(c.ID), storedErasure{c, e.found})
		for name := range e.results {
			change.Delete = append(change.Delete, e.resultKey(name))
		}
		if err := e.record(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return c, err
		}
	}
}

// resultKey names what has been done in a table, which is committed with it and so outlasts a crash.
func (e *erasing) resultKey(table string) catalog.Key {
	return catalog.Key{Kind: "erased_table", ID: e.certificate.ID + " " + table}
}

func (e *erasing) readResults(ctx context.Context) error {
	key := e.resultKey("")
	stored, err := catalog.ReadAll[service.ErasedTable](ctx, e.store, catalog.Range{Kind: key.Kind, Prefix: key.ID})
	e.results = map[string]*service.ErasedTable{}
	for i, result := range stored {
		e.results[result.Table] = &stored[i]
	}
	return err
}

func (e *erasing) result(table string) *service.ErasedTable {
	if e.results[table] == nil {
		e.results[table] = &service.ErasedTable{Table: table}
	}
	return e.results[table]
}
