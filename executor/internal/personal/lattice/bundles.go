package lattice

import (
	"cmp"
	"slices"
)

// torn stands for the code of a bundle whose records have different ones.
const torn = -2

// bundles are the sets of records that must stay in one group. Each is named by its first record.
type bundles struct {
	// of has each record's bundle. It is nil if each record is by itself.
	of []int32
	// codes has, by bundle, what compare has found last.
	codes []int32
}

// newBundles joins the records that share a code in any of the links, directly or through other records.
func newBundles(records int, links [][]int32) bundles {
	if len(links) == 0 {
		return bundles{}
	}
	b := bundles{of: make([]int32, records), codes: make([]int32, records)}
	for record := range b.of {
		b.of[record] = int32(record)
	}
	for _, codes := range links {
		firstWith := map[int32]int32{}
		for record, code := range codes {
			if first, isSeen := firstWith[code]; isSeen {
				mine, theirs := b.find(int32(record)), b.find(first)
				b.of[max(mine, theirs)] = min(mine, theirs)
			} else if code != None {
				firstWith[code] = int32(record)
			}
		}
	}
	for record := range b.of {
		b.of[record] = b.find(int32(record))
	}
	return b
}

// find follows a record's links to the first record of its bundle, and shortens the way for the next time.
func (b bundles) find(record int32) int32 {
	for b.of[record] != record {
		b.of[record] = b.of[b.of[record]]
		record = b.of[record]
	}
	return record
}

// compare notes, for isTorn, in which bundles the given records differ in their code.
func (b bundles) compare(records []int32, codeOf func(record int32) int32) {
	if b.of == nil {
		return
	}
	for _, record := range records {
		b.codes[b.of[record]] = codeOf(record)
	}
	for _, record := range records {
		if b.codes[b.of[record]] != codeOf(record) {
			b.codes[b.of[record]] = torn
		}
	}
}

func (b bundles) isTorn(record int32) bool { return b.of != nil && b.codes[b.of[record]] == torn }

// inOrderOf divides records into their bundles, and orders those by their least draw.
func (b bundles) inOrderOf(records []int32, draws []int64) (ordered [][]int32) {
	drawn := slices.Clone(records)
	slices.SortFunc(drawn, func(x, y int32) int { return cmp.Or(cmp.Compare(draws[x], draws[y]), int(x-y)) })
	if b.of == nil {
		return slices.Collect(slices.Chunk(drawn, 1))
	}
	places := map[int32]int{}
	for _, record := range drawn {
		place, isSeen := places[b.of[record]]
		if !isSeen {
			place = len(ordered)
			places[b.of[record]] = place
			ordered = append(ordered, nil)
		}
		ordered[place] = append(ordered[place], record)
	}
	return ordered
}
