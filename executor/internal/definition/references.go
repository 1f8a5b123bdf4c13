package definition

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/suggest"
)

// link is a declared reference from one source's column to another's.
type link struct {
	from, to         *Source
	column, referent int // indexes into from.Columns and to.Columns
}

// linkSources works out, from subjects, references and `of`, which person each column belongs to.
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
	// kinds holds the kind of person that each source's rows are about. Each round resolves at least one more link of
	// every chain of references.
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
	l.referent = slices.IndexFunc(l.to.Columns, func(c SourceColumn) bool { return strings.EqualFold(c.Name, column) })
	if l.referent < 0 {
		l.referent = len(l.to.Columns)
		l.to.Columns = append(l.to.Columns, SourceColumn{Name: column, At: c.At})
	}
	return l, true
}

// follow labels both ends of a link, and returns the kind of person that it leads to, if any.
func (l link) follow(kinds map[*Source]string) string {
	c, referent := &l.from.Columns[l.column], &l.to.Columns[l.referent]
	id := strings.ToLower("source." + l.to.Name + "." + referent.Name)
	switch {
	case referent.Subject != "":
		c.Subject = referent.Subject
		c.Class = catalog.Identifier
		c.Key, c.Refers = "", ""
		return c.Subject
	case referent.References != "":
	case kinds[l.to] != "":
		referent.Key, referent.Refers = id, ""
	default:
		referent.Refers = id
	}
	c.Key, c.Refers = referent.Key, referent.Refers
	if c.Key == "" {
		return ""
	}
	return kinds[l.to]
}

// assignPersons numbers the persons in a source's row, and returns the kind of the person whom the row is about. Only
// the final call reports problems and inherits on_erase.
func (b *builder) assignPersons(s *Source, links []link, kinds map[*Source]string, final bool) (kind string) {
	// keys lists the columns that identify a person: first the subjects, then the references.
	var subjects, references []int
	kindOf, through := map[int]string{}, map[int]*Source{}
	for _, l := range links {
		kindOf[l.column] = l.follow(kinds)
		through[l.column] = l.to
	}
	for i, c := range s.Columns {
		if c.Subject != "" {
			subjects = append(subjects, i)
			kindOf[i] = c.Subject
		} else if kindOf[i] != "" {
			references = append(references, i)
		}
	}
	keys := slices.Concat(subjects, references)
	// first finds the key that an `of` names: the first of a kind of person, or else a column.
	first := func(kind string, at Position) int {
		n := slices.IndexFunc(keys, func(i int) bool { return kind == "" || kindOf[i] == kind })
		if n < 0 {
			n = slices.IndexFunc(keys, func(i int) bool { return strings.EqualFold(s.Columns[i].Name, kind) })
		}
		if n < 0 && kind != "" && final {
			b.add(
				at,
				"no column of %s says which %s; declare one with `subject: "+
					"%[2]s`, or with a reference that leads to one",
				s.Name,
				kind,
			)
		}
		return n
	}
	owner := first(s.Of, s.At)
	if s.OneRowPerPerson && s.Of == "" {
		owner = -1
		kind = RowPersonPrefix + s.Name
	} else if owner >= 0 {
		kind = kindOf[keys[owner]]
		// A row that belongs to a person through a reference inherits on_erase: if an invoice is retained, so are its
		// lines.
		if final && s.Columns[keys[owner]].Subject == "" {
			s.OnErase = cmp.Or(s.OnErase, b.inheritedOnErase(through[keys[owner]]))
		}
	}
	for i := range s.Columns {
		c := &s.Columns[i]
		n := slices.Index(keys, i)
		if n < 0 && c.Of != "" {
			n = first(c.Of, c.At)
		}
		c.Person = 0
		if n >= 0 && n != owner {
			c.Person = n + 2
		}
	}
	return kind
}

// inheritedOnErase returns a source's on_erase or, if it has none, the first one along its chain of references.
func (b *builder) inheritedOnErase(s *Source) OnErase {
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
