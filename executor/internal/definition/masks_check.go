package definition

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/suggest"
)

// checkAccess checks the `access` lists against the rest of the definition. What is allowed, but would show readers
// more or less than was meant, gets a note.
func (b *builder) checkAccess() {
	for _, name := range slices.Sorted(maps.Keys(b.project.Tables)) {
		table := b.project.Tables[name]
		if len(table.Access) == 0 {
			continue
		}
		if table.Delta {
			b.add(table.Access[0].At, "%s has `publish: delta`, and a Delta reader would pass no filter or mask; "+
				"remove that or `access`", name)
		}
		b.noteUnwrittenTable(name, table.Access[0].At)
		var admitted []string
		for _, entry := range table.Access {
			b.noteReaders(name, entry, admitted)
			b.noteUnknownAttributes(entry)
			admitted = append(admitted, entry.To...)
		}
	}
}

// noteUnwrittenTable finds a misspelt name, which leaves the table that was meant without its list.
// A table that no step writes is no mistake by itself, since it may be saved or ingested.
func (b *builder) noteUnwrittenTable(name string, at Position) {
	var written []string
	for _, step := range b.project.Steps() {
		written = append(written, step.To)
	}
	if hint := suggest.Hint(name, written); hint != "" && !slices.Contains(written, name) {
		b.note(at, "no step writes %s, so this `access` list may hold for nothing%s", name, hint)
	}
}

// noteReaders finds the readers to whom an entry can never apply. Earlier entries have admitted some already.
func (b *builder) noteReaders(table string, entry Access, admitted []string) {
	known := b.project.knownReaders()
	zoneName, _, _ := strings.Cut(table, ".")
	for _, reader := range entry.To {
		switch {
		case strings.HasPrefix(reader, "oidc:"):
		case !slices.Contains(known, reader):
			b.note(entry.At, "no user is called %q or has such a role%s", reader, suggest.Hint(reader, known))
		case slices.Contains(admitted, reader) || slices.Contains(admitted, "everyone"):
			b.note(
				entry.At,
				"an earlier entry admits %s already, and the first one holds; put this one before it",
				reader,
			)
		case !b.project.mayAdmit(zoneName, reader):
			b.note(entry.At, "the zone %s does not admit %s, who will see nothing; add their role to its `readers`",
				zoneName, reader)
		}
	}
}

// mayAdmit reports whether a zone admits a user, or anybody who has a role.
func (p *Project) mayAdmit(zoneName, reader string) bool {
	zone, known := p.Zone(zoneName)
	if !known || reader == "everyone" {
		return true
	}
	roles := append([]string{"everyone", reader}, p.Users[reader].Roles...)
	for _, user := range p.everyUser() {
		if slices.Contains(user.Roles, reader) {
			roles = append(roles, user.Roles...)
		}
	}
	return slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(zone.Readers, role) })
}

var attributeUse = regexp.MustCompile(`(?i)\buser_attribute\(\s*'([^']*)'\s*\)`)

func (b *builder) noteUnknownAttributes(entry Access) {
	var known []string
	for _, user := range b.project.everyUser() {
		known = slices.AppendSeq(known, maps.Keys(user.Attributes))
	}
	if b.project.OIDC != nil {
		known = slices.AppendSeq(known, maps.Keys(b.project.OIDC.AttributeClaims))
	}
	for _, use := range attributeUse.FindAllStringSubmatch(entry.Rows, -1) {
		if name := use[1]; !slices.Contains(known, name) {
			b.note(entry.At, "no user has the attribute %q, so it is always NULL%s", name, suggest.Hint(name, known))
		}
	}
}

// everyUser returns the definition's users, and the people and groups of its identity provider.
func (p *Project) everyUser() []User {
	users := slices.Collect(maps.Values(p.Users))
	if p.OIDC != nil {
		users = slices.AppendSeq(users, maps.Values(p.OIDC.Groups))
		users = slices.AppendSeq(users, maps.Values(p.OIDC.Users))
	}
	return users
}

// knownReaders returns the users' names, the built-in roles, and the roles that somebody has.
func (p *Project) knownReaders() []string {
	known := slices.Concat(builtInRoles, []string{"everyone"}, slices.Sorted(maps.Keys(p.Users)))
	for _, user := range p.everyUser() {
		known = append(known, user.Roles...)
	}
	return known
}
