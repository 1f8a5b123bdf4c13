package onboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/personal/detect"
	"github.com/sluice-data/sluice/executor/internal/personal/propose"
)

// An erasure deletes the rows that are about a person, and only blanks the key in those that mention them. A foreign
// key does not say which of the two it means, so this file guesses from names.

// belonging says whom a table's rows are about.
type belonging struct {
	// kind is the kind of person, or "" if the rows are about nobody.
	kind string
	// isPeople is set if each row is a person, whose key is the table's. Otherwise owner leads to the person.
	isPeople bool
	owner    *link
	// rank and distance decide between several people in a row. The least wins.
	rank, distance int
	// mention is set if the rows are about nobody, but this link leads to somebody.
	mention *link
}

// The ranks. An order is about its customer, and only mentions the clerk who took it.
const (
	servedRank = iota
	plainRank
	unknownRank
	staffRank
)

var (
	// roles are words in the name of a key to somebody who only deals with the row.
	roles = wordSet("by manager supervisor boss head lead rep agent assignee assigned approver reviewer reports " +
		"creator modifier updater editor bearbeiter")
	// organisations are not people, and are nobody's, though they may have a contact's name or an owner.
	organisations = wordSet("company organisation organization org tenant workspace team group department dept " +
		"store shop branch office warehouse site supplier vendor shipper carrier manufacturer publisher bank school " +
		"firma filiale abteilung lieferant")
)

func rankOf(kind string) int {
	switch kind {
	case "":
		return unknownRank
	case "employee":
		return staffRank
	case "user", "person":
		return plainRank
	}
	return servedRank
}

// findPeople works out each table's belonging. Tables that are named after people come first. Of the tables that
// lead to none of those, one with people's names in it, such as actor, has people of its own.
func (s *schema) findPeople() {
	kinds := nameSet{}
	s.markPeople(kinds, (*table).isNamedAfterPeople)
	s.markPeople(kinds, func(t *table) bool { return t.mayCopy != nil && !t.isPeople })
	s.spreadOwners()
	s.markPeople(kinds, func(t *table) bool {
		leadsToOthers := func(l *link) bool { return l.to != t && t.canBelongThrough(l) && l.to.describesPeople() }
		return t.describesPeople() && !slices.ContainsFunc(t.links, leadsToOthers)
	})
	s.spreadOwners()
	s.spreadMentions()
}

// markPeople gives each table of people a kind of its own, since two tables may have one key for different people.
// The likeliest original gets the plain name. A copy gets its kind through its link to the original.
func (s *schema) markPeople(kinds nameSet, hasPeople func(*table) bool) {
	found := slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool { return t.copyOf != nil || !hasPeople(t) })
	for _, t := range s.originalsFirst(found) {
		known := propose.Person(t.noun())
		kind := cmp.Or(known, singular(t.name))
		if kinds[kind] {
			kind = singular(t.name)
		}
		t.belonging = belonging{kind: kinds.take(kind), isPeople: true, rank: rankOf(known)}
	}
}

// isNamedAfterPeople is false for a table such as project_members, which only says more about another table's people.
func (t *table) isNamedAfterPeople() bool {
	kind := propose.Person(t.noun())
	if kind == "" || len(t.key) == 0 {
		return false
	}
	return !slices.ContainsFunc(t.links, func(l *link) bool {
		other := propose.Person(l.to.noun())
		if l.to == t || other == "" || !t.canBelongThrough(l) {
			return false
		}
		isInKey := !slices.ContainsFunc(l.columns, func(c string) bool { return !slices.Contains(t.key, c) })
		isLookedAfter := other == "employee" && kind != other
		return isInKey || !isLookedAfter && !propose.DescribesPeople(t.LakeColumns())
	})
}

func (t *table) describesPeople() bool {
	return t.kind == "" && len(t.key) > 0 && !organisations[t.noun()] && propose.DescribesPeople(t.LakeColumns())
}

// canBelongThrough reports whether a link may say whose the table's rows are.
func (t *table) canBelongThrough(l *link) bool {
	if t.copyOf != nil {
		return l == t.copyOf
	}
	words := detect.Words(strings.Join(l.columns, " "))
	return !organisations[t.noun()] && !slices.ContainsFunc(words, func(word string) bool { return roles[word] })
}

// leadsToPerson reports whether an erasure can follow the link. It cannot pass through a table that is not loaded.
func (l *link) leadsToPerson() bool { return l.subject() != "" || l.to.kind != "" && l.to.loaded }

// subject returns the kind of person whose key a link holds, or "". The link may lead to a copy of that key.
func (l *link) subject() string {
	way := []*link{l}
	for i := 0; i < len(way); i++ {
		to, referenced := way[i].to, way[i].referenced
		if to.isPeople && slices.Equal(referenced, to.key) {
			return to.kind
		}
		isKnown := func(l *link) bool { return slices.Contains(way, l) }
		way = append(way, slices.DeleteFunc(to.linksFrom(referenced...), isKnown)...)
	}
	return ""
}

// spreadOwners gives each table the best of the people that its links lead to. A table changes its owner only for a
// better one, and never for one that leads back to it, so this ends.
func (s *schema) spreadOwners() {
	for changed := true; changed; {
		changed = false
		for _, t := range s.tables {
			for _, l := range t.links {
				if t.isPeople || !t.canBelongThrough(l) || !l.leadsToPerson() || l.passesThrough(t) {
					continue
				}
				if offer := t.belongingThrough(l); t.owner == nil || offer.isBetterThan(t.belonging) {
					t.belonging = offer
					changed = true
				}
			}
		}
	}
	for _, t := range s.tables {
		if t.owner != nil {
			t.kind = t.owner.kind() // a table on the way may have found a better owner since
		}
	}
}

// kind returns the kind of person that a link leads to.
func (l *link) kind() string {
	if kind := l.subject(); kind != "" || l.to.owner == nil {
		return cmp.Or(kind, l.to.kind)
	}
	return l.to.owner.kind()
}

func (l *link) passesThrough(t *table) bool {
	return l != nil && (l.to == t || l.to.owner.passesThrough(t))
}

func (t *table) belongingThrough(l *link) belonging {
	b := belonging{kind: l.kind(), owner: l, rank: l.to.rank, distance: l.to.distance + 1}
	if l.to.kind == "" { // it only holds a copy of somebody's key
		b.rank = unknownRank
	}
	// An employee who is a row of person still ranks as an employee.
	if kind := propose.Person(t.noun()); kind != "" {
		b.rank = rankOf(kind)
	}
	return b
}

func (b belonging) isBetterThan(other belonging) bool {
	return cmp.Or(cmp.Compare(b.rank, other.rank), cmp.Compare(b.distance, other.distance)) < 0
}

// spreadMentions finds the tables that are about nobody and yet lead to a person, as a store leads to its manager.
// A definition counts their rows as that person's, so they get `on_erase: redact`, and so do those that lead to them.
// A table with restricted values of its own does not follow: an erasure of the manager would blank them.
func (s *schema) spreadMentions() {
	for _, t := range s.tables {
		i := slices.IndexFunc(t.links, func(l *link) bool { return l.isDeclarable() && l.leadsToPerson() })
		if t.kind == "" && i >= 0 {
			t.mention = t.links[i]
		}
	}
	for changed := true; changed; {
		changed = false
		for _, t := range s.tables {
			i := slices.IndexFunc(t.links, func(l *link) bool { return l.isDeclarable() && l.leadsToMention() })
			if t.kind == "" && t.mention == nil && i >= 0 && !t.hasRestrictedValues() {
				t.mention = t.links[i]
				changed = true
			}
		}
	}
}

// isDeclarable reports whether a link that is not its table's owner gets into the definition.
func (l *link) isDeclarable() bool { return !l.isComposite() || l.subject() != "" }

func (l *link) leadsToMention() bool { return l.to.mention != nil && l.to.loaded }

func (t *table) hasRestrictedValues() bool {
	return slices.ContainsFunc(t.columns, func(c Column) bool { return c.Class.Restricted() && !t.isKeyPart(c.Name) })
}

func (t *table) isKeyPart(column string) bool {
	return slices.Contains(t.key, column) || t.isLinked(column)
}

// noteUnreachable names the tables with personal data in which an erasure cannot find a person by their key.
func (s *schema) noteUnreachable() {
	var names []string
	for _, t := range s.tables {
		if t.loaded && t.kind == "" && slices.ContainsFunc(t.source.Columns, isPersonalValue) {
			names = append(names, t.name)
		}
	}
	if len(names) > 0 {
		s.note("no key says whose the personal data in %s is, so an erasure by key does not reach it",
			strings.Join(names, ", "))
	}
}
