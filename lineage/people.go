package lineage

import (
	"cmp"
	"slices"

	"github.com/sluice-data/sluice/catalog"
)

// people tracks which person each origin's values are about. Each scan adds persons of its own, numbered from 1.
// A join on two persons' keys unites them into one.
type people struct {
	all []person // by number; the number 0 stands for nobody
	// preserved holds half-open ranges of person numbers. Their rows are kept even if the condition being walked fails,
	// as on the preserved side of an outer join, so that condition cannot unite two persons of one range.
	preserved [][2]int
}

type person struct {
	same      int  // the lowest number among the persons that this one is united with
	keyed     bool // some input has this person's key
	mentioned bool // as in catalog.Column
}

func (p *people) add(keyed, mentioned bool) int {
	p.all = append(p.all, person{same: len(p.all), keyed: keyed, mentioned: mentioned})
	return len(p.all) - 1
}

// addAll adds the persons of a relation. It returns a map from the relation's own person numbers to the new ones.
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

// find returns the number that stands for a person and for all who are united with them.
func (p *people) find(number int) int {
	if number <= 0 {
		return number
	}
	return p.all[number].same
}

func (p *people) get(number int) person { return p.all[max(p.find(number), 0)] }

// unite records that two persons are the same, unless both are in one preserved range.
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
	p.all[a].keyed = true
	p.all[a].mentioned = p.all[a].mentioned || p.all[b].mentioned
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

// personOf returns the person whose values the origins hold: 0 for nobody, and catalog.Several for more than one.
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

// owner returns the person whom a value is about. If the value has restricted parts, those decide.
func (t *tracer) owner(v *value) int {
	f := t.resolve(v)
	restricted := f.direct.where(func(id int) bool { return t.origins[id].labels.Restricted() })
	revealing := f.keys.where(func(id int) bool { return t.origins[id].labels.Has(catalog.Quasi, catalog.Sensitive) })
	if len(restricted) == 0 {
		restricted = f.shared.where(func(id int) bool { return t.origins[id].labels.Restricted() })
	}
	return cmp.Or(t.personOf(restricted.with(revealing)), t.personOf(f.direct), t.personOf(f.keys))
}

// commonLabel returns a label of the columns that v is a copy of, if they agree on it.
func (t *tracer) commonLabel(v *value, label func(catalog.Column) string) string {
	found := ""
	for i, id := range v.copies {
		if i > 0 && label(t.origins[id].labels) != found {
			return ""
		}
		found = label(t.origins[id].labels)
	}
	return found
}

// keyOf returns the kind of person's key that v is an unchanged copy of, or "".
func (t *tracer) keyOf(v *value) string { return t.commonLabel(v, catalog.Column.PersonKey) }

// uniteByEquality concludes from the equality a = b that two persons are the same, or that a referenced thing belongs
// to a
// person, as a product does to its buyer.
func (t *tracer) uniteByEquality(a, b *value) {
	refers := func(c catalog.Column) string { return c.Refers }
	isThing := func(v *value) bool {
		return len(v.copies) == 1 && t.origins[v.copies[0]].labels.Referenced() &&
			!t.people.get(t.personOf(v.copies)).keyed
	}
	key := t.keyOf(a)
	samePerson := key != "" && key == t.keyOf(b)
	thing := t.commonLabel(a, refers)
	ownedThing := thing != "" && thing == t.commonLabel(b, refers) && isThing(a) != isThing(b)
	if samePerson || ownedThing {
		t.people.unite(t.personOf(a.copies), t.personOf(b.copies))
	}
}

// groupPersons returns the persons whose keys are among the grouping keys, and who are thus the same in all rows of a
// group.
func (t *tracer) groupPersons(keys []*value) (persons set) {
	for _, key := range keys {
		if t.keyOf(key) != "" {
			persons = persons.with(set{t.personOf(key.copies)})
		}
	}
	return persons
}

// grouped returns a flow after its rows have been grouped. The values of any person who is not constant within a group
// become those of several persons.
func (t *tracer) grouped(f flow, groupPersons set) flow {
	return t.mapPersons(f, func(number int) int {
		if number == 0 || groupPersons.has(number) {
			return number
		}
		return catalog.Several
	})
}

// mapPersons returns a flow from the same columns, with each origin's person mapped by to.
func (t *tracer) mapPersons(f flow, to func(number int) int) flow {
	return flow{
		direct:  t.mapOriginPersons(f.direct, to),
		counted: f.counted,
		shared:  t.mapOriginPersons(f.shared, to),
		keys:    t.mapOriginPersons(f.keys, to),
		summary: f.summary,
	}
}

// mapOriginPersons maps each origin's person by to. An origin whose person changes is replaced by a clone.
func (t *tracer) mapOriginPersons(origins set, to func(number int) int) (result set) {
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

// unionPersons numbers the persons of columns whose rows come from several relations, as in a union. columns[i][j] is
// the person of column i in relation j. Two columns get the same number if they are about the same person in every
// relation in which both are about anyone.
func unionPersons(columns [][]int) []int {
	var known [][]int
	numbers := make([]int, len(columns))
	// Columns with the fewest gaps go first, so that a column that is about nobody in some relations can join a person
	// who is in all of them.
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
			numbers[i] = 1 + slices.IndexFunc(known, fits)
			if numbers[i] == 0 {
				known = append(known, columns[i])
				numbers[i] = len(known)
			}
		}
	}
	return numbers
}
