package lake

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/policy"
)

// rulesKey names the node that says which rules are in force. Every commit is conditional on it.
var rulesKey = catalog.Key{Kind: "setting", ID: "rules"}

// storedRules identifies the policy, zones, users, tags and table settings with which the latest run started.
type storedRules struct {
	Digest string `json:"digest"`
}

// AliasesInUseKey marks a catalog that has no names of protected files in clear. Format version 1 lacks the mark.
var AliasesInUseKey = catalog.Key{Kind: "setting", ID: "aliases"}

// HasRun reports whether any run has ever started on the lake.
func (l *Lake) HasRun(ctx context.Context) (bool, error) {
	_, revision, err := catalog.Read[storedRules](ctx, l.Catalog, rulesKey)
	return revision > 0, err
}

// RulesChangedError means that a run has started under other rules than the ones that judged a commit.
type RulesChangedError struct {
	activity string
}

func (e *RulesChangedError) Error() string {
	return "the policy, zones or users changed while " + e.activity + " ran, so it was not committed; run it again"
}

// IsRulesChanged reports whether an error is, or wraps, a *RulesChangedError.
func IsRulesChanged(err error) bool {
	_, changed := errors.AsType[*RulesChangedError](err)
	return changed
}

// Gate makes the approvals for one activity, such as a run or an erasure, under one version of the project's rules.
// Before its approvals can commit, Pin or Adopt must tie it to the rules that the catalog has in force.
type Gate struct {
	lake       *Lake
	definition *definition.Project
	guard      *access.Guard
	activity   string
	// revision is the revision of the rules node that commits require.
	revision atomic.Int64
}

// unpinned is a revision that no node has.
const unpinned = -1

// NewGate returns a gate that is not pinned yet. The activity is for messages, as in "the erasure".
func (l *Lake) NewGate(declared *definition.Project, guard *access.Guard, activity string) *Gate {
	g := &Gate{lake: l, definition: declared, guard: guard, activity: activity}
	g.revision.Store(unpinned)
	return g
}

func (g *Gate) rules() storedRules {
	d := g.definition
	return storedRules{Digest: Digest(g.guard.Policy.Digest(), d.Zones, d.Users, d.Tables, d.FollowingTags)}
}

// Pin makes the gate's commits fail if, from now on, a run starts under other rules than the gate's.
func (g *Gate) Pin(ctx context.Context) error {
	_, revision, err := catalog.Read[storedRules](ctx, g.lake.Catalog, rulesKey)
	if err != nil {
		return err
	}
	g.revision.Store(revision)
	return nil
}

// Adopt pins the gate for a run, and commits the given nodes with that. If replace is set, or the lake is new, it also
// puts the gate's rules in force, which stops the commits of whatever is running under other rules.
func (g *Gate) Adopt(ctx context.Context, replace bool, nodes []catalog.Node) error {
	own := g.rules()
	return RetryOnConflict(func() error {
		current, revision, err := catalog.Read[storedRules](ctx, g.lake.Catalog, rulesKey)
		if err != nil {
			return err
		}
		if err := g.lake.CheckStorage(ctx); err != nil {
			return err
		}
		change := catalog.Change{Put: slices.Clone(nodes)}
		change.Expect(rulesKey, revision)
		isNew := revision == 0
		if isNew {
			change.PutJSON(AliasesInUseKey, struct{}{})
			change.PutJSON(provenance.InUseKey, struct{}{})
		}
		if current != own && (replace || isNew) {
			revision++
			change.PutJSON(rulesKey, own)
			for _, zone := range g.definition.Zones {
				change.PutJSON(catalog.Key{Kind: catalog.KindZone, ID: zone.Name}, zone)
			}
		}
		if err := g.lake.Catalog.Commit(ctx, change); err != nil {
			return err
		}
		g.revision.Store(revision)
		return nil
	})
}

// RepinOrFail returns a *RulesChangedError if other rules have been put in force since the gate was pinned.
// If the rules that were put in force are the gate's own, it pins the gate anew.
func (g *Gate) RepinOrFail(ctx context.Context) error {
	current, revision, err := catalog.Read[storedRules](ctx, g.lake.Catalog, rulesKey)
	if err != nil || revision == g.revision.Load() {
		return err
	}
	if current != g.rules() {
		return fault.New(fault.Conflict, "%w", &RulesChangedError{activity: g.activity})
	}
	if err := g.lake.CheckStorage(ctx); err != nil {
		return err
	}
	g.revision.Store(revision)
	return nil
}

// Approval is the gate's permission to change a table. Its zero value permits nothing.
type Approval struct {
	gate   *Gate
	entry  catalog.AuditEntry
	permit permit
	// conditions has the revisions of the metadata that the gate has seen.
	conditions map[catalog.Key]int64
}

// permit is the kind of change that an approval is for.
type permit int

const (
	permitNothing        permit = iota
	permitRows                  // any change to the table that the approval names
	permitLabels                // any change to labels
	permitStricterLabels        // a change to labels that lifts no restriction
)

// Judge asks the policy. It returns the decision as an audit entry, which the caller must record unless Commit does.
// If the decision allows a change to a table, the approval permits that change.
func (g *Gate) Judge(
	ctx context.Context, input policy.Input, planned access.Planned,
) (catalog.AuditEntry, Approval, error) {
	entry, conditions, err := g.guard.JudgePlanned(ctx, input, planned)
	if err != nil || !entry.Allowed {
		return entry, Approval{}, err
	}
	approval := g.newApproval(input, entry)
	approval.conditions = conditions
	return entry, approval, nil
}

// Approve is like Judge, but it records a denial in the audit trail and returns it as an error.
func (g *Gate) Approve(ctx context.Context, input policy.Input) (Approval, error) {
	entry, err := g.guard.JudgeToFinish(ctx, input)
	if err != nil {
		return Approval{}, err
	}
	entry.Outcome = ""
	return g.newApproval(input, entry), nil
}

// ApproveStricterLabels permits adding restrictions. No rule may stand in the way of that, so it asks none.
func (g *Gate) ApproveStricterLabels() Approval {
	return Approval{gate: g, permit: permitStricterLabels}
}

func (g *Gate) newApproval(input policy.Input, entry catalog.AuditEntry) Approval {
	approval := Approval{gate: g, entry: entry}
	switch input.Action {
	case "write":
		// The decision before a step runs only lets it read. Its result must be measured and judged again.
		if input.Phase == "after" {
			approval.permit = permitRows
		}
	case "erase", "maintain", "drop_table", "rename_table":
		approval.permit = permitRows
	case "reclassify":
		approval.permit = permitLabels
	}
	return approval
}

// Entry returns the decision behind the approval, with what has come of it.
func (a Approval) Entry(outcome string) catalog.AuditEntry {
	entry := a.entry
	entry.Outcome = outcome
	return entry
}

// InRun returns the approval with the id of a run in its audit entry.
func (a Approval) InRun(id string) Approval {
	a.entry.Run = id
	return a
}

// covers reports whether the approval permits a mutation.
func (a Approval) covers(m Mutation) bool {
	switch a.permit {
	case permitRows:
		return m.Kind != Relabel && a.entry.Object == m.Next.Name
	case permitLabels:
		return m.Kind == Relabel && hasSameRows(m.Previous, m.Next)
	case permitStricterLabels:
		return m.Kind == Relabel && hasSameRows(m.Previous, m.Next) && keepsRestrictions(m.Previous, m.Next)
	default:
		return false
	}
}

func hasSameRows(previous, next *Table) bool {
	return next.Version == previous.Version && next.MetadataLocation == previous.MetadataLocation &&
		next.Area == previous.Area
}

func keepsRestrictions(previous, next *Table) bool {
	if len(previous.Closed) > 0 && len(next.Closed) == 0 {
		return false
	}
	for _, before := range previous.Columns {
		after, _ := next.Column(before.Name)
		for _, class := range before.Classes {
			if class.Restricted() && !after.Has(class) {
				return false
			}
		}
	}
	return true
}
