package lineage

import "slices"

// set is a sorted list of distinct ids. It is never changed in place, so that values can share one.
type set []int

func (s set) has(id int) bool {
	_, found := slices.BinarySearch(s, id)
	return found
}

func (s set) with(other set) set {
	if len(other) == 0 {
		return s
	}
	if len(s) == 0 {
		return other
	}
	merged := slices.Concat(s, other)
	slices.Sort(merged)
	return slices.Compact(merged)
}

func (s set) where(keep func(id int) bool) set {
	return slices.DeleteFunc(slices.Clone(s), func(id int) bool { return !keep(id) })
}

// span returns the set of the ids in [start, end).
func span(start, end int) set {
	s := make(set, 0, end-start)
	for id := start; id < end; id++ {
		s = append(s, id)
	}
	return s
}
