package executor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// isNamed reports whether a column may be the identifier that the request names with `by`.
func (s *inquiry) isNamed(c catalog.Column) bool {
	return slices.Contains(erasure.Names(c), strings.ToLower(s.By))
}

func mayIdentify(c catalog.Column) bool { return c.Has(catalog.Identifier, catalog.Unclassified) }

// hasValue is SQL for whether a column has the request's value.
func (s *inquiry) hasValue(c catalog.Column) string {
	return erasure.Folded(erasure.Text(c)) + " = " + erasure.Folded(sqltext.String(s.Value))
}

func (s *inquiry) isSubjectKey(c catalog.Column) bool {
	return erasure.IsKey(c) && c.Subject == s.Kind && len(c.Domains) == 0
}

// namesKey reports whether `by` is what these people's key is called. The other columns of that name, such as an
// order's id, then count something else.
func (s *inquiry) namesKey() bool {
	return slices.ContainsFunc(s.parts, func(p part) bool {
		return slices.ContainsFunc(p.Columns, func(c catalog.Column) bool { return s.isSubjectKey(c) && s.isNamed(c) })
	})
}

// keysBy returns the keys of those who have the identifier.
func (s *inquiry) keysBy(ctx context.Context) ([]string, error) {
	keys, identifiers := map[string]bool{}, map[string]bool{}
	namesKey := s.namesKey()
	for _, part := range s.parts {
		for _, c := range part.Columns {
			if !mayIdentify(c) {
				continue
			}
			for _, name := range erasure.Names(c) {
				identifiers[name] = true
			}
			beside := erasure.KeysBeside(part.Relation, c)
			key := slices.IndexFunc(beside, s.isSubjectKey)
			if key < 0 || !s.isNamed(c) || namesKey && !s.isSubjectKey(c) || s.arisesWithoutKey(c.Origin) {
				continue
			}
			query := fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s", erasure.Text(beside[key]), part.all(), s.hasValue(c))
			found, err := s.texts(ctx, part, s.options, query)
			if err != nil {
				return nil, err
			}
			for _, text := range found {
				keys[text] = true
			}
		}
	}
	if known := slices.Sorted(maps.Keys(identifiers)); !identifiers[strings.ToLower(s.By)] {
		return nil, fault.Invalidf(
			"no identifier is called %q; the lake has: %s",
			s.By,
			strings.Join(known[:min(len(known), 30)], ", "),
		)
	}
	if len(keys) > 1 && !s.All {
		return nil, fault.Invalidf(
			"%d subjects have this %s; name one by their key, or add --all if they are one person",
			len(keys),
			s.By,
		)
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

// followName takes the request's value to the columns of its name that have no key beside them. The same name does not
// make the same person, so each of them needs a reason: see the cases below.
func (s *inquiry) followName(ctx context.Context, hasKey bool) error {
	value := strings.ToLower(strings.TrimSpace(s.Value))
	own, others, err := s.keyedHolders(ctx)
	if err != nil {
		return err
	}
	candidates, err := s.keylessHolders(ctx, value)
	if err != nil {
		return err
	}
	unique := detect.For(s.By).IsUnique(strings.TrimSpace(s.Value))
	if unique && len(others) == 0 {
		s.add(erasure.NameDomain(s.By), value)
	}
	isNumber := strings.Trim(value, "0123456789") == ""
	onlyPlace := !hasKey && len(candidates) == 1 && !s.namesKey()
	var doubtful []string
	for _, domain := range slices.Sorted(maps.Keys(candidates)) {
		c := candidates[domain]
		switch {
		case others[domain]:
			// The rows are copies of somebody else's, or cannot be told from those.
		case own[domain], unique, s.All, onlyPlace, c.Has(catalog.Identifier) && !isNumber:
			s.add(domain, value)
		default:
			s.contested[domain] = true
			doubtful = append(doubtful, c.Origin)
		}
	}
	if len(s.found) == 0 && len(doubtful) > 0 {
		return fault.Invalidf("this %s is in %s, and nothing shows that it stands for a person there; "+
			"declare their key as the subject in its source, or add --all to take every row that has it", s.By, strings.Join(doubtful, " and "))
	}
	return nil
}

// keyedHolders returns the domains in which the person has the request's value beside their key, and those in which others have.
func (s *inquiry) keyedHolders(ctx context.Context) (own, others map[string]bool, err error) {
	own, others = map[string]bool{}, map[string]bool{}
	for _, part := range s.parts {
		for _, c := range part.Columns {
			if !s.isNamed(c) || !mayIdentify(c) || !erasure.IsOwn(part.Relation, c) {
				continue
			}
			l := s.newLead(part, c)
			query := fmt.Sprintf(
				"SELECT count(*) FILTER (%s), count(*) FILTER (%s), count(*) FROM (SELECT * %s WHERE %s)",
				l.theirs,
				l.others+" AND "+hasKey(part, c),
				part.all(),
				s.hasValue(c),
			)
			rows, err := s.ints(ctx, part, s.options, query)
			if err != nil {
				return nil, nil, err
			}
			if rows[0] > 0 && rows[0] == rows[2] {
				own[erasure.GivenDomain(c)] = true
			}
			if rows[1] > 0 {
				others[erasure.GivenDomain(c)] = true
			}
		}
	}
	return own, others, nil
}

// hasKey is SQL for whether a row says whose a column's value is.
func hasKey(in part, c catalog.Column) string {
	if h := erasure.Given(in.Relation, c); len(h.Owners) > 0 {
		return h.HasOwner()
	}
	return "true"
}

// keylessHolders returns, by domain, the columns of the request's name that have its value in a row without a key.
func (s *inquiry) keylessHolders(ctx context.Context, value string) (map[string]catalog.Column, error) {
	found := map[string]catalog.Column{}
	for _, part := range s.parts {
		for _, h := range erasure.Handles(part.Relation) {
			if h.Domain != erasure.GivenDomain(h.Column) || !s.isNamed(h.Column) {
				continue
			}
			trial := erasure.Tombstones{}
			s.addTo(trial, h.Domain, value)
			person := "1"
			if i := slices.IndexFunc(part.Columns, erasure.IsRowNumber); i >= 0 && part.current {
				person = sqltext.Name(part.Columns[i].Name)
			}
			query := fmt.Sprintf(
				"SELECT count(DISTINCT %s) %s WHERE NOT %s AND %s",
				person,
				part.all(),
				h.HasOwner(),
				trial.Has(h),
			)
			people, err := s.ints(ctx, part, s.options, query)
			if err != nil {
				return nil, err
			}
			if people[0] > 1 && !s.All {
				return nil, fault.Invalidf(
					"%d people in %s have this %s; name another identifier, or add --all if they are one person",
					people[0],
					part.Name,
					s.By,
				)
			}
			if people[0] > 0 {
				found[h.Domain] = h.Column
			}
		}
	}
	return found, nil
}
