package privacy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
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

// entryIndex is the column that rowsWithGivenValues adds.
const entryIndex = "sluice_entry"

// rowsWithGivenValues returns a FROM clause for the rows in which a column has an entry's value, each with the index of
// that entry.
func (r *resolver) rowsWithGivenValues(part lake.Part, c catalog.Column) string {
	rows := make([]string, len(r.entries))
	for i, e := range r.entries {
		rows[i] = fmt.Sprintf("(%d::BIGINT, %s)", i, sqltext.String(e.value))
	}
	return fmt.Sprintf("%s JOIN (VALUES %s) AS sluice_given(%s, sluice_value) ON %s = %s", part.From(),
		strings.Join(rows, ", "), entryIndex, erasure.Folded(erasure.Text(c)), erasure.Folded("sluice_value"))
}

// folded returns an entry's value as a given domain has it.
func (e *entry) folded() string {
	return strings.ToLower(strings.TrimSpace(e.value))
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

// findKeysByIdentifier gives each entry the keys of the people who have its identifier.
func (r *resolver) findKeysByIdentifier(ctx context.Context) error {
	if err := r.checkIdentifierExists(); err != nil {
		return err
	}
	domain := keyDomain(r.request.Kind)
	addKey := func(row []any) {
		if key, hasKey := row[1].(string); hasKey {
			e := r.entries[row[0].(int64)]
			e.addLead(domain, key)
			e.hasRows = true
		}
	}
	onlyKeys := r.givenIdentifierIsKey()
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
			query := fmt.Sprintf("SELECT DISTINCT %s, %s %s",
				entryIndex, erasure.Text(beside[key]), r.rowsWithGivenValues(part, c))
			if err := r.sessions.eachRow(ctx, part, query, addKey); err != nil {
				return err
			}
		}
	}
	for _, e := range r.entries {
		if keys := len(e.leads[domain]); keys > 1 && !r.request.All {
			return r.refuse(e, "%d subjects have this %s; name one by their key, or add --all if they are one person",
				keys, r.request.By)
		}
	}
	return nil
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

// sighting says where the lake has an entry's identifier.
type sighting struct {
	// own has the domains in which it stands only beside the person's key, and others those in which it stands beside
	// somebody else's.
	own, others map[string]bool
	// withoutKey has, by domain, the columns that have it in a row without a key.
	withoutKey map[string]catalog.Column
}

// followGivenIdentifier takes each entry's value to the columns of its name that have no key beside them.
func (r *resolver) followGivenIdentifier(ctx context.Context) error {
	sightings := make([]sighting, len(r.entries))
	for i := range sightings {
		sightings[i] = sighting{map[string]bool{}, map[string]bool{}, map[string]catalog.Column{}}
	}
	for _, part := range r.parts {
		if err := r.sightBesideKeys(ctx, part, sightings); err != nil {
			return err
		}
		if err := r.sightWithoutKeys(ctx, part, sightings); err != nil {
			return err
		}
	}
	for i, e := range r.entries {
		if err := r.followSighting(e, sightings[i]); err != nil {
			return err
		}
	}
	return nil
}

// followSighting gives an entry its leads into rows without a key. The same value in a column of the same name does not
// make the same person, so each such column needs a reason.
func (r *resolver) followSighting(e *entry, seen sighting) error {
	value := e.folded()
	isOnlyPlace := len(e.leads) == 0 && len(seen.withoutKey) == 1 && !r.givenIdentifierIsKey()
	isUnique := detect.For(r.request.By).IsUnique(strings.TrimSpace(e.value))
	if isUnique && len(seen.others) == 0 {
		e.addLead(erasure.NameDomain(r.request.By), value)
	}
	isNumber := strings.Trim(value, "0123456789") == ""
	var doubtful []string
	for _, domain := range slices.Sorted(maps.Keys(seen.withoutKey)) {
		c := seen.withoutKey[domain]
		// A number may number anything, whereas other text in a declared identifier stands for a person.
		isDeclaredText := c.Has(catalog.Identifier) && !isNumber
		switch {
		case seen.others[domain]:
			// The rows are copies of somebody else's, or cannot be told from those.
		case seen.own[domain] || isUnique || isOnlyPlace || isDeclaredText || r.request.All:
			e.addLead(domain, value)
		default:
			r.contested[domain] = true
			doubtful = append(doubtful, c.Origin)
		}
	}
	if len(e.leads) == 0 && len(doubtful) > 0 {
		return r.refuse(e, "this %s is in %s, and nothing shows that it stands for a person there; "+
			"declare their key as the subject in its source, or add --all to take every row that has it",
			r.request.By, strings.Join(doubtful, " and "))
	}
	return nil
}

// sightBesideKeys notes beside whose keys a part has the entries' values.
func (r *resolver) sightBesideKeys(ctx context.Context, part lake.Part, sightings []sighting) error {
	for _, c := range part.Columns {
		if !r.isGivenIdentifier(c) || !mayIdentify(c) || !erasure.IsOwn(part.Relation, c) {
			continue
		}
		l := r.newLink(part, c)
		query := fmt.Sprintf("SELECT %s, bool_and(%s), bool_or(%s AND %s) FROM (%s) GROUP BY 1",
			entryIndex, l.isTheirs, l.isOthers, rowHasKey(part, c), r.rowsWithGivenValues(part, c))
		domain := erasure.GivenDomain(c)
		err := r.sessions.eachRow(ctx, part, query, func(row []any) {
			seen, isOnlyTheirs, isOthersToo := sightings[row[0].(int64)], row[1].(bool), row[2].(bool)
			if isOnlyTheirs {
				seen.own[domain] = true
			}
			if isOthersToo {
				seen.others[domain] = true
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sightWithoutKeys notes which of a part's columns have the entries' values in a row without a key.
func (r *resolver) sightWithoutKeys(ctx context.Context, part lake.Part, sightings []sighting) error {
	for _, handle := range erasure.Handles(part.Relation) {
		if handle.Domain != erasure.GivenDomain(handle.Column) || !r.isGivenIdentifier(handle.Column) {
			continue
		}
		people, err := r.countPeopleWithoutKey(ctx, part, handle)
		if err != nil {
			return err
		}
		for i, e := range r.entries {
			if people[i] > 1 && !r.request.All {
				return r.refuse(e,
					"%d people in %s have this %s; name another identifier, or add --all if they are one person",
					people[i], part.Name, r.request.By)
			}
			if people[i] > 0 {
				sightings[i].withoutKey[handle.Domain] = handle.Column
			}
		}
	}
	return nil
}

// countPeopleWithoutKey returns, for each entry, how many people have its value in a part's rows without a key. Only
// the rows' numbers, with `one_row_per_person`, can tell that they are more than one.
func (r *resolver) countPeopleWithoutKey(ctx context.Context, part lake.Part, handle erasure.Handle) ([]int64, error) {
	person := "1"
	if i := slices.IndexFunc(part.Columns, erasure.IsRowNumber); i >= 0 && part.Current {
		person = sqltext.Name(part.Columns[i].Name)
	}
	wanted := erasure.Tombstones{}
	indexes := map[string][]int{}
	for i, e := range r.entries {
		own := r.finderOf(handle.Domain, e.folded()).Tombstones
		wanted.AddAll(own)
		for _, tombstone := range own[handle.Domain] {
			indexes[tombstone] = append(indexes[tombstone], i)
		}
	}
	people := make([]int64, len(r.entries))
	query := fmt.Sprintf("SELECT %s, count(DISTINCT %s) %s WHERE NOT %s AND %s GROUP BY 1",
		handle.Text, person, part.From(), handle.HasOwner(), r.finderWith(wanted).Has(handle))
	err := r.sessions.eachRow(ctx, part, query, func(row []any) {
		for _, i := range indexes[r.tombstoneOf(handle.Domain, row[0].(string))] {
			people[i] = max(people[i], row[1].(int64))
		}
	})
	return people, err
}
