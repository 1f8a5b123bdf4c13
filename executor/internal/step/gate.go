package step

import (
	"cmp"
	"context"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/policy"
)

// policyInput describes the plan to the gate. It gathers facts, and leaves every decision to the rules.
func (p *Plan) policyInput() policy.Input {
	input := policy.Input{
		Action: "write",
		Object: p.To,
		SQL:    p.Statement.Masked,
		Inputs: p.Run.Reader.PolicyTables(p.Inputs, p.Feedback),
		Target: authz.Target(p.Result, p.Area),
		Step: &policy.Step{
			Pipeline:   p.Pipeline,
			Name:       p.Name,
			Mode:       p.Mode,
			Origin:     authz.Origin(p.Submitted),
			Type:       TypeOf(p.Step, p.zone),
			Operations: p.operations,
		},
	}
	if p.Load != nil {
		input.Source = p.Source.Name
		input.Step.ProtectedSource = p.Load.Protected
	}
	if p.Sink != nil {
		input.Step.Sink = &policy.Sink{Kind: p.Sink.Kind(), FromAPI: p.Sink.FromAPI}
	}
	if p.Command != nil {
		input.Step.Command = p.Command.Run[0]
	}
	if p.Block != nil {
		input.Anonymize = p.Block.Policy()
	}
	authz.AddWaivers(&input, p.Run.Definition, p.Waivers)
	return input
}

// judge asks the gate about the plan: before the step runs if measured is nil, and otherwise about its result.
//
// It reports and records a denial, and returns errDenied. A decision that allows the step is the caller's to record,
// with what has come of it.
func (p *Plan) judge(
	ctx context.Context, measured *policy.Measured, report *Report,
) (catalog.AuditEntry, lake.Approval, error) {
	r := p.Run
	input := p.PolicyInput
	input.Principal = r.Principal
	input.Measured = measured
	input.Phase = "before"
	if measured != nil {
		input.Phase = "after"
	}
	decision, approval, err := r.Gate.Judge(ctx, input)
	if err != nil {
		return decision, approval, err
	}
	// A check is not kept as a run, and has attempted nothing.
	if r.Mode == Check {
		decision.Outcome = audit.Checked
	} else {
		decision.Run = r.ID
	}
	if decision.Allowed {
		return decision, approval.InRun(r.ID), nil
	}
	decision.Outcome = cmp.Or(decision.Outcome, audit.Denied)
	r.Journal.add(decision)
	report.Status = Denied
	report.Violations = decision.Violations
	return decision, approval, errDenied
}

// judge has the gate judge the staged result by its measurements, and keeps the approval for the commit.
func (s *Staged) judge(ctx context.Context, measured *policy.Measured) (err error) {
	measured.Expectations = s.Table.Expectations
	s.measured = measured
	s.report.Anonymity = measured.Anonymity
	_, s.approval, err = s.Plan.judge(ctx, measured, s.report)
	return err
}
