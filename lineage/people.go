package lineage

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// people tracks whose values the origins hold. Each scan brings persons of its own, numbered from 1,
// and a join on their keys makes two of them one.
type people struct {
	all []person // the first stands for nobody
	// preserved holds ranges of persons whose rows outlast a failed condition, which so cannot make two of them one.
	preserved [][2]int
}

type person struct {
	same             int // the lowest number that this person also has
	keyed, mentioned bool
}

func (p *people) add(keyed, mentioned bool) int {
	p.all = append(p.all, person{len(p.all), keyed, mentioned})
	return len(p.all) - 1
}

// addAll adds the persons of a relation, and returns their numbers by those that it has.
func (p *people) addAll(r catalog.Relation) map[int]int {
	numbers := map[int]int{catalog.Several: catalog.Several}
	for _, c := range r.Columns {
		if c.Person <= 0 {
			continue
		}
		if numbers[c.Person] == 0 {
			numbers[c.Person] = p.add(false, c.Mentioned)
		}
		p.all[numbers[c.Person]].keyed = p.all[numbers[c.Person]].keyed || c.PersonKey() != ""
	}
	return numbers
}

func (p *people) find(number int) int {
	if number <= 0 {
		return number
	}
	return p.all[number].same
}

func (p *people) get(number int) person { return p.all[max(p.find(number), 0)] }

func (p *people) unite(a, b int) {
	a, b = min(p.find(a), p.find(b)), max(p.find(a), p.find(b))
	if a <= 0 || a == b {
		return
	}
	for _, span := range p.preserved {
		within := func(number int) bool {
			return slices.ContainsFunc(p.all[span[0]:span[1]], func(other person) bool { return other.same == number })
		}
		if within(a) && within(b) {
			return
		}
	}
	p.all[a].keyed, p.all[a].mentioned = true, p.all[a].mentioned || p.all[b].mentioned
	for i := range p.all {
		if p.all[i].same == b {
			p.all[i].same = a
		}
	}
}

// preserving runs do while the persons in the ranges must stay apart.
func (p *people) preserving(do func(), spans ...[2]int) {
	outer := p.preserved
	p.preserved = slices.Concat(outer, spans)
	do()
	p.preserved = outer
}

// personOf returns the one person whose values some origins hold.
func (t *tracer) personOf(origins set) (found int) {
	for _, id := range origins {
		switch number := t.people.find(t.origins[id].person); {
		case found == 0:
			found = number
		case number != 0 && number != found:
			return catalog.Several
		}
	}
	return found
}

// owner returns whose a value is. Where it has restricted parts, those decide.
func (t *tracer) owner(v *value) int {
	f := t.resolve(v)
	restricted := f.direct.where(func(id int) bool { return t.origins[id].labels.Restricted() })
	telling := f.keys.where(func(id int) bool { return t.origins[id].labels.Has(catalog.Quasi, catalog.Sensitive) })
	if len(restricted) == 0 {
		restricted = f.shared.where(func(id int) bool { return t.origins[id].labels.Restricted() })
	}
	return cmp.Or(t.personOf(restricted.with(telling)), t.personOf(f.direct), t.personOf(f.keys))
}

// common returns a label of the columns that v is a copy of, if they agree on it.
func (t *tracer) common(v *value, label func(catalog.Column) string) string {
	found := ""
	for i, id := range v.copies {
		if i > 0 && label(t.origins[id].labels) != found {
			return ""
		}
		found = label(t.origins[id].labels)
	}
	return found
}

func (t *tracer) keyOf(v *value) string { return t.common(v, catalog.Column.PersonKey) }

// identify draws from an equality that two persons are one, or that a thing is somebody's, as a product is its buyer's.
func (t *tracer) identify(a, b *value) {
	refers := func(c catalog.Column) string { return c.Refers }
	isThing := func(v *value) bool {
		return len(v.copies) == 1 && t.origins[v.copies[0]].labels.Referenced() &&
			!t.people.get(t.personOf(v.copies)).keyed
	}
	if key, thing := t.keyOf(
		a,
	), t.common(
		a,
		refers,
	); key != "" && key == t.keyOf(b) ||
		thing != "" && thing == t.common(b, refers) && isThing(a) != isThing(b) {
		t.people.unite(t.personOf(a.copies), t.personOf(b.copies))
	}
}

// pinned returns the persons who are the same in all rows that agree on some values.
func (t *tracer) pinned(keys []*value) (persons set) {
	for _, key := range keys {
		if t.keyOf(key) != "" {
			persons = persons.with(set{t.personOf(key.copies)})
		}
	}
	return persons
}

// pooled is a flow after rows have been brought together, in which only the pinned persons stay the same.
func (t *tracer) pooled(f flow, pinned set) flow {
	return t.reassigned(f, func(number int) int {
		if number == 0 || pinned.has(number) {
			return number
		}
		return catalog.Several
	})
}

// reassigned returns a flow from the same columns, as other persons' values.
func (t *tracer) reassigned(f flow, to func(number int) int) flow {
	return flow{t.moved(f.direct, to), f.counted, t.moved(f.shared, to), t.moved(f.keys, to)}
}

func (t *tracer) moved(origins set, to func(number int) int) (result set) {
	for _, id := range origins {
		o := t.origins[id]
		if number := to(t.people.find(o.person)); number != t.people.find(o.person) {
			key := [2]int{id, number}
			if _, made := t.clones[key]; !made {
				o.person = number
				t.clones[key] = t.newOrigin(o)[0]
			}
			id = t.clones[key]
		}
		result = append(result, id)
	}
	slices.Sort(result)
	return slices.Compact(result)
}

// stackPersons numbers the persons of columns whose rows come from several relations. Each column has
// its person in each of them. Two columns are one person's if they are so wherever both are anyone's.
func stackPersons(columns [][]int) []int {
	var known [][]int
	numbers := make([]int, len(columns))
	// The fullest first, so that a column that is empty in some relations joins a person who is in all.
	order := span(0, len(columns))
	gaps := func(i int) int { return len(set(columns[i]).where(func(number int) bool { return number == 0 })) }
	slices.SortStableFunc(order, func(a, b int) int { return gaps(a) - gaps(b) })
	for _, i := range order {
		if slices.Contains(columns[i], catalog.Several) {
			numbers[i] = catalog.Several
		} else if gaps(i) < len(columns[i]) {
			fits := func(other []int) bool {
				return slices.EqualFunc(columns[i], other, func(a, b int) bool { return a == 0 || a == b })
			}
			if numbers[i] = 1 + slices.IndexFunc(known, fits); numbers[i] == 0 {
				known = append(known, columns[i])
				numbers[i] = len(known)
			}
		}
	}
	return numbers
}
