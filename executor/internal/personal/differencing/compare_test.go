package differencing

import (
	"maps"
	oldrand "math/rand"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/quick"
)

// row is one of a person's rows. Its keys say which cell it is in, in each of two releases; -1 stands for none.
type row struct {
	person uint64
	value  int
	keys   [2]int
}

// totals has each contributor's total in a cell.
type totals map[uint64]int

var salary = Measure{Name: "m", Origins: []string{"source.staff.salary"}, IsSum: true}

// release groups rows by one of their keys, and leaves out the cells with fewer than k contributors.
func release(rows []row, key, k int) (*Contributions, []totals) {
	const mostKeys = 12
	var s series
	var all []totals
	for number := range mostKeys {
		members, exact := map[uint64]member{}, totals{}
		for _, r := range rows {
			if r.keys[key] != number {
				continue
			}
			m := members[r.person]
			m.person = mix(r.person + 1)
			m.amount += float64(r.value) / 10
			m.rows++
			if r.value != 0 {
				m.values |= 1 << (mix(uint64(r.value)) % 32)
			}
			members[r.person] = m
			exact[r.person] += r.value
		}
		maps.DeleteFunc(exact, func(_ uint64, total int) bool { return total == 0 })
		if len(exact) < k {
			continue
		}
		var c cell
		for _, m := range members {
			c = append(c, m)
		}
		c.sort()
		s.cells = append(s.cells, c)
		s.keys = append(s.keys, uint64(number))
		all = append(all, exact)
	}
	return &Contributions{Measures: []Measure{salary}, series: []series{s}}, all
}

// fewestLeft tries every set of inner cells, and returns the fewest people in whom one differs from the outer cell.
func fewestLeft(outer totals, inner []totals) int {
	fewest := len(outer)
	for set := 1; set < 1<<len(inner); set++ {
		left := maps.Clone(outer)
		for i, c := range inner {
			for person, total := range c {
				left[person] -= total * (set >> i & 1)
			}
		}
		maps.DeleteFunc(left, func(_ uint64, total int) bool { return total == 0 })
		fewest = min(fewest, len(left))
	}
	return fewest
}

// randomRows returns the rows of two releases. The second groups them more finely than the first, or alike, or across
// it, and some rows are in only one of them or have changed.
func randomRows(random *rand.Rand) (rows []row) {
	finer, rowsPerPerson := 1+random.IntN(3), 1+random.IntN(4)
	isAcross := random.IntN(8) == 0
	for person := range uint64(10 + random.IntN(50)) {
		for range 1 + random.IntN(rowsPerPerson) {
			r := row{person: person, value: random.IntN(2_000_000) - 100_000}
			if random.IntN(10) == 0 {
				r.value = 0
			}
			r.keys[0] = random.IntN(3)
			r.keys[1] = r.keys[0]*finer + random.IntN(finer)
			if isAcross {
				r.keys[1] = random.IntN(4)
			}
			rows = append(rows, r)
		}
	}
	for range random.IntN(10) {
		at, side := random.IntN(len(rows)), random.IntN(2)
		changed := rows[at]
		rows[at].keys[side] = -1
		if random.IntN(2) == 0 {
			changed.keys[1-side] = -1
			changed.value += 1 + random.IntN(3)
			rows = append(rows, changed)
		}
	}
	return rows
}

func TestTheSearchAgreesWithTryingEverySetOfCells(t *testing.T) {
	verdicts := map[bool]int{}
	agrees := func(seed uint64) bool {
		random := rand.New(rand.NewPCG(seed, 1))
		rows, k := randomRows(random), 2+random.IntN(5)
		var releases [2]*Contributions
		var exact [2][]totals
		for i := range releases {
			releases[i], exact[i] = release(rows, i, k)
		}
		anyDiffers := false
		for i := range releases {
			run := newComparison(k, maxWork)
			found := map[int]bool{}
			for _, d := range run.subtract(releases[i].sides()[0], releases[1-i].sides()[0], nil) {
				found[d.outer] = true
			}
			for j, outer := range exact[i] {
				left := fewestLeft(outer, exact[1-i])
				differs := left > 0 && left < k
				verdicts[differs]++
				if found[j] != differs {
					t.Logf("cell %d of release %d leaves %d people, and k is %d", j, i, left, k)
					return false
				}
				anyDiffers = anyDiffers || differs
			}
		}
		forth, back := releases[0].Compare(releases[1], k, false), releases[1].Compare(releases[0], k, false)
		return forth.Cells["m"] > 0 == anyDiffers && back.Cells["m"] > 0 == anyDiffers && !forth.IsPartial
	}
	config := &quick.Config{MaxCount: 1000, Rand: oldrand.New(oldrand.NewSource(1))}
	if err := quick.Check(agrees, config); err != nil {
		t.Fatal(err)
	}
	if verdicts[true] < 500 || verdicts[false] < 500 {
		t.Errorf("the cases are one-sided: %v", verdicts)
	}
}

func TestASearchThatRunsOutOfWorkSaysSo(t *testing.T) {
	rows := randomRows(rand.New(rand.NewPCG(1, 1)))
	first, _ := release(rows, 0, 2)
	second, _ := release(rows, 1, 2)
	run := newComparison(2, 5)
	run.subtract(first.sides()[0], second.sides()[0], nil)
	if !run.count(nil).IsPartial {
		t.Error("it passes for complete")
	}
}

func TestTheStoredFormIsReadBackWholeOrNotAtAll(t *testing.T) {
	written, _ := release(randomRows(rand.New(rand.NewPCG(1, 1))), 1, 2)
	written.series[0].cells[0][0].isStandIn = true
	written.series[0].cells[0][1].gross = 1e7
	encoded := written.Encode()
	if read, err := Decode(encoded, written.Measures); err != nil || !reflect.DeepEqual(read, written) {
		t.Fatalf("it is read as %v: %v", read, err)
	}
	for length := range len(encoded) {
		if _, err := Decode(encoded[:length], written.Measures); err == nil {
			t.Fatalf("its first %d bytes are accepted", length)
		}
	}
	if _, err := Decode(encoded, nil); err == nil {
		t.Error("a series without its measure is accepted")
	}
}
