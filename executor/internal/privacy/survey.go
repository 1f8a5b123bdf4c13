package privacy

import (
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/erasure"
)

// readLake lists the sources, and the tables and files that may have people's values.
func (r *resolver) readLake(ctx context.Context) (err error) {
	if r.sources, err = r.lake.Sources(ctx); err != nil {
		return err
	}
	r.tables = nil
	r.parts = nil
	r.mixedKeys = map[string]bool{}
	return r.lake.EachTable(ctx, func(t *lake.Table) error {
		versions, err := r.lake.Versions(ctx, t.Name)
		if err != nil || !slices.ContainsFunc(versions, hasPeople) {
			return err
		}
		if err := r.findMixedKeys(ctx, t); err != nil {
			return err
		}
		parts, err := r.lake.Parts(ctx, r.withTodaysKeys(versions)...)
		if err != nil {
			return err
		}
		t.Relation = r.relationWithTodaysKeys(t.Relation)
		r.tables = append(r.tables, t)
		r.parts = append(r.parts, parts...)
		return nil
	})
}

func hasPeople(d catalog.Dataset) bool {
	return slices.ContainsFunc(d.Columns, func(c catalog.Column) bool { return c.Person != 0 })
}

// withTodaysKeys returns a table's versions with the keys that their sources declare today.
func (r *resolver) withTodaysKeys(versions []catalog.Dataset) []catalog.Dataset {
	versions = slices.Clone(versions)
	for i, v := range versions {
		versions[i].Relation = r.relationWithTodaysKeys(v.Relation)
	}
	return versions
}

func (r *resolver) relationWithTodaysKeys(relation catalog.Relation) catalog.Relation {
	relation = r.sources.AsDeclared(relation)
	for i, c := range relation.Columns {
		if r.mixedKeys[c.Origin] {
			relation.Columns[i].Subject = ""
			relation.Columns[i].Key = ""
		}
	}
	return relation
}

// findMixedKeys notes each key column of a table in which some rows came from a column that is no longer such a key.
// The same number may stand for two people there, so the column must not be searched.
func (r *resolver) findMixedKeys(ctx context.Context, t *lake.Table) error {
	derivations, err := r.lake.Derivations(ctx, t.Name)
	if err != nil {
		return err
	}
	for _, d := range derivations.All {
		if d.Ended != 0 {
			continue
		}
		for _, asDeclared := range r.sources.AsDeclared(d.Result).Columns {
			asWritten, _ := d.Result.Column(asDeclared.Name)
			inTable, _ := t.Column(asDeclared.Name)
			if erasure.IsKey(asWritten) && erasure.IsKey(inTable) && asDeclared.PersonKey() != inTable.PersonKey() {
				r.mixedKeys[catalog.ColumnID(t.Name, inTable.Name)] = true
			}
		}
	}
	return nil
}
