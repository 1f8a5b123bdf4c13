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
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/policy"
)

const kindErasure = "erasure"

// storedErasure is all that is needed to finish an erasure, and to keep the person out for good.
type storedErasure struct {
	contract.Certificate
	Tombstones erasure.Tombstones `json:"tombstones"`
	// Contested lists the domains in which the person had a value that may be somebody else's too.
	Contested []string `json:"contested,omitempty"`
	// KeyColumns are the ids of the sources' columns that were the subject's key at the time.
	KeyColumns []string `json:"key_columns,omitempty"`
	// Proven is set if each tombstone is of a value that was known to be the person's alone. The first release did not check that.
	Proven bool `json:"proven,omitempty"`

	// doubtful lists the domains whose tombstones are not in force.
	doubtful []string
}

func erasureKey(id string) catalog.Key { return catalog.Key{Kind: kindErasure, ID: id} }

// erasing is one attempt at an erasure. Each of its parts can be done twice.
type erasing struct {
	*inquiry
	who         policy.Principal
	certificate contract.Certificate
	dryRun      bool
	results     map[string]*contract.ErasedTable
}

func (l lakeView) Erase(
	ctx context.Context,
	who policy.Principal,
	r contract.ErasureRequest,
) (contract.Certificate, error) {
	input := policy.Input{Action: "erase", Principal: who, Object: r.Kind}
	if r.DryRun {
		if err := l.guard.Rehearse(ctx, input); err != nil {
			return contract.Certificate{}, err
		}
		return l.erase(ctx, who, r)
	}
	if err := l.guard.Start(ctx, input); err != nil {
		return contract.Certificate{}, err
	}
	certificate, err := l.erase(ctx, who, r)
	if err != nil {
		return certificate, l.guard.Fail(ctx, input, err)
	}
	return certificate, nil
}

func (l lakeView) erase(
	ctx context.Context,
	who policy.Principal,
	r contract.ErasureRequest,
) (contract.Certificate, error) {
	s, err := l.newInquiry(ctx, r.Subject)
	if err == nil {
		err = s.locate(ctx)
	}
	if err != nil {
		return contract.Certificate{}, err
	}
	now := time.Now().UTC()
	e := &erasing{inquiry: s, who: who, dryRun: r.DryRun, certificate: contract.Certificate{
		ID: newID(
			now,
		),
		Status:      contract.ErasurePending,
		Subject:     r.Kind,
		Digest:      s.digest(),
		RequestedBy: who.Name,
		Started:     now,
		Tables:      []contract.ErasedTable{},
		Unreached:   []contract.Unreached{},
	}}
	if err := e.begin(ctx); err != nil {
		return contract.Certificate{}, err
	}
	return e.carryOut(ctx)
}

// begin lays the tombstones, from when on nobody reads or loads the person. It takes up an interrupted erasure of theirs.
func (e *erasing) begin(ctx context.Context) error {
	all, err := e.readErasures(ctx)
	if err != nil {
		return err
	}
	earlier := slices.DeleteFunc(all, func(stored storedErasure) bool { return stored.Digest != e.certificate.Digest })
	for _, stored := range earlier {
		if stored.Status != contract.ErasurePending {
			if err := e.repeat(ctx, stored); err != nil {
				return err
			}
			continue
		}
		e.resume(stored)
		if !e.dryRun {
			e.certificate = stored.Certificate
			return nil
		}
	}
	// A tombstone for a mistyped key would turn away whoever gets that key later.
	if len(earlier) == 0 {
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
		change.PutJSON(erasureKey(e.certificate.ID), e.stored(e.certificate))
		if err := e.record(ctx, change); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}

// resume adds what an interrupted erasure of the person has found, whose rows may no longer be there to tell.
func (s *inquiry) resume(interrupted storedErasure) {
	s.found.AddAll(interrupted.sound())
	for _, domain := range interrupted.Contested {
		s.contested[domain] = true
	}
}

// repeat adds what a finished erasure of the person has found, as far as it is still theirs alone.
func (s *inquiry) repeat(ctx context.Context, finished storedErasure) (err error) {
	// The rows with their identifiers are gone, and any that have come since are a newcomer's.
	for domain := range finished.sound() {
		s.searched[domain] = erasure.ValueOrigin(domain) != ""
	}
	for _, domain := range finished.Contested {
		if erasure.ValueOrigin(domain) != "" {
			s.contested[domain] = true
		}
	}
	s.found.AddAll(finished.sound().Barring())
	for _, t := range s.tables {
		if s.found, _, err = s.withoutReassigned(ctx, s.found, t.Relation, nil); err != nil {
			return err
		}
	}
	return nil
}

func (e *erasing) stored(c contract.Certificate) storedErasure {
	return storedErasure{
		Certificate: c, Tombstones: e.found, Contested: slices.Sorted(maps.Keys(e.contested)),
		KeyColumns: e.sources.SubjectColumns(c.Subject), Proven: true,
	}
}

func (e *erasing) input() policy.Input {
	return policy.Input{Action: "erase", Principal: e.who, Object: "erasure " + e.certificate.ID}
}

// record commits a part of the erasure that is not a table's.
func (e *erasing) record(ctx context.Context, change catalog.Change) error {
	return e.guard.Commit(ctx, e.input(), change)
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

func (l lakeView) ResumeErasures(
	ctx context.Context,
	who policy.Principal,
) (finished []contract.Certificate, err error) {
	err = l.guard.Attempt(ctx, policy.Input{Action: "erase", Operation: "resume", Principal: who}, func() error {
		finished, err = l.resumeErasures(ctx, who)
		return err
	})
	return finished, err
}

func (p *Project) resumeErasures(ctx context.Context, who policy.Principal) ([]contract.Certificate, error) {
	finished := []contract.Certificate{}
	all, err := p.readErasures(ctx)
	if err != nil {
		return finished, err
	}
	for _, stored := range all {
		if stored.Status != contract.ErasurePending {
			continue
		}
		s, err := p.newInquiry(ctx, contract.Subject{})
		if err != nil {
			return finished, err
		}
		s.resume(stored)
		certificate, err := (&erasing{inquiry: s, who: who, certificate: stored.Certificate}).carryOut(ctx)
		if err != nil {
			return finished, err
		}
		finished = append(finished, certificate)
	}
	return finished, nil
}

func (l lakeView) Erasures(
	ctx context.Context,
	who policy.Principal,
	p contract.Paging,
) (page contract.Page[contract.Certificate], err error) {
	if err := l.guard.Permit(ctx, who, "read_audit", ""); err != nil {
		return page, err
	}
	stored, err := contract.List[storedErasure](ctx, l.store, catalog.Range{Kind: kindErasure, Descending: true}, p)
	if err == nil {
		err = l.findDoubtful(ctx, stored.Items)
	}
	page.Items, page.NextCursor = make([]contract.Certificate, len(stored.Items)), stored.NextCursor
	for i, e := range stored.Items {
		page.Items[i] = e.certificate()
	}
	return page, err
}

func (e *erasing) carryOut(ctx context.Context) (_ contract.Certificate, err error) {
	defer func() {
		if err != nil && !e.dryRun {
			err = fmt.Errorf("the erasure is not finished: %w; `sluice erase --resume` goes on with it", err)
		}
	}()
	// Looked at again, since a step may have committed a new table before the tombstones were laid.
	if err := e.readLake(ctx); err != nil {
		return e.certificate, err
	}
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

func (e *erasing) finish(ctx context.Context, reached reach) (contract.Certificate, error) {
	c := e.certificate
	c.Status, c.Finished, c.Unreached = contract.ErasureDone, time.Now().UTC(), append(
		[]contract.Unreached{},
		reached.outside...)
	for _, name := range slices.Sorted(maps.Keys(e.results)) {
		if result := *e.results[name]; result != (contract.ErasedTable{Table: name}) {
			c.Tables, c.FilesDeleted = append(c.Tables, result), c.FilesDeleted+result.FilesDeleted
		}
	}
	if slices.ContainsFunc(
		c.Unreached,
		func(u contract.Unreached) bool { return u.Kind == "table" && reached.tables[u.Name] != nil },
	) {
		c.Status = contract.ErasureIncomplete
	}
	if e.dryRun {
		c.Status = contract.ErasurePlanned
		return e.stored(c).certificate(), nil
	}
	record := e.guard.Finish
	if c.Status == contract.ErasureIncomplete {
		record = e.guard.FinishInPart
	}
	for {
		d, err := e.readDirectives(ctx)
		if err != nil {
			return c, err
		}
		var change catalog.Change
		d.Pending = slices.DeleteFunc(d.Pending, func(id string) bool { return id == c.ID })
		d.put(&change)
		change.PutJSON(erasureKey(c.ID), e.stored(c))
		for name := range e.results {
			change.Delete = append(change.Delete, e.resultKey(name))
		}
		if err := record(ctx, e.input(), change); !errors.Is(err, catalog.ErrConflict) {
			return e.stored(c).certificate(), err
		}
	}
}

// resultKey names what has been done in a table, which is committed with it and so outlasts a crash.
func (e *erasing) resultKey(table string) catalog.Key {
	return catalog.Key{Kind: "erased_table", ID: e.certificate.ID + " " + table}
}

func (e *erasing) readResults(ctx context.Context) error {
	key := e.resultKey("")
	stored, err := catalog.ReadAll[contract.ErasedTable](ctx, e.store, catalog.Range{Kind: key.Kind, Prefix: key.ID})
	e.results = map[string]*contract.ErasedTable{}
	for i, result := range stored {
		e.results[result.Table] = &stored[i]
	}
	return err
}

func (e *erasing) result(table string) *contract.ErasedTable {
	if e.results[table] == nil {
		e.results[table] = &contract.ErasedTable{Table: table}
	}
	return e.results[table]
}
