package definition

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/internal/suggest"
)

var builtInRoles = []string{
	"admin",
	"steward",
	"engineer",
	"system",
	"data_scientist",
	"domain_expert",
	"business_user",
}

func (b *builder) addTable(f field) {
	n := f.value
	b.project.Tables[b.tableName(f.key, f.at)] = Table{
		Readers:     n.get("readers").texts(),
		OnErase:     onErase(n),
		Retention:   b.retention(n.get("retention")),
		History:     b.span(n.get("history")),
		Schema:      b.schema(n),
		PartitionBy: b.partitions(n.get("partition_by")),
		Delta:       n.get("publish").text() == "delta",
	}
}

// knownRoles returns, sorted, the built-in roles and all that a zone or a table names.
func (p *Project) knownRoles() []string {
	roles := slices.Clone(builtInRoles)
	for _, zone := range p.Zones {
		roles = slices.Concat(roles, zone.Readers, zone.Writers)
		roles = slices.AppendSeq(roles, maps.Keys(zone.Promoters))
	}
	for _, table := range p.Tables {
		roles = append(roles, table.Readers...)
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "everyone" })
}

func (b *builder) addUser(f field, roles []string) {
	if f.value.invalid {
		return
	}
	b.check(f.at, checkLabel("user", f.key))
	if strings.Contains(f.key, ":") {
		b.add(f.at, "the user name %q has a colon, which marks the names that Sluice gives; remove it", f.key)
	}
	b.project.Users[f.key] = b.user(f.value, roles)
}

func (b *builder) user(n *node, roles []string) User {
	user := User{Roles: n.get("roles").texts(), Clearance: []string{}}
	for _, role := range n.get("roles").list() {
		if !slices.Contains(roles, role.text()) {
			b.add(role.at, "unknown role %q%s", role.text(), suggestChoice(role.text(), roles))
		}
	}
	for _, item := range n.get("clearance").list() {
		scope := strings.ToLower(item.text())
		switch source, isSource := strings.CutPrefix(scope, "source."); {
		case isSource:
			names := slices.Sorted(maps.Keys(b.project.Sources))
			if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, source) }) {
				b.add(item.at, "unknown source %q%s", source, suggest.Hint(source, names))
			}
		case strings.Contains(scope, "."):
			scope = b.tableName(scope, item.at)
		case scope != "*":
			b.check(item.at, b.project.checkZone(scope))
		}
		user.Clearance = append(user.Clearance, scope)
	}
	return user
}
