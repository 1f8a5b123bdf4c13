package step

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/report"
	"github.com/sluice-data/sluice/executor/internal/query"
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
			Pipeline:    p.Pipeline,
			Name:        p.Name,
			Mode:        p.DeclaredMode(),
			Origin:      authz.Origin(p.Submitted),
			Type:        TypeOf(p.Step, p.zone),
			Operations:  p.operations,
			Summaries:   p.summaries(),
			Upload:      len(p.Uploaded) > 0,
			Force:       p.Force,
			LostColumns: p.lostColumns,
		},
	}
	if p.Replays {
		input.Step.Mode = "overwrite"
	}
	query.MarkUsed(input.Inputs, p.Inputs, p.Analysis)
	if p.ByHand || p.Submitted || p.Restores {
		input.Target.Author = p.Previous.Author
	}
	// Having written an old version is no right to take the table back from its present author, or from a step.
	if p.Restores && p.Previous.Author != p.Run.Principal.Name {
		input.Inputs[0].Author = ""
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
	if p.isReport() {
		input.Anonymize = report.BlockFacts(p.Anonymize)
	}
	input.Report = p.reportFacts
	authz.AddWaivers(&input, p.Run.Definition, p.Waivers)
	return input
}

// judge asks the gate about the plan: before the step runs if measured is nil, and otherwise about its result.
//
// It reports any warnings. It reports and records a denial, and returns errDenied. A decision that allows the step is
// the caller's to record, with what has come of it.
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
	decision, approval, err := r.Gate.Judge(ctx, input, p.Provenance)
	if err != nil {
		return decision, approval, err
	}
	report.Warnings = mergeWarnings(report.Warnings, decision.Warnings)
	// A check is not kept as a run, and has attempted nothing.
	if r.Mode == Check {
		decision.Outcome = audit.Checked
	} else {
		decision.Run = r.ID
	}
	if decision.Allowed {
		return decision, approval.InRun(r.ID), nil
	}
	return decision, approval, p.deny(decision, report)
}

// deny records and reports a denial, and returns errDenied.
func (p *Plan) deny(decision catalog.AuditEntry, report *Report) error {
	decision.Outcome = cmp.Or(decision.Outcome, audit.Denied)
	p.Run.Journal.add(decision)
	report.Status = Denied
	report.Violations = decision.Violations
	return errDenied
}

// judgeStoredRows shows the gate what was measured when the rows were written, for a step that writes nothing new.
// It reports the warnings that need a measurement, which are still true of the table. It denies an overwrite that
// would be denied if it ran again, as it may be after a tag has been added.
func (p *Plan) judgeStoredRows(ctx context.Context, report *Report) error {
	stored, err := p.Run.Lake.Derivations(ctx, p.To)
	if err != nil {
		return err
	}
	ownRecipe := recipeOf(p.derivation())
	i := slices.IndexFunc(stored.All, func(d lake.Derivation) bool { return d.Ended == 0 && recipeOf(d) == ownRecipe })
	if i < 0 || stored.All[i].Measured == nil {
		return nil
	}
	input := p.PolicyInput
	input.Principal = p.Run.Principal
	input.Measured = stored.All[i].Measured
	input.Phase = "after"
	decision, _, err := p.Run.Guard.JudgePlanned(ctx, input, p.Provenance)
	if err != nil {
		return err
	}
	isUnenforced := func(v catalog.Violation) bool { return !slices.Contains(p.Run.Definition.Policy.Enforce, v.Rule) }
	isUnderSameRules := p.Memory.Fingerprint != "" && p.Memory.Fingerprint == p.Previous.Memory.Fingerprint
	if isUnderSameRules && slices.ContainsFunc(decision.Violations, isUnenforced) {
		decision.Run = p.Run.ID
		return p.deny(decision, report)
	}
	// Enforcing a warning denies new rows. Those that are there already, as after an erasure, still deserve it.
	enforced := slices.DeleteFunc(decision.Violations, isUnenforced)
	report.Warnings = mergeWarnings(report.Warnings, slices.Concat(decision.Warnings, enforced))
	return nil
}

// mergeWarnings adds a later decision's warnings to a step's. They replace those of the same rule and column.
func mergeWarnings(earlier, later []catalog.Violation) []catalog.Violation {
	return append(UnrepeatedWarnings(earlier, later), later...)
}

// UnrepeatedWarnings returns the earlier warnings for whose rule and column there is no later one.
func UnrepeatedWarnings(earlier, later []catalog.Violation) []catalog.Violation {
	isRepeated := func(old catalog.Violation) bool {
		return slices.ContainsFunc(later, func(w catalog.Violation) bool {
			return w.Rule == old.Rule && w.Column == old.Column
		})
	}
	return slices.DeleteFunc(slices.Clone(earlier), isRepeated)
}

// judge has the gate judge the staged result by its measurements, and keeps the approval for the commit.
func (s *Staged) judge(ctx context.Context, measured *policy.Measured) (err error) {
	measured.Expectations = s.Table.Expectations
	s.measured = measured
	s.report.Anonymity = measured.Anonymity
	_, s.approval, err = s.Plan.judge(ctx, measured, s.report)
	return err
}
