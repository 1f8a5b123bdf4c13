package executor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/review"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// rehearse checks all steps, and returns their plans by table. It records nothing, since nothing follows from it.
func (p *Project) rehearse(ctx context.Context, who policy.Principal) (Report, map[string]*plan, error) {
	r, plans := p.newRun(who, RunOptions{}), map[string]*plan{}
	if len(p.definition.Pipelines) == 0 {
		return r.report, plans, nil
	}
	r.checkOnly, r.planned = true, func(found *plan) { plans[found.To] = found }
	report, err := r.execute(ctx, nil)
	return report, plans, err
}

func (l lakeView) TestPolicy(ctx context.Context) ([]policy.TestResult, error) {
	return policy.RunTests(ctx, l.dir, policySettings(l.definition.Policy))
}

func (l lakeView) Explain(ctx context.Context, who policy.Principal, name string) (e contract.Explanation, err error) {
	if err := l.guard.Permit(ctx, who, "validate", name); err != nil {
		return e, err
	}
	pipeline, _, _ := strings.Cut(name, "/")
	project, err := l.withPipeline(ctx, pipeline)
	if err != nil {
		return e, err
	}
	report, plans, err := project.rehearse(ctx, who)
	var names []string
	found := slices.DeleteFunc(report.Steps, func(s StepReport) bool {
		names = append(names, s.Name)
		return name != s.Name && name != s.Pipeline+"/"+s.Name && !strings.EqualFold(name, s.Target)
	})
	if err != nil || len(found) == 0 {
		return e, cmp.Or(err, fault.New(fault.NotFound, "there is no step %q%s", name, suggest.Hint(name, names)))
	}
	if len(found) > 1 {
		return e, fault.Invalidf("%d steps are called %s; name one as %s/%[2]s", len(found), name, found[0].Pipeline)
	}
	step, p := found[0], plans[found[0].Target]
	e = contract.Explanation{
		Step:       step.Name,
		Status:     string(step.Status),
		Error:      step.Error,
		Violations: step.Violations,
		Waived:     []catalog.Violation{},
	}
	if p == nil {
		return e, nil
	}
	input := p.input
	input.Principal, input.Phase = who, "before"
	judged, err := l.guard.Judge(ctx, input)
	if err != nil {
		return e, err
	}
	input.Waivers = nil
	unwaived, err := l.guard.Judge(ctx, input)
	for _, v := range unwaived.Violations {
		if !slices.ContainsFunc(
			e.Violations,
			func(upheld catalog.Violation) bool { return upheld.Message == v.Message },
		) {
			e.Waived = append(e.Waived, v)
		}
	}
	e.Input, e.Output = judged.Input, p.output.Columns
	return e, err
}

func (l lakeView) Diff(ctx context.Context, who policy.Principal, from, to string) (diff contract.Diff, err error) {
	if err := l.guard.Permit(ctx, who, "review_policy", ""); err != nil {
		return diff, err
	}
	diff = contract.Diff{From: from, To: cmp.Or(to, "the files"), Unjudged: []string{}}
	var views [2]review.View
	for i, revision := range []string{from, to} {
		project := l.Project
		if i == 0 || revision != "" {
			if project, err = l.atRevision(ctx, revision); err != nil {
				return diff, err
			}
		}
		if views[i], err = project.view(ctx, &diff.Unjudged); err != nil {
			return diff, err
		}
	}
	diff.Changes = review.Compare(views[0], views[1])
	return diff, nil
}

// atRevision returns the project under a git revision's definition and policies, with today's data.
func (p *Project) atRevision(ctx context.Context, revision string) (*Project, error) {
	dir, err := os.MkdirTemp("", "sluice-review-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it holds no data
	if err := review.Checkout(ctx, p.dir, revision, dir); err != nil {
		return nil, err
	}
	declared, err := definition.Load(dir)
	if fault.KindOf(err) == fault.NotFound {
		declared, err = definition.Default(p.dir), nil
	}
	var gate *policy.Gate
	if err == nil {
		gate, err = p.guard.Gate.Reload(ctx, dir, policySettings(declared.Policy))
	}
	if err != nil {
		return nil, fmt.Errorf("at %s: %w", revision, err)
	}
	return p.under(declared, gate), nil
}

func (p *Project) view(ctx context.Context, unjudged *[]string) (review.View, error) {
	v := review.View{
		Steps:   map[string]review.Step{},
		Tables:  map[string]catalog.Dataset{},
		Reads:   map[string][]string{},
		Actions: map[string][]string{},
	}
	report, plans, err := p.rehearse(ctx, p.system("review"))
	if err == nil {
		err = p.eachTable(ctx, func(t *table) error {
			v.Tables[t.Name] = t.Dataset
			return nil
		})
	}
	for _, s := range report.Steps {
		step := review.Step{Name: s.Pipeline + "/" + s.Name, Allowed: s.Status == OK, Verdict: string(s.Status)}
		for _, violation := range s.Violations {
			step.Verdict += fmt.Sprintf(" (%s)", strings.TrimSpace(violation.Rule+" "+violation.Column))
		}
		if planned := plans[s.Target]; planned != nil {
			if step.Input = planned.input; step.Allowed {
				v.Tables[s.Target] = planned.next("").Dataset
			}
		}
		if why := step.Name + ": " + masked(s.Error); s.Status == Failed && !slices.Contains(*unjudged, why) {
			*unjudged = append(*unjudged, why)
		}
		v.Steps[s.Target] = step
	}
	for _, who := range p.everybody() {
		allow := func(lists map[string][]string, key string, input policy.Input) {
			var entry catalog.AuditEntry
			if input.Principal = who; err == nil {
				if entry, err = p.guard.Judge(ctx, input); entry.Allowed {
					lists[key] = append(lists[key], who.Name)
				}
			}
		}
		for name, d := range v.Tables {
			if d.Kind != catalog.Sink {
				allow(
					v.Reads,
					name,
					policy.Input{Action: "query", Object: name, Inputs: []policy.Table{p.guard.Input(d)}},
				)
			}
		}
		for _, action := range p.guard.Gate.Actions() {
			if action != "write" {
				allow(v.Actions, action, policy.Input{Action: action})
			}
		}
	}
	return v, err
}

// everybody returns the users, and a member of each of the identity provider's groups.
func (p *Project) everybody() (all []policy.Principal) {
	for name, user := range p.definition.Users {
		all = append(all, principal(name, user))
	}
	if p.definition.OIDC != nil {
		for name, members := range p.definition.OIDC.Groups {
			all = append(all, principal("group:"+name, members))
		}
		for name, user := range p.definition.OIDC.Users {
			all = append(all, principal("oidc:"+name, user))
		}
	}
	slices.SortFunc(all, func(a, b policy.Principal) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
