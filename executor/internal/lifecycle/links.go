package lifecycle

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/fault"
)

// checkNoLinkIsLost refuses to drop the table that says whose another table's rows are, as invoices do for their lines.
// An erasure could no longer find those rows.
func (l *Lifecycle) checkNoLinkIsLost(ctx context.Context, dropped *lake.Table) error {
	var others []*lake.Table
	err := l.Lake.EachTable(ctx, func(t *lake.Table) error {
		if t.Name != dropped.Name && t.Kind == catalog.Table && t.View == "" && t.Rows > 0 {
			others = append(others, t)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range dropped.Columns {
		if key.Key == "" || key.Subject != "" || !key.Referenced() {
			continue
		}
		// Any table that is made from the dropped one may have left rows out. Another load of the same source has not.
		source, _ := catalog.SplitColumnID(key.Key)
		keepsLink := func(t *lake.Table) bool { return strings.EqualFold(lake.SourceID(t.Memory.Source), source) }
		if slices.ContainsFunc(others, keepsLink) {
			continue
		}
		for _, other := range others {
			if needsLink(other.Relation, key.Key) {
				return fault.Invalidf("%s says whose the rows of %s are, which an erasure could not find without it; "+
					"drop %[2]s first, or load the source into another table", dropped.Name, other.Name)
			}
		}
	}
	return nil
}

// needsLink reports whether a table has a key, and no subject column of the same person.
func needsLink(table catalog.Relation, key string) bool {
	return slices.ContainsFunc(table.Columns, func(c catalog.Column) bool {
		hasSubject := func(other catalog.Column) bool { return other.Subject != "" && other.Person == c.Person }
		return c.Key == key && !slices.ContainsFunc(table.Columns, hasSubject)
	})
}
