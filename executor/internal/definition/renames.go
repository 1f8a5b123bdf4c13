package definition

import (
	"maps"
	"slices"
	"strings"
)

// renamedFrom reads a table's former name.
func (b *builder) renamedFrom(n *node, table string) string {
	if n.text() == "" {
		return ""
	}
	former := b.tableName(n.text(), n.at)
	formerZone, _, _ := strings.Cut(former, ".")
	zone, _, _ := strings.Cut(table, ".")
	switch {
	case former == "" || table == "":
	case former == table:
		b.add(n.at, "%s cannot be renamed from itself; give the name that it had before", table)
	case formerZone != zone:
		b.add(n.at, "a table is renamed within its zone, since its rows were judged for that; "+
			"write %s with a step, and then drop %s", table, former)
	}
	return former
}

// checkRenames refuses a former name that is still in use, or that two tables claim.
func (b *builder) checkRenames() {
	claimedBy := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(b.project.Tables)) {
		table := b.project.Tables[name]
		former, at := table.RenamedFrom, table.Schema.At
		if former == "" || former == name {
			continue
		}
		_, hasSettings := b.project.Tables[former]
		switch {
		case b.writers[former] != nil:
			b.add(at, "%s is renamed from %s, which the step at %s still writes; change that step's `to`, "+
				"or remove `renamed_from`", name, former, b.writers[former].At)
		case hasSettings:
			b.add(at, "%s is renamed from %s, which still has settings under `tables`; move them to %[1]s",
				name, former)
		case b.project.Forwards(name):
			b.add(at, "the lake would take the rows of %s a second time under its new name; "+
				"keep the name of a table that is forwarded", former)
		case claimedBy[former] != "":
			b.add(at, "both %s and %s are renamed from %s; keep one of them", claimedBy[former], name, former)
		}
		claimedBy[former] = name
	}
}

// completeRenames renames each table's quarantine and the like with it. It also lets the table's restrictions hold for
// its former name, which it has until the next run.
func (b *builder) completeRenames() {
	tables := b.project.Tables
	for side, main := range b.project.SideTables() {
		if settings := tables[side]; tables[main].RenamedFrom != "" && settings.RenamedFrom == "" {
			settings.RenamedFrom = tables[main].RenamedFrom + strings.TrimPrefix(side, main)
			tables[side] = settings
		}
	}
	for _, t := range slices.Collect(maps.Values(tables)) {
		if t.RenamedFrom == "" {
			continue
		}
		tables[t.RenamedFrom] = Table{
			Readers:   t.Readers,
			Access:    t.Access,
			Purposes:  t.Purposes,
			OnErase:   t.OnErase,
			Retention: t.Retention,
			History:   t.History,
		}
	}
}
