package privacy

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// link is a column that stands beside people's keys, and whose values find their rows in some other table.
// An invoice's number is one, and so is a customer's email address.
type link struct {
	part   lake.Part
	column catalog.Column
	// value is SQL for the column's value as text.
	value string
	// isTheirs and isOthers are SQL for whether a row is the person's, and whether it is somebody else's.
	isTheirs, isOthers string
}

// noRow is the condition for a table in which nothing points to the person.
const noRow = "false"

func (r *resolver) newLink(part lake.Part, c catalog.Column) link {
	isTheirs := noRow
	if match := r.finder().Matches(part.Relation)[c.Person]; match != "" {
		isTheirs = "(" + match + ")"
	}
	return link{part: part, column: c, value: erasure.Text(c), isTheirs: isTheirs, isOthers: "NOT " + isTheirs}
}

// recency says how recently somebody has had a value. It is 0 if they never have.
type recency int

const (
	inOldVersions recency = iota + 1
	inCurrentVersion
)

// valuesIn returns the person's values in some links of one domain, and which of those other people have too.
func (r *resolver) valuesIn(ctx context.Context, links []link) (own, others map[string]recency, err error) {
	own = map[string]recency{}
	others = map[string]recency{}
	for _, l := range links {
		if l.isTheirs == noRow {
			continue
		}
		if err := r.collectValues(ctx, own, l, l.isTheirs); err != nil {
			return nil, nil, err
		}
	}
	if len(own) == 0 {
		return own, others, nil
	}
	values := slices.Collect(maps.Keys(own))
	for _, l := range links {
		condition := erasure.IsAmong(l.value, values) + " AND " + l.isOthers
		if err := r.collectValues(ctx, others, l, condition); err != nil {
			return nil, nil, err
		}
	}
	return own, others, nil
}

func (r *resolver) collectValues(ctx context.Context, into map[string]recency, l link, condition string) error {
	query := fmt.Sprintf("SELECT DISTINCT %s %s WHERE %s", l.value, l.part.From(), condition)
	values, err := r.sessions.texts(ctx, l.part, query)
	if err != nil {
		return err
	}
	seen := inOldVersions
	if l.part.Current {
		seen = inCurrentVersion
	}
	for _, value := range values {
		into[value] = max(into[value], seen)
	}
	return nil
}

// keyLinks returns, by domain, the referenced keys whose rows say whose they are, as an invoice's row does.
func (r *resolver) keyLinks() map[string][]link {
	links := map[string][]link{}
	for _, part := range r.parts {
		for _, handle := range erasure.Handles(part.Relation) {
			if handle.Key == "" || !handle.Referenced() || len(handle.Domains) > 0 {
				continue
			}
			l := r.newLink(part, handle.Column)
			l.isOthers += " AND " + handle.HasOwner()
			links[handle.Domain] = append(links[handle.Domain], l)
		}
	}
	return links
}

// followKeys adds the referenced keys that are the person's, and the ones that those lead to.
//
// A key that has changed hands may have been corrected, or used again for something else. It counts as its latest
// owner's only if the request says `all`.
func (r *resolver) followKeys(ctx context.Context) error {
	shared := map[string][]string{}
	for foundMore := true; foundMore; {
		foundMore = false
		links := r.keyLinks()
		for _, domain := range slices.Sorted(maps.Keys(links)) {
			own, others, err := r.valuesIn(ctx, links[domain])
			if err != nil {
				return err
			}
			shared[domain] = nil
			for value := range own {
				if r.taken[r.tombstoneOf(domain, value)] {
					continue
				}
				if others[value] == 0 || r.request.All && own[value] > others[value] {
					r.add(domain, value)
					foundMore = true
				} else {
					shared[domain] = append(shared[domain], value)
				}
			}
		}
	}
	for domain, values := range shared {
		matters, err := r.isOnlyLinkOfAnyRow(ctx, domain, values)
		if err != nil {
			return err
		}
		delete(r.contested, domain)
		if matters {
			r.contested[domain] = true
		}
	}
	return nil
}

// isOnlyLinkOfAnyRow reports whether any row has one of some keys, and nothing else that says whose it is.
func (r *resolver) isOnlyLinkOfAnyRow(ctx context.Context, domain string, keys []string) (bool, error) {
	finder := r.finderOf(domain, keys...)
	for _, part := range r.parts {
		for _, match := range finder.Matches(part.Relation) {
			count, err := r.sessions.ints(ctx, part, "SELECT count(*) "+part.From()+" WHERE "+match)
			if err != nil {
				return false, err
			}
			if count[0] > 0 {
				return true, nil
			}
		}
	}
	return false, nil
}

// identifierLinks returns, by domain, the people's own columns that some other table has without a key beside them.
func (r *resolver) identifierLinks() map[string][]link {
	links := map[string][]link{}
	for _, part := range r.parts {
		for _, c := range part.Columns {
			domain := erasure.ValueDomain(c)
			_, isHandleSomewhere := r.pseudonyms[domain]
			isOwnInClear := len(c.Domains) == 0 && erasure.IsOwn(part.Relation, c)
			if isHandleSomewhere && isOwnInClear && !r.arisesWithoutKey(c.Origin) {
				links[domain] = append(links[domain], r.newLink(part, c))
			}
		}
	}
	return links
}

// arisesWithoutKey reports whether a column has no key beside it where its values come from.
// Nobody can know then who else has those values.
func (r *resolver) arisesWithoutKey(origin string) bool {
	dataset, column := catalog.SplitColumnID(origin)
	relation := r.sources[dataset]
	if i := slices.IndexFunc(r.tables, func(t *lake.Table) bool { return t.Name == dataset }); i >= 0 {
		relation = r.tables[i].Relation
	}
	return lake.LacksKey(relation, column)
}

// followIdentifiers adds the person's identifiers that nobody else has, or has had in any kept version.
func (r *resolver) followIdentifiers(ctx context.Context) error {
	links := r.identifierLinks()
	for _, domain := range slices.Sorted(maps.Keys(links)) {
		own, others, err := r.valuesIn(ctx, links[domain])
		if err != nil {
			return err
		}
		if len(own) == 0 {
			continue
		}
		if err := r.contestIfSomebodyLacks(ctx, domain, links[domain]); err != nil {
			return err
		}
		identifies, err := r.identifies(ctx, links[domain])
		if err != nil {
			return err
		}
		for value := range own {
			if identifies && others[value] == 0 {
				r.add(domain, value)
			} else {
				r.contested[domain] = true
			}
		}
	}
	return nil
}

// contestIfSomebodyLacks contests a domain in which one of a list's people has only NULL. The others' values would make
// it seem that everybody's rows can be found by it.
func (r *resolver) contestIfSomebodyLacks(ctx context.Context, domain string, links []link) error {
	if !r.isList() {
		return nil
	}
	hasValue := map[[2]any]bool{}
	for _, l := range links {
		key := l.ownerKey()
		query := fmt.Sprintf("SELECT %s, count(%s) > 0 %s WHERE %s GROUP BY 1",
			erasure.Text(key), l.value, l.part.From(), l.isTheirs)
		err := r.sessions.eachRow(ctx, l.part, query, func(row []any) {
			owner := [2]any{key.PersonKey(), row[0]}
			hasValue[owner] = hasValue[owner] || row[1].(bool)
		})
		if err != nil {
			return err
		}
	}
	for _, has := range hasValue {
		if !has {
			r.contested[domain] = true
		}
	}
	return nil
}

// ownerKey returns the key that says best whose a link's value is.
func (l link) ownerKey() catalog.Column {
	keys := erasure.KeysBeside(l.part.Relation, l.column)
	isSubject := func(c catalog.Column) bool { return c.Subject != "" }
	return keys[max(slices.IndexFunc(keys, isSubject), 0)]
}

// identifies reports whether a column is declared an identifier, or acts as one because no two people share any of its
// values. In a column such as a country, a value that one person has today may have been anybody's in rows that are
// gone.
func (r *resolver) identifies(ctx context.Context, links []link) (bool, error) {
	if slices.ContainsFunc(links, func(l link) bool { return l.column.Has(catalog.Identifier) }) {
		return true, nil
	}
	for _, l := range links {
		// A value that has passed from one person to another between two versions is not shared.
		versions, err := json.Marshal(l.part.LastVersions)
		if err != nil {
			return false, err
		}
		sharedValues := fmt.Sprintf(
			"SELECT 1 %s WHERE %s IS NOT NULL GROUP BY %[2]s, %s[%s + 1] HAVING count(DISTINCT %s) > 1",
			l.part.From(), sqltext.Name(l.column.Name), versions, engine.FileNumber, sqltext.Name(l.ownerKey().Name))
		count, err := r.sessions.ints(ctx, l.part, "SELECT count(*) FROM ("+sharedValues+")")
		if err != nil || count[0] > 0 {
			return false, err
		}
	}
	return true, nil
}
