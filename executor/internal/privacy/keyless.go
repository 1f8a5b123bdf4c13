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
)

// followIntoKeylessRows looks for the person's declared identifiers in rows whose key is NULL, such as a guest's order
// or a row from before the source had the key. A value that is unique by its kind, such as an email address, makes such
// a row theirs. A name that they share with one is only reported.
func (r *resolver) followIntoKeylessRows(ctx context.Context) error {
	links := r.declaredIdentifierLinks()
	doubtful := map[string][]string{}
	for _, domain := range slices.Sorted(maps.Keys(links)) {
		// Most tables have no such row, which is quick to find out.
		found, err := r.hasKeylessRows(ctx, links[domain], func(link) string { return "true" })
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if doubtful[domain], err = r.addValuesInKeylessRows(ctx, domain, links[domain]); err != nil {
			return err
		}
	}
	return r.contestRowsLeft(ctx, doubtful)
}

// declaredIdentifierLinks returns, by their given domain, the people's own columns that are declared identifiers.
func (r *resolver) declaredIdentifierLinks() map[string][]link {
	links := map[string][]link{}
	for _, part := range r.parts {
		for _, c := range part.Columns {
			isPlainIdentifier := c.Has(catalog.Identifier) && c.PersonKey() == "" && len(c.Domains) == 0
			if isPlainIdentifier && erasure.IsOwn(part.Relation, c) {
				l := r.newLink(part, c)
				l.value = erasure.Given(part.Relation, c).Text
				links[erasure.GivenDomain(c)] = append(links[erasure.GivenDomain(c)], l)
			}
		}
	}
	return links
}

// contestRowsLeft contests the domains in which a row without a key has one of some values, unless another value has
// shown that row to be the person's.
func (r *resolver) contestRowsLeft(ctx context.Context, doubtful map[string][]string) error {
	links := r.declaredIdentifierLinks()
	for domain, values := range doubtful {
		if len(values) == 0 {
			continue
		}
		isLeft := func(l link) string { return l.isOthers + " AND " + erasure.IsAmong(l.value, values) }
		found, err := r.hasKeylessRows(ctx, links[domain], isLeft)
		if err != nil {
			return err
		}
		if found {
			r.contested[domain] = true
		}
	}
	return nil
}

// hasKeylessRows reports whether a row without a key has a value in one of some links, and meets a condition.
func (r *resolver) hasKeylessRows(ctx context.Context, links []link, condition func(link) string) (bool, error) {
	for _, l := range links {
		countSQL := fmt.Sprintf("SELECT count(%s) %s WHERE NOT %s AND %s",
			l.value, l.part.From(), rowHasKey(l.part, l.column), condition(l))
		count, err := r.sessions.ints(ctx, l.part, countSQL)
		if err != nil {
			return false, err
		}
		if count[0] > 0 {
			return true, nil
		}
	}
	return false, nil
}

// addValuesInKeylessRows takes in those of the person's values in rows without a key that can only be theirs, and
// returns the rest.
func (r *resolver) addValuesInKeylessRows(
	ctx context.Context, domain string, links []link,
) (doubtful []string, err error) {
	var withoutKey, withKey []link
	for _, l := range links {
		keyless, keyed := l, l
		keyless.isOthers += " AND NOT " + rowHasKey(l.part, l.column)
		keyed.isOthers += " AND " + rowHasKey(l.part, l.column)
		withoutKey = append(withoutKey, keyless)
		withKey = append(withKey, keyed)
	}
	_, inKeylessRows, err := r.valuesIn(ctx, withoutKey)
	if err != nil {
		return nil, err
	}
	_, ofOthers, err := r.valuesIn(ctx, withKey)
	if err != nil {
		return nil, err
	}
	detector := detect.For(links[0].column.Name)
	for value := range inKeylessRows {
		// The value is in lower case, and some kinds, such as an IBAN, are recognised only in upper case.
		isUnique := detector.IsUnique(value) || detector.IsUnique(strings.ToUpper(value))
		if isUnique && ofOthers[value] == 0 {
			r.add(domain, value)
		} else {
			doubtful = append(doubtful, value)
		}
	}
	return doubtful, nil
}

// rowHasKey returns SQL for whether a row says whose a column's value is.
func rowHasKey(part lake.Part, c catalog.Column) string {
	if handle := erasure.Given(part.Relation, c); len(handle.Owners) > 0 {
		return handle.HasOwner()
	}
	return "true"
}
