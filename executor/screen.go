package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
)

func (p *Project) onErase(t *table) definition.OnErase {
	return p.definition.OnErase(t.Name, t.memory.Source)
}

// screenInputs keeps erased people from a session: those whom an erasure has yet to remove from an input,
// and those whom an input retains, unless the reader does too. It returns all erasures.
func (p *Project) screenInputs(
	ctx context.Context,
	o *engine.Options,
	d directives,
	inputs []*table,
	reader string,
) ([]storedErasure, error) {
	if d.Erasures == 0 {
		return nil, nil
	}
	erased, err := p.tombstones(ctx, d)
	if err != nil {
		return nil, err
	}
	var pending []storedErasure
	for _, e := range erased.erasures {
		if slices.Contains(d.Pending, e.ID) {
			pending = append(pending, e)
		}
	}
	inputs = withBeneath(inputs)
	for _, t := range inputs {
		if t.View != "" && reader == definition.Retain {
			reader = p.onErase(t).Action
		}
	}
	for i, input := range o.Inputs {
		at := slices.IndexFunc(inputs, func(t *table) bool { return strings.EqualFold(t.key(), input.Table) })
		if at < 0 || inputs[at].Anonymized || input.View != "" {
			continue
		}
		action, hidden := p.onErase(inputs[at]).Action, pending
		if action == definition.Retain {
			action, hidden = reader, erased.erasures
		}
		if action == definition.Retain {
			continue
		}
		for _, b := range p.barsOf(hidden, inputs[at].Relation) {
			screen, inner := b.Screen(b.relation, action == definition.Delete), o.Inputs[i].Screen
			o.Inputs[i].Screen = screen.Apply
			if inner != nil {
				o.Inputs[i].Screen = func(selectSQL string) string { return screen.Apply(inner(selectSQL)) }
			}
			if err := p.lendErasureKey(ctx, o); err != nil {
				return nil, err
			}
		}
	}
	return erased.erasures, nil
}

func (s *state) erasureKey(ctx context.Context) ([]byte, error) {
	keys, err := s.keyring(ctx)
	if err != nil {
		return nil, err
	}
	return keys.DigestKey("erasure"), nil
}

func (s *state) lendErasureKey(ctx context.Context, o *engine.Options) (err error) {
	if o.PseudonymKeys == nil {
		o.PseudonymKeys = map[string][]byte{}
	}
	o.PseudonymKeys[erasure.KeyDomain], err = s.erasureKey(ctx)
	return err
}

// screenStep keeps rows past their retention from what a step writes, and erased people from what it reads.
// For a load it finds the tombstones that barErased applies.
func (r *run) screenStep(ctx context.Context, p *plan, o *engine.Options) error {
	if retention := r.definition.Retention(p.To); retention.Column != "" {
		expired, err := expiredRows(p.result, retention)
		if err != nil {
			return err
		}
		p.query = "FROM (\n" + p.query + "\n) WHERE NOT " + expired
	}
	action := r.definition.OnErase(p.To, p.memory.Source).Action
	erased, err := r.screenInputs(ctx, o, p.directives, p.inputs, action)
	if err != nil || p.load == nil || action == definition.Retain {
		return err
	}
	p.bars = r.barsOf(erased, p.result)
	if len(p.bars) == 0 {
		return nil
	}
	return r.lendErasureKey(ctx, o)
}

// barErased keeps erased people from what a load writes, and notes how many rows that concerns.
func (r *run) barErased(ctx context.Context, session engine.Runner, s *staged) error {
	p := s.plan
	deleting := r.definition.OnErase(p.To, p.memory.Source).Action == definition.Delete
	var barred contract.ErasedRows
	for _, b := range p.bars {
		b.Tombstones = b.Barring()
		screen, rows, err := p.countBarred(ctx, session, b, deleting)
		if err != nil {
			return err
		}
		reassigned := false
		if screen != nil {
			b.Tombstones, reassigned, err = r.withoutReassigned(ctx, b.Tombstones, b.relation, nil)
		}
		if reassigned {
			screen, rows, err = p.countBarred(ctx, session, b, deleting)
		}
		if err != nil {
			return err
		}
		if screen == nil {
			continue
		}
		p.query = screen.Apply(p.query)
		barred.Deleted += rows[0]
		barred.Redacted += rows[1]
		if b.byFormerKey {
			s.notes = append(
				s.notes,
				"the subject has changed since an erasure, which goes on finding its person by the column that was the key then",
			)
		}
	}
	if barred.Deleted > 0 {
		s.notes = append(s.notes, fmt.Sprintf("rows of erased people that are left out: %d", barred.Deleted))
	}
	if barred.Redacted > 0 {
		s.notes = append(
			s.notes,
			fmt.Sprintf("rows in which the values of erased people are redacted: %d", barred.Redacted),
		)
	}
	return nil
}

// countBarred returns a screen for the load's rows, with how many it deletes and redacts. It is nil if it would change none.
func (p *plan) countBarred(
	ctx context.Context,
	session engine.Runner,
	b bar,
	deleting bool,
) (*erasure.Screen, []int64, error) {
	screen := b.Screen(b.relation, deleting)
	if screen == nil {
		return nil, nil, nil
	}
	// A merge cannot match a row without its key, and the table has the redacted one already.
	screen = screen.Needing(p.Merge.Key)
	rows, err := session.Ints(ctx, screen.Count(p.query))
	if err != nil || rows[0]+rows[1] == 0 {
		return nil, nil, err
	}
	return screen, rows, nil
}

// withoutReassigned leaves out the tombstones of references whose referent is somebody else's by now, as when a
// database gives a deleted invoice's number to a new one. It reports whether there were any. The domains in
// followed are being looked up already.
func (p *Project) withoutReassigned(
	ctx context.Context,
	erased erasure.Tombstones,
	r catalog.Relation,
	followed []string,
) (_ erasure.Tombstones, reassigned bool, err error) {
	for _, reference := range erasure.Handles(r) {
		domain := reference.Domain
		if reference.Key == "" || reference.Referenced() || len(erased[domain]) == 0 ||
			slices.Contains(followed, domain) {
			continue
		}
		referents, err := p.loadedFrom(ctx, domain)
		if err != nil {
			return nil, false, err
		}
		for _, t := range referents {
			// Whose an invoice's line is depends on whose the invoice is.
			inForce, _, err := p.withoutReassigned(ctx, erased, t.Relation, append(followed, domain))
			if err != nil {
				return nil, false, err
			}
			digests, err := p.keysOfOthers(ctx, inForce, t, domain)
			if err != nil {
				return nil, false, err
			}
			erased = erased.Without(domain, digests)
			reassigned = reassigned || len(digests) > 0
		}
	}
	return erased, reassigned, nil
}

// loadedFrom returns the tables that keep the rows of the source that has a column.
func (p *Project) loadedFrom(ctx context.Context, column string) (loaded []*table, err error) {
	source, _ := splitColumnID(column)
	err = p.eachTable(ctx, func(t *table) error {
		if "source."+strings.ToLower(t.memory.Source) == source && t.Kind == catalog.Table && t.View == "" {
			loaded = append(loaded, t)
		}
		return nil
	})
	return loaded, err
}

// keysOfOthers returns the tombstones of a domain whose keys a table has in rows of people who are not erased.
func (p *Project) keysOfOthers(
	ctx context.Context,
	erased erasure.Tombstones,
	t *table,
	domain string,
) (digests []string, err error) {
	handles := erasure.Handles(t.Relation)
	i := slices.IndexFunc(handles, func(h erasure.Handle) bool { return h.Domain == domain && h.Referenced() })
	if i < 0 {
		return nil, nil
	}
	key := handles[i]
	var o engine.Options
	if err := p.lendErasureKey(ctx, &o); err != nil {
		return nil, err
	}
	parts, err := p.parts(ctx, []catalog.Dataset{t.Dataset})
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		query := fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s AND NOT (%s)",
			erasure.DigestOf(key), part.all(), erased.Has(key), erased.Matches(t.Relation)[key.Person])
		found, err := p.texts(ctx, part, o, query)
		if err != nil {
			return nil, err
		}
		digests = append(digests, found...)
	}
	return digests, nil
}
