package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/erasure"
	"github.com/sluice-data/sluice/executor/internal/seal"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/sqltext"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// inquiry finds out by which values the lake knows a person.
type inquiry struct {
	*Project
	service.Subject
	// tables holds every table with anybody's values, and parts all their files.
	tables []*table
	parts  []part
	// pseudonyms lists, for each domain of handles, the pseudonym domains that its values have passed.
	pseudonyms map[string][]string
	keys       *seal.Keyring
	options    engine.Options
	found      erasure.Tombstones
	values     map[string][]string // by domain, in clear; they are never stored
}

func (p *Project) newInquiry(ctx context.Context, subject service.Subject) (*inquiry, error) {
	s := &inquiry{Project: p, Subject: subject, pseudonyms: map[string][]string{}, found: erasure.Tombstones{}, values: map[string][]string{}}
	err := p.eachTable(ctx, func(t *table) error {
		versions, err := p.versions(ctx, t.Name)
		if err != nil || !slices.ContainsFunc(versions, func(v catalog.Dataset) bool {
			return slices.ContainsFunc(v.Columns, func(c catalog.Column) bool { return c.Person != 0 })
		}) {
			return err
		}
		parts, err := p.parts(ctx, versions)
		s.tables, s.parts = append(s.tables, t), append(s.parts, parts...)
		return err
	})
	for _, part := range s.parts {
		for _, h := range erasure.Handles(part.Relation) {
			all := slices.Concat(s.pseudonyms[h.Domain], h.Domains)
			slices.Sort(all)
			s.pseudonyms[h.Domain] = slices.Compact(all)
		}
	}
	if err == nil {
		s.keys, err = p.keyring(ctx)
	}
	if err == nil {
		err = p.lendErasureKey(ctx, &s.options)
	}
	return s, err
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
	level := []string{value}
	for depth := 0; len(level) > 0; depth++ {
		var next []string
		for _, text := range level {
			s.found.Add(s.options.PseudonymKeys[erasure.KeyDomain], domain, text)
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

func (s *inquiry) texts(ctx context.Context, in part, query string) (texts []string, err error) {
	err = s.within(ctx, in, s.options, func(session *engine.Session) error {
		return session.Query(ctx, query, func([]catalog.Column) error { return nil }, func(row []any) error {
			if text, ok := row[0].(string); ok {
				texts = append(texts, text)
			}
			return nil
		})
	})
	return texts, err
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
		s.add(erasure.NameDomain(s.By), strings.ToLower(strings.TrimSpace(s.Value)))
	}
	for _, key := range keys {
		s.add("subject "+s.Kind, key)
	}
	for {
		if more, err := s.follow(ctx); err != nil || !more {
			return err
		}
	}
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
		return fault.Invalidf("no column has the subject %q; the lake has: %s%s", s.Kind, cmp.Or(strings.Join(known, ", "), "none"), suggest.Hint(s.Kind, known))
	case s.By == "" && strings.HasPrefix(s.Kind, "person in "):
		return fault.Invalidf("these people have no key; name one of their identifiers with --by")
	}
	return nil
}

// keysBy returns the keys of those who have the identifier.
func (s *inquiry) keysBy(ctx context.Context) ([]string, error) {
	keys, identifiers := map[string]bool{}, map[string]bool{}
	for _, part := range s.parts {
		for _, c := range part.Columns {
			if !c.Has(catalog.Identifier, catalog.Unclassified) {
				continue
			}
			for _, name := range erasure.Names(c) {
				identifiers[name] = true
			}
			key := slices.IndexFunc(part.Columns, func(key catalog.Column) bool {
				return erasure.IsKey(key) && key.Subject == s.Kind && key.Person == c.Person && len(key.Domains) == 0
			})
			if key < 0 || !slices.Contains(erasure.Names(c), strings.ToLower(s.By)) {
				continue
			}
			found, err := s.texts(ctx, part, fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s = %s",
				erasure.Text(part.Columns[key]), part.all(), erasure.Folded(erasure.Text(c)), erasure.Folded(sqltext.String(s.Value))))
			if err != nil {
				return nil, err
			}
			for _, text := range found {
				keys[text] = true
			}
		}
	}
	if known := slices.Sorted(maps.Keys(identifiers)); !identifiers[strings.ToLower(s.By)] {
		return nil, fault.Invalidf("no identifier is called %q; the lake has: %s", s.By, strings.Join(known[:min(len(known), 30)], ", "))
	}
	if len(keys) > 1 && !s.All {
		return nil, fault.Invalidf("%d subjects have this %s; name one by their key, or add --all if they are one person", len(keys), s.By)
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

// lead is a column whose values find the person in some table, with the condition for its row being theirs.
type lead struct {
	part
	domain, text, theirs string
}

// leads returns the referenced keys, such as an invoice's number, and the identifiers that some table has no key beside.
func (s *inquiry) leads() (leads []lead) {
	for _, part := range s.parts {
		matches := s.found.Matches(part.Relation)
		for _, c := range part.Columns {
			domain := erasure.ValueDomain(c)
			if c.Key != "" && c.Referenced() {
				domain = c.Key
			}
			if _, wanted := s.pseudonyms[domain]; wanted && matches[c.Person] != "" && len(c.Domains) == 0 && erasure.Keyed(part.Relation, c.Person) {
				leads = append(leads, lead{part, domain, erasure.Text(c), matches[c.Person]})
			}
		}
	}
	return leads
}

// follow goes one step along the leads, and passes over a value that is somebody else's now.
func (s *inquiry) follow(ctx context.Context) (more bool, err error) {
	leads, fresh := s.leads(), map[[2]string]bool{}
	for _, l := range leads {
		texts, err := s.texts(ctx, l.part, fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s", l.text, l.all(), l.theirs))
		if err != nil {
			return false, err
		}
		for _, text := range texts {
			if !slices.Contains(s.values[l.domain], text) {
				fresh[[2]string{l.domain, text}] = true
			}
		}
	}
	for _, l := range leads {
		list := "NULL"
		for value := range fresh {
			if value[0] == l.domain {
				list += ", " + sqltext.String(value[1])
			}
		}
		if !l.current || list == "NULL" {
			continue
		}
		texts, err := s.texts(ctx, l.part, fmt.Sprintf("SELECT DISTINCT %[1]s %[2]s WHERE %[1]s IN (%[3]s) AND NOT (%[4]s)", l.text, l.all(), list, l.theirs))
		if err != nil {
			return false, err
		}
		for _, text := range texts {
			delete(fresh, [2]string{l.domain, text})
		}
	}
	for value := range fresh {
		s.add(value[0], value[1])
	}
	return len(fresh) > 0, nil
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

var errNobody = fault.New(fault.NotFound, "no table has a row of this person; check the value, which must be as the table has it, or try another identifier with --by")
