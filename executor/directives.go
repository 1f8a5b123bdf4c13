package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/erasure"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/lineage"
)

var directivesKey = catalog.Key{Kind: "setting", ID: "directives"}

// directives are what stewards have decided, and every step must heed. Each commit is conditional on them.
type directives struct {
	// Marks holds stricter labels, by the lower-case id of their column.
	Marks map[string]service.Mark `json:"marks,omitempty"`
	// Erasures counts all that were begun. While any is Pending, tables are read as if it were done.
	Erasures int      `json:"erasures,omitempty"`
	Pending  []string `json:"pending,omitempty"`

	revision int64
}

func (s *state) readDirectives(ctx context.Context) (directives, error) {
	d, revision, err := catalog.Read[directives](ctx, s.store, directivesKey)
	d.revision = revision
	return d, err
}

func (d directives) put(change *catalog.Change) {
	change.Expect(directivesKey, d.revision)
	change.PutJSON(directivesKey, d)
}

// marked returns a relation with the stewards' labels on it. A label on a measure goes to the column that it measures.
func (d directives) marked(r catalog.Relation, block *definition.Anonymize) catalog.Relation {
	marks := catalog.Relation{Name: r.Name}
	note := func(name, column string) {
		if mark, ok := d.Marks[strings.ToLower(catalog.ColumnID(r.Name, name))]; ok {
			marks.Columns = append(marks.Columns, catalog.Column{Name: column, Classes: []catalog.Class{mark.Class}})
		}
	}
	for _, c := range r.Columns {
		note(c.Name, c.Name)
	}
	if block != nil && block.Aggregate != nil {
		for _, m := range block.Aggregate.Measures {
			note(m.Name, m.Column)
		}
	}
	return lineage.Tighten(r, marks)
}

// tombstones returns those of all erasures so far.
func (s *state) tombstones(ctx context.Context, d directives) (erasure.Tombstones, error) {
	s.erasedLock.Lock()
	defer s.erasedLock.Unlock()
	if s.erasures < d.Erasures {
		all, err := catalog.ReadAll[storedErasure](ctx, s.store, catalog.Range{Kind: kindErasure})
		if err != nil {
			return nil, err
		}
		s.erasures, s.erased = len(all), erasure.Tombstones{}
		for _, e := range all {
			s.erased.AddAll(e.Tombstones)
		}
	}
	return s.erased, nil
}

func (p *Project) onErase(t *table) definition.OnErase {
	return p.definition.OnErase(t.Name, t.memory.Source)
}

// screenInputs keeps erased people from a session: those whom an erasure has yet to remove from an input,
// and those whom an input retains, unless the reader does too. It returns the tombstones.
func (p *Project) screenInputs(ctx context.Context, o *engine.Options, d directives, inputs []*table, reader string) (erasure.Tombstones, error) {
	if d.Erasures == 0 {
		return nil, nil
	}
	erased, err := p.tombstones(ctx, d)
	if err != nil {
		return nil, err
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
		action := p.onErase(inputs[at]).Action
		if action == definition.Retain {
			action = reader
		} else if len(d.Pending) == 0 {
			continue
		}
		if screen := erased.Screen(inputs[at].Relation, action == definition.Delete); screen != nil && action != definition.Retain {
			if o.Inputs[i].Screen = screen.Apply; input.Screen != nil {
				o.Inputs[i].Screen = func(selectSQL string) string { return screen.Apply(input.Screen(selectSQL)) }
			}
			if err := p.lendErasureKey(ctx, o); err != nil {
				return nil, err
			}
		}
	}
	return erased, nil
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

// screenStep keeps erased people, and rows past their retention, from what a step writes.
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
	if screen := erased.Screen(p.result, action == definition.Delete); screen != nil {
		// A merge cannot match a row without its key, and the table has the redacted one already.
		p.query = screen.Needing(p.Merge.Key).Apply(p.query)
		return r.lendErasureKey(ctx, o)
	}
	return nil
}
