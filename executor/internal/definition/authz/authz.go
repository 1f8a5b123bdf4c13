// Package authz translates a project's definition into the terms of the policy gate: principals, zones and settings.
package authz

import (
	"os"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/policy"
)

// Settings returns the thresholds that a definition sets, which replace the built-in policy's own.
func Settings(declared definition.Policy) map[string]any {
	// Only the operator may allow programs, so this comes from the environment and not from the definition.
	settings := map[string]any{"allow_commands": os.Getenv("SLUICE_ALLOW_COMMANDS") == "1"}
	if declared.MinK > 0 {
		settings["min_k"] = declared.MinK
	}
	if declared.MinL > 0 {
		settings["min_l"] = declared.MinL
	}
	if declared.MatchShare > 0 {
		settings["match_share"] = declared.MatchShare
	}
	if declared.ManyMatches > 0 {
		settings["many_matches"] = declared.ManyMatches
	}
	if declared.ManyMatchesShare > 0 {
		settings["many_matches_share"] = declared.ManyMatchesShare
	}
	if len(declared.Enforce) > 0 {
		settings["enforce"] = declared.Enforce
	}
	if declared.MaxUnique != nil {
		settings["max_unique"] = *declared.MaxUnique
	}
	if len(declared.PrivacyBudgets) > 0 {
		settings["privacy_budget"] = budgetSettings(declared.PrivacyBudgets)
	}
	return settings
}

// NewGuard returns a guard that judges by a compiled policy, and by a definition's zones, tags, readers, purposes
// and `access` lists.
func NewGuard(declared *definition.Project, gate *policy.Gate, store catalog.Store, trail *audit.Trail) *access.Guard {
	guard := &access.Guard{
		Policy:  gate,
		Trail:   trail,
		Store:   store,
		Zones:   declared.Zones,
		Readers: map[string][]string{},
		Access:  map[string][]catalog.Access{},

		Purposes:      map[string][]string{},
		MeantFor:      declared.SideTables(),
		FollowingTags: declared.FollowingTags,
	}
	for name, table := range declared.Tables {
		guard.Readers[name] = table.Readers
		guard.Access[name] = accessList(table.Access)
		if len(table.Purposes) > 0 {
			guard.Purposes[name] = table.Purposes
		}
	}
	// Rows that were meant for a table need clearance as it does, even where both are open.
	for side, main := range guard.MeantFor {
		if len(guard.Purposes[side]) == 0 && len(guard.Purposes[main]) > 0 {
			guard.Purposes[side] = guard.Purposes[main]
		}
	}
	return guard
}

func accessList(declared []definition.Access) []catalog.Access {
	var list []catalog.Access
	for i, entry := range declared {
		masks := map[string]string{}
		for _, mask := range entry.Masks {
			masks[mask.Column] = mask.MaskText()
		}
		list = append(list, catalog.Access{Entry: i + 1, To: entry.To, Rows: entry.Rows, Columns: masks})
	}
	return list
}

// Target describes the table that a result is written to.
func Target(result catalog.Relation, area catalog.Area) *policy.Target {
	zone, _, _ := strings.Cut(result.Name, ".")
	target := &policy.Target{
		Name:       result.Name,
		Zone:       zone,
		Area:       area,
		Influences: append([]catalog.Influence{}, result.Influences...),
	}
	for _, c := range result.Columns {
		target.Columns = append(target.Columns, policy.Column{Column: c, Nested: coltype.Nested(c.Type)})
	}
	return target
}

// AddWaivers adds a step's waivers to an input, each with the roles of the user who approved it.
func AddWaivers(input *policy.Input, declared *definition.Project, waivers []catalog.Waiver) {
	for _, w := range waivers {
		roles := append([]string{}, declared.Users[w.ApprovedBy].Roles...)
		input.Waivers = append(input.Waivers, policy.Waiver{Waiver: w, ApproverRoles: roles})
		input.Today = time.Now().UTC().Format(time.DateOnly)
	}
}

// Origin is how the gate names where a step came from: over the API, or from the project's files.
func Origin(submitted bool) string {
	if submitted {
		return "api"
	}
	return "files"
}
