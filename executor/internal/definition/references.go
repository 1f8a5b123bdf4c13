package definition

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/suggest"
)

// link is a declared reference, from one source's column to another's.
type link struct {
	from, to         *Source
	column, referent int
}

// linkSources works out from subjects, references and `of` whose each column is.
func (b *builder) linkSources() {
	links := map[*Source][]link{}
	names := slices.Sorted(maps.Keys(b.project.Sources))
	for _, name := range names {
		s := b.project.Sources[name]
		for i := range len(s.Columns) {
			if l, ok := b.resolve(s, i); ok {
				links[s] = append(links[s], l)
			}
		}
	}
	// A round settles at least one more step of each chain of references.
	kinds := map[*Source]string{}
	for round := range len(names) + 1 {
		before := maps.Clone(kinds)
		for _, name := range names {
			s := b.project.Sources[name]
			kinds[s] = b.assignPersons(s, links[s], kinds, false)
		}
		if round > 0 && maps.Equal(before, kinds) {
			break
		}
	}
	for _, name := range names {
		s := b.project.Sources[name]
		b.assignPersons(s, links[s], kinds, true)
		for i := range s.Columns {
			if c := &s.Columns[i]; c.Unique && c.Subject+c.References == "" && kinds[s] != "" {
				c.Key = strings.ToLower("source." + s.Name + "." + c.Name)
			}
		}
	}
}

// resolve finds what a column references, as SOURCE.COLUMN or through the table that a source is loaded into.
func (b *builder) resolve(s *Source, i int) (l link, ok bool) {
	c := s.Columns[i]
	if c.References == "" {
		return l, false
	}
	source, column, _ := strings.Cut(c.References, ".")
	for _, step := range b.project.Steps() {
		if prefix := step.To + "."; step.From != "" && strings.HasPrefix(strings.ToLower(c.References), prefix) {
			source, column = step.From, c.References[len(prefix):]
		}
	}
	l = link{from: s, to: b.project.Sources[source], column: i}
	if l.to == nil || column == "" {
		b.add(
			c.At,
			"%q names no source's column; write it as SOURCE.COLUMN%s",
			c.References,
			suggest.Hint(source, slices.Collect(maps.Keys(b.project.Sources))),
		)
		return l, false
	}
	if l.referent = slices.IndexFunc(
		l.to.Columns,
		func(c SourceColumn) bool { return strings.EqualFold(c.Name, column) },
	); l.referent < 0 {
		l.referent, l.to.Columns = len(l.to.Columns), append(l.to.Columns, SourceColumn{Name: column, At: c.At})
	}
	return l, true
}

// follow labels both ends of a link, and returns the kind of person that it leads to, if any.
func (l link) follow(kinds map[*Source]string) string {
	c, referent := &l.from.Columns[l.column], &l.to.Columns[l.referent]
	id := strings.ToLower("source." + l.to.Name + "." + referent.Name)
	switch {
	case referent.Subject != "":
		c.Subject, c.Class, c.Key, c.Refers = referent.Subject, catalog.Identifier, "", ""
		return c.Subject
	case referent.References != "":
	case kinds[l.to] != "":
		referent.Key, referent.Refers = id, ""
	default:
		referent.Refers = id
	}
	if c.Key, c.Refers = referent.Key, referent.Refers; c.Key == "" {
		return ""
	}
	return kinds[l.to]
}

// assignPersons numbers the persons of a source's row, and returns the kind of the one whom it is about.
func (b *builder) assignPersons(s *Source, links []link, kinds map[*Source]string, final bool) (kind string) {
	// The columns that tell a person, the subjects first.
	var subjects, references []int
	kindOf, through := map[int]string{}, map[int]*Source{}
	for _, l := range links {
		kindOf[l.column], through[l.column] = l.follow(kinds), l.to
	}
	for i, c := range s.Columns {
		if c.Subject != "" {
			subjects, kindOf[i] = append(subjects, i), c.Subject
		} else if kindOf[i] != "" {
			references = append(references, i)
		}
	}
	keys := slices.Concat(subjects, references)
	first := func(kind string, at Position) int {
		n := slices.IndexFunc(keys, func(i int) bool { return kind == "" || kindOf[i] == kind })
		if n < 0 && kind != "" && final {
			b.add(
				at,
				"no column of %s says which %s; declare one with `subject: %[2]s`, or with a reference that leads to one",
				s.Name,
				kind,
			)
		}
		return n
	}
	owner := first(s.Of, s.At)
	if s.OneRowPerPerson && s.Of == "" {
		owner, kind = -1, "person in "+s.Name
	} else if owner >= 0 {
		kind = kindOf[keys[owner]]
		// The lines of an invoice that must be kept are kept too.
		if parent := through[keys[owner]]; final && s.Columns[keys[owner]].Subject == "" {
			s.OnErase = cmp.Or(s.OnErase, b.inherited(parent))
		}
	}
	for i := range s.Columns {
		c := &s.Columns[i]
		n := slices.Index(keys, i)
		if n < 0 && c.Of != "" {
			n = first(c.Of, c.At)
		}
		if c.Person = 0; n >= 0 && n != owner {
			c.Person = n + 2
		}
	}
	return kind
}

// inherited returns a source's on_erase, or that of the first one with any that its references lead to.
func (b *builder) inherited(s *Source) OnErase {
	for range len(b.project.Sources) {
		i := slices.IndexFunc(
			s.Columns,
			func(c SourceColumn) bool { return c.References != "" && c.Key != "" && c.Person == 0 },
		)
		if s.OnErase.Action != "" || i < 0 {
			break
		}
		l, _ := b.resolve(s, i)
		s = l.to
	}
	return s.OnErase
}
