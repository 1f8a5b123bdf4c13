package symlink

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// group is all the names of one dataset.
//
// The lake's sources and sinks stay nodes of their own, since each has its own columns and classes. A sink feeds the
// dataset, and the dataset feeds a source. All other members are shown as one node.
type group struct {
	names []string
	// merged has the members that are shown as one node. The first gives that node its id.
	merged         []catalog.Dataset
	sources, sinks []catalog.Dataset
}

// newGroup takes some names, and the dataset of each.
func newGroup(names []string, datasets []catalog.Dataset) *group {
	g := &group{names: names}
	for _, d := range datasets {
		switch d.Kind {
		case "": // nothing but the symlink has mentioned this name
		case catalog.Source:
			g.sources = append(g.sources, d)
		case catalog.Sink:
			g.sinks = append(g.sinks, d)
		default:
			g.merged = append(g.merged, d)
		}
	}
	slices.SortStableFunc(g.merged, func(a, b catalog.Dataset) int { return cmp.Compare(rank(a), rank(b)) })
	return g
}

// rank is lowest for the member that Sluice knows best.
func rank(d catalog.Dataset) int {
	switch {
	case d.Kind == catalog.Table:
		return 0
	case d.Scanned != nil:
		return 1
	default:
		return 2
	}
}

func has(datasets []catalog.Dataset, name string) bool {
	return slices.ContainsFunc(datasets, func(d catalog.Dataset) bool { return d.Name == name })
}

// keysIn returns the keys of some datasets or, if a column is named, of those columns of theirs that have the name.
func keysIn(datasets []catalog.Dataset, column string) []catalog.Key {
	var keys []catalog.Key
	for _, d := range datasets {
		if column == "" {
			keys = append(keys, catalog.DatasetKey(d.Name))
		} else if found, ok := d.ExactColumn(column); ok {
			keys = append(keys, catalog.ColumnKey(d.Name, found.Name))
		}
	}
	return keys
}

// mergedKey returns the one key, if any, under which the merged members or their column of that name are shown.
func (g *group) mergedKey(column string) []catalog.Key {
	keys := keysIn(g.merged, column)
	return keys[:min(len(keys), 1)]
}

// neighbours returns the nodes that a member, or a column of it, feeds within the group. If backward is set, it
// returns those that feed it.
func (g *group) neighbours(dataset, column string, backward bool) []catalog.Key {
	first, last := g.sinks, g.sources
	if backward {
		first, last = last, first
	}
	switch {
	case has(last, dataset):
		return nil
	case has(first, dataset) && len(g.mergedKey(column)) > 0:
		return g.mergedKey(column)
	default:
		return keysIn(last, column)
	}
}
