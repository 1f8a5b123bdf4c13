package definition

import (
	"maps"
	"slices"
	"strings"
)

var builtInRoles = []string{"admin", "steward", "engineer", "system", "data_scientist", "domain_expert", "business_user"}

func (b *builder) addTable(f field) {
	b.project.Tables[b.tableName(f.key, f.at)] = Table{Readers: f.value.get("readers").texts()}
}

func (p *Project) knownRoles() []string {
	roles := slices.Clone(builtInRoles)
	for _, zone := range p.Zones {
		roles = append(append(roles, zone.Readers...), zone.Writers...)
		roles = slices.AppendSeq(roles, maps.Keys(zone.Promoters))
	}
	for _, table := range p.Tables {
		roles = append(roles, table.Readers...)
	}
	slices.Sort(roles)
	return slices.DeleteFunc(slices.Compact(roles), func(role string) bool { return role == "everyone" })
}

func (b *builder) addUser(f field, roles []string) {
	if f.value.flawed {
		return
	}
	b.check(f.at, checkLabel("user", f.key))
	user := User{Roles: f.value.get("roles").texts(), Clearance: []string{}}
	for _, role := range f.value.get("roles").list() {
		if !slices.Contains(roles, role.text()) {
			b.add(role.at, "unknown role %q%s", role.text(), choose(role.text(), roles))
		}
	}
	for _, item := range f.value.get("clearance").list() {
		scope := strings.ToLower(item.text())
		if strings.Contains(scope, ".") {
			scope = b.tableName(scope, item.at)
		} else if scope != "*" {
			b.check(item.at, b.project.checkZone(scope))
		}
		user.Clearance = append(user.Clearance, scope)
	}
	b.project.Users[f.key] = user
}
