package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// lead is a column that stands beside people's keys, and whose values find their rows in some other table.
type lead struct {
	part
	column catalog.Column
	// text is SQL for its value.
	text string
	// theirs and others are SQL for whether a row is the person's, and whether it is somebody else's.
	theirs, others string
}

func (s *inquiry) newLead(in part, c catalog.Column) lead {
	theirs := "false"
	if match := s.found.Matches(in.Relation)[c.Person]; match != "" {
		theirs = "(" + match + ")"
	}
	return lead{part: in, column: c, text: erasure.Text(c), theirs: theirs, others: "NOT " + theirs}
}

// standing says how recently somebody has had a value.
type standing int

const (
	inOldVersions standing = iota + 1
	inCurrentVersion
)

// holders returns the person's values in some leads of one domain, and those of them that others have too.
func (s *inquiry) holders(ctx context.Context, leads []lead) (own, others map[string]standing, err error) {
	own, others = map[string]standing{}, map[string]standing{}
	collect := func(into map[string]standing, l lead, condition string) error {
		query := fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s", l.text, l.all(), condition)
		values, err := s.texts(ctx, l.part, s.options, query)
		for _, value := range values {
			into[value] = max(into[value], inOldVersions)
			if l.current {
				into[value] = inCurrentVersion
			}
		}
		return err
	}
	for _, l := range leads {
		if l.theirs == "false" {
			continue
		}
		if err := collect(own, l, l.theirs); err != nil {
			return nil, nil, err
		}
	}
	if len(own) == 0 {
		return own, others, nil
	}
	list := "NULL"
	for value := range own {
		list += ", " + sqltext.String(value)
	}
	for _, l := range leads {
		condition := fmt.Sprintf("%s IN (%s) AND %s", l.text, list, l.others)
		if err := collect(others, l, condition); err != nil {
			return nil, nil, err
		}
	}
	return own, others, nil
}

// keyLeads returns, by domain, the referenced keys whose rows say whose they are, as an invoice's does of its number.
func (s *inquiry) keyLeads() map[string][]lead {
	leads := map[string][]lead{}
	for _, part := range s.parts {
		for _, h := range erasure.Handles(part.Relation) {
			if h.Key == "" || !h.Referenced() || len(h.Domains) > 0 {
				continue
			}
			l := s.newLead(part, h.Column)
			l.others += " AND " + h.HasOwner()
			leads[h.Domain] = append(leads[h.Domain], l)
		}
	}
	return leads
}

// followKeys adds the referenced keys that are the person's, and those that these lead to. One that has changed hands
// may have been corrected, or used again for something else. It is its latest owner's only if the request says `all`.
func (s *inquiry) followKeys(ctx context.Context) error {
	shared := map[string][]string{}
	for more := true; more; {
		more = false
		leads := s.keyLeads()
		for _, domain := range slices.Sorted(maps.Keys(leads)) {
			own, others, err := s.holders(ctx, leads[domain])
			if err != nil {
				return err
			}
			shared[domain] = nil
			for value := range own {
				switch {
				case slices.Contains(s.values[domain], value):
				case others[value] == 0, s.All && own[value] > others[value]:
					s.add(domain, value)
					more = true
				default:
					shared[domain] = append(shared[domain], value)
				}
			}
		}
	}
	for domain, values := range shared {
		referred, err := s.isReferred(ctx, domain, values)
		if err != nil {
			return err
		}
		delete(s.contested, domain)
		if referred {
			s.contested[domain] = true
		}
	}
	return nil
}

// isReferred reports whether any row has one of some keys, and nothing else that says whose it is.
func (s *inquiry) isReferred(ctx context.Context, domain string, values []string) (bool, error) {
	trial := erasure.Tombstones{}
	for _, value := range values {
		s.addTo(trial, domain, value)
	}
	for _, part := range s.parts {
		for _, match := range trial.Matches(part.Relation) {
			rows, err := s.ints(ctx, part, s.options, "SELECT count(*) "+part.all()+" WHERE "+match)
			if err != nil || rows[0] > 0 {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// valueLeads returns, by domain, the person's own columns that some table has without a key beside them.
func (s *inquiry) valueLeads() map[string][]lead {
	leads := map[string][]lead{}
	for _, part := range s.parts {
		for _, c := range part.Columns {
			domain := erasure.ValueDomain(c)
			_, wanted := s.pseudonyms[domain]
			if wanted && len(c.Domains) == 0 && erasure.IsOwn(part.Relation, c) && !s.arisesWithoutKey(c.Origin) {
				leads[domain] = append(leads[domain], s.newLead(part, c))
			}
		}
	}
	return leads
}

// arisesWithoutKey reports whether a column has no key beside it where its values arise. Nobody knows then who else has them.
func (s *inquiry) arisesWithoutKey(origin string) bool {
	name, column := splitColumnID(origin)
	home := s.sources[name]
	if i := slices.IndexFunc(s.tables, func(t *table) bool { return t.Name == name }); i >= 0 {
		home = s.tables[i].Relation
	}
	return lacksKey(home, column)
}

// lacksKey reports whether a relation has a column, and no key that says whose its values are.
func lacksKey(r catalog.Relation, column string) bool {
	c, found := r.Column(column)
	return found && !erasure.Keyed(r, c.Person)
}

// followValues adds the person's identifiers that nobody else has, or has had in any kept version.
func (s *inquiry) followValues(ctx context.Context) error {
	leads := s.valueLeads()
	for _, domain := range slices.Sorted(maps.Keys(leads)) {
		own, others, err := s.holders(ctx, leads[domain])
		if err != nil {
			return err
		}
		if len(own) == 0 {
			continue
		}
		identifying, err := s.identifies(ctx, leads[domain])
		if err != nil {
			return err
		}
		for value := range own {
			if identifying && others[value] == 0 {
				s.add(domain, value)
			} else {
				s.contested[domain] = true
			}
		}
	}
	return nil
}

// identifies reports whether a column is declared an identifier, or acts as one: no two people share any of its values.
// In a column such as a country, a value that only one person has today may have been anybody's in rows that are gone.
func (s *inquiry) identifies(ctx context.Context, leads []lead) (bool, error) {
	if slices.ContainsFunc(leads, func(l lead) bool { return l.column.Has(catalog.Identifier) }) {
		return true, nil
	}
	for _, l := range leads {
		keys := erasure.KeysBeside(l.Relation, l.column)
		key := keys[max(0, slices.IndexFunc(keys, func(key catalog.Column) bool { return key.Subject != "" }))]
		query := fmt.Sprintf(
			"SELECT count(*) FROM (SELECT 1 %s WHERE %s IS NOT NULL GROUP BY %[2]s HAVING count(DISTINCT %s) > 1)",
			l.all(),
			sqltext.Name(l.column.Name),
			sqltext.Name(key.Name),
		)
		shared, err := s.ints(ctx, l.part, s.options, query)
		if err != nil || shared[0] > 0 {
			return false, err
		}
	}
	return true, nil
}
