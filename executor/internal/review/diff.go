package review

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/snapshot"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Diff compares what the project allows at two git revisions. If to is "", it stands for the files as they are.
func (r *Reviewer) Diff(ctx context.Context, who policy.Principal, from, to string) (contract.Diff, error) {
	if err := r.Guard.Permit(ctx, who, "review_policy", ""); err != nil {
		return contract.Diff{}, err
	}
	diff := contract.Diff{From: from, To: cmp.Or(to, "the files"), Unjudged: []string{}}
	earlier, err := r.atRevision(ctx, from)
	if err != nil {
		return diff, err
	}
	before, err := viewOf(ctx, earlier, &diff)
	if err != nil {
		return diff, err
	}
	later := r.Runners.Under(r.Definition, r.Guard.Policy)
	if to != "" {
		if later, err = r.atRevision(ctx, to); err != nil {
			return diff, err
		}
	}
	after, err := viewOf(ctx, later, &diff)
	if err != nil {
		return diff, err
	}
	diff.Changes = Compare(before, after)
	return diff, nil
}

// atRevision returns a runner under a git revision's definition and policies, with today's data.
func (r *Reviewer) atRevision(ctx context.Context, revision string) (*runner.Runner, error) {
	dir, err := os.MkdirTemp("", "sluice-review-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it holds no data
	if err := Checkout(ctx, r.Lake.Dir, revision, dir); err != nil {
		return nil, err
	}
	project, err := definition.Load(dir)
	if fault.KindOf(err) == fault.NotFound {
		project = definition.Default(r.Lake.Dir)
	} else if err != nil {
		return nil, fmt.Errorf("at %s: %w", revision, err)
	}
	// Registered sources are in no revision. They belong on both sides, or they would show as a change.
	// If they are invalid under this revision, as when it declares a source of the same name, it goes without them.
	if extended, err := r.WithRegistered(ctx, r.Lake, project); err == nil {
		project = extended
	} else if fault.KindOf(err) != fault.Invalid {
		return nil, err
	}
	rules, err := r.Guard.Policy.Reload(ctx, dir, authz.Settings(project.Policy))
	if err != nil {
		return nil, fmt.Errorf("at %s: %w", revision, err)
	}
	return withSnapshotIn(dir, r.Runners.Under(project, rules))
}

// withSnapshotIn returns a runner that prefers the snapshot in a revision's folder to today's, which still serves for
// a revision from before the project had one.
func withSnapshotIn(dir string, today *runner.Runner) (*runner.Runner, error) {
	own, err := snapshot.Read(dir)
	if err != nil || own.Version == 0 {
		return today, err
	}
	then := *today
	then.Snapshot = &snapshot.Use{Always: today.Snapshot.Always, Read: func() (contract.Snapshot, error) {
		current, err := today.Snapshot.Read()
		return snapshot.New(slices.Concat(own.Sources, current.Sources)), err
	}}
	return &then, nil
}

// viewOf works out what one version of the project allows. It lists the steps that cannot be planned in the diff.
func viewOf(ctx context.Context, version *runner.Runner, diff *contract.Diff) (View, error) {
	view := View{
		Steps:   map[string][]Step{},
		Tables:  map[string]catalog.Dataset{},
		Reads:   map[string][]string{},
		Actions: map[string][]string{},
		Beneath: map[string][]string{},
		Masks:   map[Reading]Mask{},

		Provenance:    map[catalog.Key]provenance.Graph{},
		Purposes:      version.Guard.Purposes,
		FollowingTags: version.Guard.FollowingTags,
		Budgets:       version.Definition.Policy.PrivacyBudgets,
	}
	report, plans, err := version.Plans(ctx, authz.System(version.Definition, "review"))
	if err != nil {
		return view, err
	}
	diff.FromSnapshot = slices.Compact(slices.Sorted(slices.Values(append(diff.FromSnapshot, report.FromSnapshot...))))
	err = version.Lake.EachTable(ctx, func(t *lake.Table) error {
		view.setTable(t)
		return nil
	})
	if err != nil {
		return view, err
	}
	for _, checked := range report.Steps {
		view.addStep(checked, plans[checked.FullName()])
		reason := checked.FullName() + ": " + runner.Mask(checked.Error)
		if checked.Status == step.Failed && !slices.Contains(diff.Unjudged, reason) {
			diff.Unjudged = append(diff.Unjudged, reason)
		}
	}
	users := authz.Users{Definition: version.Definition}
	for _, who := range users.All() {
		if err := view.addRights(ctx, version.Guard, who); err != nil {
			return view, err
		}
	}
	return view, nil
}

// addStep adds a checked step, and the table that it would write. Its plan is nil if it could not be planned.
func (v View) addStep(checked step.Report, plan *step.Plan) {
	s := Step{
		Name:    checked.FullName(),
		Allowed: checked.Status == step.OK,
		Verdict: string(checked.Status),
	}
	for _, violation := range checked.Violations {
		if cause := " (" + ruleAndColumns(violation) + ")"; !strings.Contains(s.Verdict, cause) {
			s.Verdict += cause
		}
	}
	for _, warning := range checked.Warnings {
		s.Warnings = append(s.Warnings, ruleAndColumns(warning))
	}
	if plan != nil {
		s.Input = plan.PolicyInput
		if s.Allowed {
			v.setTable(plan.NextVersion())
		}
	}
	v.Steps[checked.Target] = append(v.Steps[checked.Target], s)
}

func (v View) setTable(t *lake.Table) {
	v.Tables[t.Name] = t.Dataset
	if t.Provenance != nil {
		v.Provenance[catalog.VersionKey(t.Name, t.Version)] = t.Provenance
	}
	if view := t.Memory.View; view != nil {
		v.Beneath[t.Name] = view.Tables
	}
}

// isLimited is like query.Reader.IsLimited, for the tables of the view.
func (v View) isLimited(guard *access.Guard, table string, depth int) bool {
	if guard.IsLimited(table) || depth > 0 && guard.IsLeftOpen(v.Tables[table]) {
		return true
	}
	isLimited := func(name string) bool { return v.isLimited(guard, lineage.Unversioned(name), depth+1) }
	return depth < len(v.Beneath) && slices.ContainsFunc(v.Beneath[table], isLimited) // views may form a cycle
}

// addRights asks the gate which tables a principal may read, and which actions they may take.
func (v View) addRights(ctx context.Context, guard *access.Guard, who policy.Principal) error {
	for name, table := range v.Tables {
		if table.Kind == catalog.Sink {
			continue
		}
		read := guard.MaskableInput(table)
		read.Limited = v.isLimited(guard, name, 0)
		query := policy.Input{Action: "query", Principal: who, Object: name, Inputs: []policy.Table{read}}
		decision, _, err := guard.JudgePlanned(ctx, query, access.Planned{Versions: v.Provenance})
		if err != nil {
			return err
		}
		if decision.Allowed {
			v.Reads[name] = append(v.Reads[name], who.Name)
		}
		for _, entry := range decision.Access {
			// Whoever may review the policy may read the definition, and so the filter's literals.
			entry.Rows = guard.Access[name][entry.Entry-1].Rows
			v.Masks[Reading{who.Name, name}] = Mask{Access: entry, Attributes: who.Attributes}
		}
	}
	for _, action := range guard.Policy.Actions() {
		if action == "write" {
			continue // a write is judged with its step
		}
		decision, err := guard.Judge(ctx, policy.Input{Action: action, Principal: who})
		if err != nil {
			return err
		}
		if decision.Allowed {
			v.Actions[action] = append(v.Actions[action], who.Name)
		}
	}
	return nil
}

// ruleAndColumns names a violation or a warning, whatever figures its message has.
func ruleAndColumns(v catalog.Violation) string {
	columns := cmp.Or(strings.Join(v.Columns, ", "), v.Column)
	return strings.TrimSpace(v.Rule + " " + columns)
}
