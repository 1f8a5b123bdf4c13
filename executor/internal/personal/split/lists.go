package split

import "slices"

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// preferring returns the items that are preferred or, if there are none, all of them.
func preferring[T any](items []T, isPreferred func(T) bool) []T {
	if preferred := filter(items, isPreferred); len(preferred) > 0 {
		return preferred
	}
	return items
}

// indexes returns the numbers from 0 to count-1.
func indexes(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}
