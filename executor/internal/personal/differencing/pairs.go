package differencing

import "slices"

// A reader of two versions of one table subtracts the cells that have the same keys. That needs no search, and tells
// of a change even if another cell has the very people and amounts that the changed one has now.

// address is where a reader finds a value: under a measure's name, in the row with some keys.
type address struct {
	measure string
	keys    uint64
}

// comparePairs compares each of a table's cells with the one at the same address in an earlier version. It also returns
// the names of the measures that have any such pair.
func comparePairs(own, earlier []side, k int) (findings []finding, paired map[string]bool) {
	names := currentNames(own, earlier)
	// The branches of a UNION may have the same address. They are then paired in their order.
	waiting := map[address][]cellID{}
	for _, b := range earlier {
		for j, keys := range b.keys {
			at := address{measure: names[b.Name], keys: keys}
			waiting[at] = append(waiting[at], b.ids[j])
		}
	}
	paired = map[string]bool{}
	for _, a := range own {
		for i, keys := range a.keys {
			at := address{measure: a.Name, keys: keys}
			if len(waiting[at]) == 0 {
				continue
			}
			id := waiting[at][0]
			waiting[at] = waiting[at][1:]
			paired[a.Name] = true
			if left := leftOverInPair(a, i, earlier[id.series], id.cell, k); left.isFew(k) {
				findings = append(findings, difference{outer: i, onlyErased: left.onlyErased}.ofOuter(a))
			}
		}
	}
	return findings, paired
}

// leftOverInPair subtracts the cells with the given indexes in two sides.
func leftOverInPair(a side, i int, b side, j, k int) residue {
	if a.signatures[i] == b.signatures[j] {
		return residue{}
	}
	showsZeros := !a.IsSum && !b.IsSum
	if a.Subject.sharesDigests(b.Subject) {
		left := leftOver(a.cells[i], []cell{b.cells[j]}, showsZeros)
		if left.people < k || a.Subject.isSameKey(b.Subject) {
			return left
		}
	}
	return leftOverByAmounts(a.cells[i], b.cells[j], showsZeros)
}

// currentNames maps the names of an earlier version's measures to those that they have now. One whose name is gone is
// taken for the first new one of the same values.
func currentNames(own, earlier []side) map[string]string {
	names, isTaken := map[string]string{}, map[string]bool{}
	for _, b := range earlier {
		if slices.ContainsFunc(own, func(a side) bool { return a.Name == b.Name }) {
			names[b.Name] = b.Name
			isTaken[b.Name] = true
		}
	}
	for _, b := range earlier {
		at := slices.IndexFunc(own, func(a side) bool { return !isTaken[a.Name] && a.Matches(b.Measure, true) })
		if _, isNamed := names[b.Name]; !isNamed && at >= 0 {
			names[b.Name] = own[at].Name
			isTaken[own[at].Name] = true
		}
	}
	return names
}
