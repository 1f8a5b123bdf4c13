package erasure

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/sqltext"
)

// Screen removes erased people from a relation's rows.
type Screen struct {
	relation catalog.Relation
	flags    []string
	// Deleted and Redacted are SQL conditions over Flagged, for whether a row is deleted, and whether it is redacted.
	Deleted, Redacted string
	blanked           map[string]string // by column, the flag under which it becomes NULL
}

// Screen returns nil if the relation can hold no erased person. Rows about them are deleted if deleting is
// set. Otherwise, and where a row only mentions them, their personal columns become NULL.
func (f Finder) Screen(r catalog.Relation, deleting bool) *Screen {
	matches := f.Matches(r)
	if len(matches) == 0 {
		return nil
	}
	s := &Screen{relation: r, Deleted: "false", Redacted: "false", blanked: map[string]string{}}
	for _, person := range slices.Sorted(maps.Keys(matches)) {
		flag := fmt.Sprintf("sluice_erased_%d", person)
		s.flags = append(s.flags, matches[person]+" AS "+flag)
		if deleting && !Mentioned(r, person) {
			s.Deleted += " OR " + flag
			continue
		}
		for _, c := range r.Columns {
			if c.Person == person && Personal(c) {
				s.blanked[c.Name] = flag
				s.Redacted += " OR " + flag + " AND " + sqltext.Name(c.Name) + " IS NOT NULL"
			}
		}
	}
	return s
}

// Needing makes the screen also delete the rows in which one of the columns would become NULL. It returns s.
func (s *Screen) Needing(columns []string) *Screen {
	for _, name := range columns {
		if c, _ := s.relation.Column(name); s.blanked[c.Name] != "" {
			s.Deleted += " OR " + s.blanked[c.Name]
		}
	}
	return s
}

// Flagged returns a FROM item with the rows of a SELECT, and a flag for each person in a row that says whether they
// were erased.
func (s *Screen) Flagged(selectSQL string) string {
	return "(SELECT *, " + strings.Join(s.flags, ", ") + " FROM (\n" + selectSQL + "\n))"
}

// Count returns SQL for how many rows of a SELECT are deleted, and how many redacted.
func (s *Screen) Count(selectSQL string) string {
	return "SELECT " + strings.Join(s.Counts(), ", ") + " FROM " + s.Flagged(selectSQL)
}

// Counts returns the two aggregates of Count, which read Flagged.
func (s *Screen) Counts() []string {
	return []string{
		fmt.Sprintf("count(*) FILTER (%s)", s.Deleted),
		fmt.Sprintf("count(*) FILTER (NOT (%s) AND (%s))", s.Deleted, s.Redacted),
	}
}

// Apply returns a SELECT of the rows that remain, redacted.
func (s *Screen) Apply(selectSQL string) string {
	return s.ApplyKeeping(selectSQL)
}

// ApplyKeeping is like Apply, and passes on some further columns after the relation's.
func (s *Screen) ApplyKeeping(selectSQL string, further ...string) string {
	columns := make([]string, len(s.relation.Columns))
	for i, c := range s.relation.Columns {
		columns[i] = sqltext.Name(c.Name)
		if s.blanked[c.Name] != "" {
			columns[i] = fmt.Sprintf("CASE WHEN NOT %s THEN %s END AS %[2]s", s.blanked[c.Name], columns[i])
		}
	}
	columns = append(columns, further...)
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + s.Flagged(selectSQL) + " WHERE NOT (" + s.Deleted + ")"
}
