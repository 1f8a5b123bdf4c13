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
	links := map[string][]link{}
	for _, part := range r.parts {
		for _, c := range part.Columns {
			isPlainIdentifier := c.Has(catalog.Identifier) && c.PersonKey() == "" && len(c.Domains) == 0
			if isPlainIdentifier && erasure.IsOwn(part.Relation, c) {
				domain := erasure.GivenDomain(c)
				links[domain] = append(links[domain], r.newLink(part, c))
			}
		}
	}
	for _, domain := range slices.Sorted(maps.Keys(links)) {
		// Most tables have no such row, and finding that out takes no digest.
		found, err := r.hasKeylessRows(ctx, links[domain])
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if err := r.addValuesInKeylessRows(ctx, domain, links[domain]); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) hasKeylessRows(ctx context.Context, links []link) (bool, error) {
	for _, l := range links {
		countSQL := fmt.Sprintf("SELECT count(%s) %s WHERE NOT %s", l.value, l.part.From(), rowHasKey(l.part, l.column))
		count, err := r.ints(ctx, l.part, countSQL)
		if err != nil {
			return false, err
		}
		if count[0] > 0 {
			return true, nil
		}
	}
	return false, nil
}

func (r *resolver) addValuesInKeylessRows(ctx context.Context, domain string, links []link) error {
	var withoutKey, withKey []link
	for _, l := range links {
		l.value = erasure.Given(l.part.Relation, l.column).Text
		keyless, keyed := l, l
		keyless.isOthers += " AND NOT " + rowHasKey(l.part, l.column)
		keyed.isOthers += " AND " + rowHasKey(l.part, l.column)
		withoutKey = append(withoutKey, keyless)
		withKey = append(withKey, keyed)
	}
	_, inKeylessRows, err := r.valuesIn(ctx, withoutKey)
	if err != nil {
		return err
	}
	_, ofOthers, err := r.valuesIn(ctx, withKey)
	if err != nil {
		return err
	}
	detector := detect.For(links[0].column.Name)
	for value := range inKeylessRows {
		// The value is in lower case, and some kinds, such as an IBAN, are recognised only in upper case.
		isUnique := detector.IsUnique(value) || detector.IsUnique(strings.ToUpper(value))
		if isUnique && ofOthers[value] == 0 {
			r.add(domain, value)
		} else {
			r.contested[domain] = true
		}
	}
	return nil
}

// rowHasKey returns SQL for whether a row says whose a column's value is.
func rowHasKey(part lake.Part, c catalog.Column) string {
	if handle := erasure.Given(part.Relation, c); len(handle.Owners) > 0 {
		return handle.HasOwner()
	}
	return "true"
}
