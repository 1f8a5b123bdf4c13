package privacy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// This file is for a request that names its person by an identifier, as in `--by email`, and not by their key.

// maxListedIdentifiers bounds the names that an error offers.
const maxListedIdentifiers = 30

// isGivenIdentifier reports whether a column has the name that the request gives with `by`.
func (r *resolver) isGivenIdentifier(c catalog.Column) bool {
	return slices.Contains(erasure.Names(c), strings.ToLower(r.request.By))
}

func mayIdentify(c catalog.Column) bool {
	return c.Has(catalog.Identifier, catalog.Unclassified)
}

// hasGivenValue returns SQL for whether a column has the request's value.
func (r *resolver) hasGivenValue(c catalog.Column) string {
	return erasure.Folded(erasure.Text(c)) + " = " + erasure.Folded(sqltext.String(r.request.Value))
}

func (r *resolver) isSubjectKey(c catalog.Column) bool {
	return erasure.IsKey(c) && c.Subject == r.request.Kind && len(c.Domains) == 0
}

// givenIdentifierIsKey reports whether `by` is what these people's key is called. Other columns of that name, such as
// an order's id, then number something else.
func (r *resolver) givenIdentifierIsKey() bool {
	for _, part := range r.parts {
		for _, c := range part.Columns {
			if r.isSubjectKey(c) && r.isGivenIdentifier(c) {
				return true
			}
		}
	}
	return false
}

// keysByIdentifier returns the keys of the people who have the given identifier.
func (r *resolver) keysByIdentifier(ctx context.Context) ([]string, error) {
	if err := r.checkIdentifierExists(); err != nil {
		return nil, err
	}
	onlyKeys := r.givenIdentifierIsKey()
	var keys []string
	for _, part := range r.parts {
		for _, c := range part.Columns {
			if !mayIdentify(c) || !r.isGivenIdentifier(c) || onlyKeys && !r.isSubjectKey(c) {
				continue
			}
			beside := erasure.KeysBeside(part.Relation, c)
			key := slices.IndexFunc(beside, r.isSubjectKey)
			if key < 0 || r.arisesWithoutKey(c.Origin) {
				continue
			}
			found, err := r.texts(ctx, part, fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s",
				erasure.Text(beside[key]), part.From(), r.hasGivenValue(c)))
			if err != nil {
				return nil, err
			}
			keys = append(keys, found...)
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	if len(keys) > 1 && !r.request.All {
		return nil, fault.Invalidf(
			"%d subjects have this %s; name one by their key, or add --all if they are one person",
			len(keys),
			r.request.By,
		)
	}
	return keys, nil
}

func (r *resolver) checkIdentifierExists() error {
	var names []string
	for _, part := range r.parts {
		for _, c := range part.Columns {
			if mayIdentify(c) {
				names = append(names, erasure.Names(c)...)
			}
		}
	}
	if slices.Contains(names, strings.ToLower(r.request.By)) {
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	names = names[:min(len(names), maxListedIdentifiers)]
	return fault.Invalidf("no identifier is called %q; the lake has: %s", r.request.By, strings.Join(names, ", "))
}

// tablesOfOtherSubjects lists the tables that have the given identifier beside the key of another kind of subject.
// They are not searched, and may yet have the same person, as a copy that was declared with a subject of its own does.
func (r *resolver) tablesOfOtherSubjects() []contract.Unreached {
	places := []contract.Unreached{}
	if r.request.By == "" {
		return places
	}
	for _, t := range r.tables {
		for _, c := range t.Columns {
			if t.Rows == 0 || !r.isGivenIdentifier(c) || !mayIdentify(c) {
				continue
			}
			keys := erasure.KeysBeside(t.Relation, c)
			other := slices.IndexFunc(keys, func(key catalog.Column) bool { return key.Subject != "" })
			if other < 0 || slices.ContainsFunc(keys, r.isSubjectKey) {
				continue
			}
			reason := fmt.Sprintf("its column %s belongs to the subject %s, so it was not searched; "+
				"if the person may be one of those too, ask again with --subject %[2]s", c.Name, keys[other].Subject)
			places = append(places, contract.Unreached{Kind: "table", Name: t.Name, Reason: reason})
			break
		}
	}
	return places
}

// followGivenIdentifier takes the request's value to the columns of its name that have no key beside them. The same
// value in a column of the same name does not make the same person, so each such column needs a reason.
func (r *resolver) followGivenIdentifier(ctx context.Context, foundKey bool) error {
	given := strings.TrimSpace(r.request.Value)
	value := strings.ToLower(given)
	own, others, err := r.domainsWithKey(ctx)
	if err != nil {
		return err
	}
	candidates, err := r.domainsWithoutKey(ctx, value)
	if err != nil {
		return err
	}
	isUnique := detect.For(r.request.By).IsUnique(given)
	if isUnique && len(others) == 0 {
		r.add(erasure.NameDomain(r.request.By), value)
	}
	isNumber := strings.Trim(value, "0123456789") == ""
	isOnlyPlace := !foundKey && len(candidates) == 1 && !r.givenIdentifierIsKey()
	var doubtful []string
	for _, domain := range slices.Sorted(maps.Keys(candidates)) {
		c := candidates[domain]
		// A number may number anything, whereas other text in a declared identifier stands for a person.
		isDeclaredText := c.Has(catalog.Identifier) && !isNumber
		switch {
		case others[domain]:
			// The rows are copies of somebody else's, or cannot be told from those.
		case own[domain] || isUnique || isOnlyPlace || isDeclaredText || r.request.All:
			r.add(domain, value)
		default:
			r.contested[domain] = true
			doubtful = append(doubtful, c.Origin)
		}
	}
	if len(r.found) == 0 && len(doubtful) > 0 {
		return fault.Invalidf("this %s is in %s, and nothing shows that it stands for a person there; "+
			"declare their key as the subject in its source, or add --all to take every row that has it",
			r.request.By, strings.Join(doubtful, " and "))
	}
	return nil
}

// domainsWithKey returns the domains in which the given value stands only beside the person's key, and the domains in
// which it stands beside somebody else's.
func (r *resolver) domainsWithKey(ctx context.Context) (own, others map[string]bool, err error) {
	own = map[string]bool{}
	others = map[string]bool{}
	for _, part := range r.parts {
		for _, c := range part.Columns {
			if !r.isGivenIdentifier(c) || !mayIdentify(c) || !erasure.IsOwn(part.Relation, c) {
				continue
			}
			l := r.newLink(part, c)
			counts, err := r.ints(ctx, part, fmt.Sprintf(
				"SELECT count(*) FILTER (%s), count(*) FILTER (%s AND %s), count(*) FROM (SELECT * %s WHERE %s)",
				l.isTheirs, l.isOthers, rowHasKey(part, c), part.From(), r.hasGivenValue(c)))
			if err != nil {
				return nil, nil, err
			}
			theirs, ofOthers, all := counts[0], counts[1], counts[2]
			if theirs > 0 && theirs == all {
				own[erasure.GivenDomain(c)] = true
			}
			if ofOthers > 0 {
				others[erasure.GivenDomain(c)] = true
			}
		}
	}
	return own, others, nil
}

// domainsWithoutKey returns, by domain, the columns of the given name that have the value in a row without a key.
func (r *resolver) domainsWithoutKey(ctx context.Context, value string) (map[string]catalog.Column, error) {
	found := map[string]catalog.Column{}
	for _, part := range r.parts {
		// With `one_row_per_person`, the rows' numbers tell how many people have the value.
		person := "1"
		if i := slices.IndexFunc(part.Columns, erasure.IsRowNumber); i >= 0 && part.Current {
			person = sqltext.Name(part.Columns[i].Name)
		}
		for _, handle := range erasure.Handles(part.Relation) {
			if handle.Domain != erasure.GivenDomain(handle.Column) || !r.isGivenIdentifier(handle.Column) {
				continue
			}
			people, err := r.ints(ctx, part, fmt.Sprintf("SELECT count(DISTINCT %s) %s WHERE NOT %s AND %s",
				person, part.From(), handle.HasOwner(), r.tombstonesOf(handle.Domain, value).Has(handle)))
			if err != nil {
				return nil, err
			}
			if people[0] > 1 && !r.request.All {
				return nil, fault.Invalidf(
					"%d people in %s have this %s; name another identifier, or add --all if they are one person",
					people[0], part.Name, r.request.By)
			}
			if people[0] > 0 {
				found[handle.Domain] = handle.Column
			}
		}
	}
	return found, nil
}
