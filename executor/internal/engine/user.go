package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-data/sluice/internal/sqltext"
)

// User is who asks a query. SQL gets the name as current_user, and an attribute as user_attribute('NAME').
type User struct {
	Name       string
	Attributes map[string]string
}

// macros returns the statements that define those functions.
func (u User) macros() string {
	var statements string
	for _, function := range []string{"current_user", "session_user", "current_role"} {
		statements += "CREATE OR REPLACE MACRO " + function + "() AS " + sqltext.String(u.Name) + "; "
	}
	lookup := "CASE CAST(name AS VARCHAR) WHEN NULL THEN CAST(NULL AS VARCHAR)"
	for _, name := range slices.Sorted(maps.Keys(u.Attributes)) {
		lookup += " WHEN " + sqltext.String(name) + " THEN " + sqltext.String(u.Attributes[name])
	}
	return statements + "CREATE OR REPLACE MACRO user_attribute(name) AS " + lookup + " END"
}

// DeclareUser lets SQL use user_attribute. A step has no user, so a planner lacks that function otherwise.
func (p *Planner) DeclareUser(ctx context.Context) error {
	if p.hasUser {
		return nil
	}
	p.hasUser = true
	// The result must depend on the argument, as it does in a session, or lineage would miss that flow.
	const macro = "CREATE OR REPLACE MACRO user_attribute(name) AS upper(CAST(name AS VARCHAR))"
	return planningError(ctx, p.duck.exec(ctx, macro))
}
