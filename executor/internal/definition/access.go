package definition

import (
	"encoding/json"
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
	name := b.tableName(f.key, f.at)
	b.project.Tables[name] = Table{
		Access:      b.accessList(n.get("access"), name),
		Readers:     n.get("readers").texts(),
		Purposes:    b.purposes(n, name),
		OnErase:     onErase(n),
		Retention:   b.retention(n.get("retention")),
		History:     b.span(n.get("history")),
		Freshness:   b.span(n.get("freshness")),
		Schema:      b.schema(n),
		PartitionBy: b.partitions(n.get("partition_by")),
		Delta:       n.get("publish").text() == "delta",
		RenamedFrom: b.renamedFrom(n.get("renamed_from"), name),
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
		for _, entry := range table.Access {
			roles = append(roles, entry.To...)
		}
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
	user := User{Roles: n.get("roles").texts(), Clearance: []string{}, Attributes: attributes(n.get("attributes"))}
	for _, role := range n.get("roles").list() {
		if !slices.Contains(roles, role.text()) {
			b.add(
				role.at,
				"unknown role %q%s (a role of your own exists once `readers`, `writers` or `access` names it)",
				role.text(),
				suggestChoice(role.text(), roles),
			)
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

// attributes reads a user's attributes as they are written, so that 010 keeps its zero. A list becomes a JSON array.
func attributes(n *node) map[string]string {
	if n == nil {
		return nil
	}
	byName := map[string]string{}
	for _, f := range n.entries() {
		if _, isList := f.value.value.([]any); !isList {
			byName[f.key] = f.value.written
			continue
		}
		items := []string{}
		for _, item := range f.value.list() {
			items = append(items, item.written)
		}
		encoded, _ := json.Marshal(items) // strings always encode
		byName[f.key] = string(encoded)
	}
	return byName
}
