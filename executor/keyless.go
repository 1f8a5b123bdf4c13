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
)

// A table with a key may have rows in which it is NULL: a guest's order, or a row from before the source had the key.

// followIntoKeylessRows takes the person's declared identifiers to such rows. An email address finds them. A name that
// they share with one is only reported.
func (s *inquiry) followIntoKeylessRows(ctx context.Context) error {
	leads := map[string][]lead{}
	for _, part := range s.parts {
		for _, c := range part.Columns {
			if c.Has(catalog.Identifier) && c.PersonKey() == "" && len(c.Domains) == 0 &&
				erasure.IsOwn(part.Relation, c) {
				leads[erasure.GivenDomain(c)] = append(leads[erasure.GivenDomain(c)], s.newLead(part, c))
			}
		}
	}
	for _, domain := range slices.Sorted(maps.Keys(leads)) {
		if err := s.followIdentifier(ctx, domain, leads[domain]); err != nil {
			return err
		}
	}
	return nil
}

func (s *inquiry) followIdentifier(ctx context.Context, domain string, leads []lead) error {
	// Most tables have no such row, which takes no digest to find out.
	found := false
	for _, l := range leads {
		rows, err := s.ints(
			ctx,
			l.part,
			s.options,
			fmt.Sprintf("SELECT count(%s) %s WHERE NOT %s", erasure.Text(l.column), l.all(), hasKey(l.part, l.column)),
		)
		if err != nil {
			return err
		}
		found = found || rows[0] > 0
	}
	if !found {
		return nil
	}
	keyless, keyed := slices.Clone(leads), slices.Clone(leads)
	for i, l := range leads {
		folded := erasure.Given(l.Relation, l.column).Text
		keyless[i].text, keyless[i].others = folded, l.others+" AND NOT "+hasKey(l.part, l.column)
		keyed[i].text, keyed[i].others = folded, l.others+" AND "+hasKey(l.part, l.column)
	}
	_, inKeylessRows, err := s.holders(ctx, keyless)
	if err != nil {
		return err
	}
	_, others, err := s.holders(ctx, keyed)
	if err != nil {
		return err
	}
	detector := detect.For(leads[0].column.Name)
	for value := range inKeylessRows {
		if others[value] == 0 && (detector.IsUnique(value) || detector.IsUnique(strings.ToUpper(value))) {
			s.add(domain, value)
		} else {
			s.contested[domain] = true
		}
	}
	return nil
}
