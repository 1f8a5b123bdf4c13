package executor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake/seal"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// inquiry finds out by which values the lake knows a person. It takes only those that are known to be theirs alone.
type inquiry struct {
	*Project
	contract.Subject
	// tables holds every table with anybody's values, and parts all their files.
	tables  []*table
	parts   []part
	sources erasure.Sources
	// pseudonyms lists, for each domain of handles, the pseudonym domains that its values have passed.
	pseudonyms map[string][]string
	keys       *seal.Keyring
	options    engine.Options
	found      erasure.Tombstones
	values     map[string][]string // by domain, in clear; they are never stored
	// contested holds the domains in which the person has a value that may be somebody else's too, and so finds nothing.
	contested map[string]bool
	// searched holds the domains whose rows an earlier erasure of the person has removed.
	searched map[string]bool
	// mixedKeys holds the ids of columns to which both a former key and the present one were appended.
	mixedKeys map[string]bool
}

func (p *Project) newInquiry(ctx context.Context, subject contract.Subject) (*inquiry, error) {
	s := &inquiry{
		Project:    p,
		Subject:    subject,
		pseudonyms: map[string][]string{},
		found:      erasure.Tombstones{},
		values:     map[string][]string{},
		contested:  map[string]bool{},
		searched:   map[string]bool{},
	}
	if err := s.readLake(ctx); err != nil {
		return nil, err
	}
	for _, part := range s.parts {
		for _, h := range erasure.Handles(part.Relation) {
			all := slices.Concat(s.pseudonyms[h.Domain], h.Domains)
			slices.Sort(all)
			s.pseudonyms[h.Domain] = slices.Compact(all)
		}
	}
	var err error
	if s.keys, err = p.keyring(ctx); err != nil {
		return nil, err
	}
	return s, p.lendErasureKey(ctx, &s.options)
}

// readLake lists the sources, and the tables and files that may have people's values.
func (s *inquiry) readLake(ctx context.Context) (err error) {
	if s.sources, err = s.readSources(ctx); err != nil {
		return err
	}
	s.tables, s.parts, s.mixedKeys = nil, nil, map[string]bool{}
	return s.eachTable(ctx, func(t *table) error {
		versions, err := s.versions(ctx, t.Name)
		if err != nil || !slices.ContainsFunc(versions, hasPeople) {
			return err
		}
		if err := s.findMixedKeys(ctx, t); err != nil {
			return err
		}
		parts, err := s.Project.parts(ctx, s.asDeclared(versions))
		t.Relation = s.withTodaysKeys(t.Relation)
		s.tables, s.parts = append(s.tables, t), append(s.parts, parts...)
		return err
	})
}

func hasPeople(d catalog.Dataset) bool {
	return slices.ContainsFunc(d.Columns, func(c catalog.Column) bool { return c.Person != 0 })
}

func (s *state) readSources(ctx context.Context) (erasure.Sources, error) {
	all, err := catalog.ReadAll[catalog.Dataset](
		ctx,
		s.store,
		catalog.Range{Kind: catalog.KindDataset, Prefix: "source."},
	)
	sources := erasure.Sources{}
	for _, source := range all {
		sources[source.Name] = source.Relation
	}
	return sources, err
}

// asDeclared returns a table's versions with the keys that their sources declare today.
func (s *inquiry) asDeclared(versions []catalog.Dataset) []catalog.Dataset {
	versions = slices.Clone(versions)
	for i, v := range versions {
		versions[i].Relation = s.withTodaysKeys(v.Relation)
	}
	return versions
}

func (s *inquiry) withTodaysKeys(r catalog.Relation) catalog.Relation {
	r = s.sources.AsDeclared(r)
	for i, c := range r.Columns {
		if s.mixedKeys[c.Origin] {
			r.Columns[i].Subject, r.Columns[i].Key = "", ""
		}
	}
	return r
}

// findMixedKeys notes a table's keys that some of its rows took from a column which is no longer such a key.
func (s *inquiry) findMixedKeys(ctx context.Context, t *table) error {
	stored, _, err := catalog.Read[derivations](ctx, s.store, derivationsKey(t.Name))
	for _, d := range stored.All {
		for _, then := range s.sources.AsDeclared(d.Result).Columns {
			now, _ := t.Column(then.Name)
			written, _ := d.Result.Column(then.Name)
			if d.Ended == 0 && erasure.IsKey(written) && erasure.IsKey(now) && then.PersonKey() != now.PersonKey() {
				s.mixedKeys[catalog.ColumnID(t.Name, now.Name)] = true
			}
		}
	}
	return err
}

// digest identifies the request.
func (s *inquiry) digest() string {
	return s.keys.Digest("request", strings.Join([]string{s.Kind, strings.ToLower(s.By), s.Value}, "\n"))
}

// maxPseudonymDepth is how often a key may have been pseudonymized or hashed on its way, and still be followed.
const maxPseudonymDepth = 2

// add takes in a value with its pseudonyms.
func (s *inquiry) add(domain, value string) {
	s.values[domain] = append(s.values[domain], value)
	s.addTo(s.found, domain, value)
}

func (s *inquiry) addTo(tombstones erasure.Tombstones, domain, value string) {
	level := []string{value}
	for depth := 0; len(level) > 0; depth++ {
		var next []string
		for _, text := range level {
			tombstones.Add(s.options.PseudonymKeys[erasure.KeyDomain], domain, text)
			for _, name := range s.pseudonyms[domain] {
				switch {
				case depth == maxPseudonymDepth:
				case name == lineage.HashDomain:
					next = append(next, lineage.HashKeyOf(text))
				default:
					next = append(next, erasure.Digest(s.keys.PseudonymKey(name), text))
				}
			}
		}
		level = next
	}
}

// locate finds the person's key, and all that leads from it.
func (s *inquiry) locate(ctx context.Context) error {
	if err := s.checkKind(); err != nil {
		return err
	}
	keys := []string{s.Value}
	if s.By != "" {
		var err error
		if keys, err = s.keysBy(ctx); err != nil {
			return err
		}
	}
	for _, key := range keys {
		s.add("subject "+s.Kind, key)
	}
	// Until all their keys are known, some of the person's own rows look like other people's. So values come last.
	if err := s.followKeys(ctx); err != nil {
		return err
	}
	if s.By != "" {
		if err := s.followName(ctx, len(keys) > 0); err != nil {
			return err
		}
	}
	if err := s.followIntoKeylessRows(ctx); err != nil {
		return err
	}
	// A guest's order, which an identifier has just found, has a number that leads on.
	if slices.ContainsFunc(slices.Collect(maps.Keys(s.found)), erasure.IsByIdentifier) {
		if err := s.followKeys(ctx); err != nil {
			return err
		}
	}
	return s.followValues(ctx)
}

func (s *inquiry) checkKind() error {
	kinds := map[string]bool{}
	for _, t := range s.tables {
		for _, c := range t.Columns {
			kinds[c.Subject] = true
		}
	}
	for _, source := range s.definition.Sources {
		for _, c := range source.Columns {
			kinds[c.Subject] = true
		}
	}
	delete(kinds, "")
	switch known := slices.Sorted(maps.Keys(kinds)); {
	case strings.TrimSpace(s.Value) == "":
		return fault.Invalidf("the value is empty; give the person's key, or another identifier with --by")
	case !kinds[s.Kind] && (len(known) > 0 || s.By == ""):
		return fault.Invalidf(
			"no column has the subject %q; the lake has: %s%s",
			s.Kind,
			cmp.Or(strings.Join(known, ", "), "none"),
			suggest.Hint(s.Kind, known),
		)
	case s.By == "" && strings.HasPrefix(s.Kind, "person in "):
		return fault.Invalidf("these people have no key; name one of their identifiers with --by")
	}
	return nil
}

// holds reports whether any table has a row of the person.
func (s *inquiry) holds(ctx context.Context) (bool, error) {
	for _, part := range s.parts {
		if screen := s.found.Screen(part.Relation, true); screen != nil {
			if rows, err := s.ints(ctx, part, s.options, screen.Count(part.all())); err != nil || rows[0]+rows[1] > 0 {
				return err == nil, err
			}
		}
	}
	return false, nil
}

var errNobody = fault.New(
	fault.NotFound,
	"no table has a row of this person; check the value, which must be as the table has it, or try another identifier with --by",
)
