package access

import (
	"context"
	"errors"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/audit"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Start judges an action that has yet to be carried out. Finish or Fail records how it ends.
func (g *Guard) Start(ctx context.Context, input policy.Input) error {
	return g.record(ctx, input, catalog.Change{}, audit.Started, "")
}

// Finish judges an action, and records it as done in the transaction that applies its change.
func (g *Guard) Finish(ctx context.Context, input policy.Input, change catalog.Change) error {
	return g.record(ctx, input, change, audit.Done, "")
}

// FinishInPart is like Finish, for an action that has done all that it can but less than was asked.
func (g *Guard) FinishInPart(ctx context.Context, input policy.Input, change catalog.Change) error {
	return g.record(ctx, input, change, audit.Incomplete, "")
}

// Fail records that an action was not carried out. It returns the cause or, if the gate denies the action, the denial.
// The trail gets only the kind of the cause, since its text may quote a value.
func (g *Guard) Fail(ctx context.Context, input policy.Input, cause error) error {
	err := g.record(context.WithoutCancel(ctx), input, catalog.Change{}, audit.Failed, fault.KindOf(cause).String())
	if err == nil {
		return cause
	}
	if fault.KindOf(err) == fault.Denied {
		return err
	}
	return errors.Join(cause, err)
}

// Attempt carries out an action between Start and either Finish or Fail.
func (g *Guard) Attempt(ctx context.Context, input policy.Input, do func() error) error {
	if err := g.Start(ctx, input); err != nil {
		return err
	}
	if err := do(); err != nil {
		return g.Fail(ctx, input, err)
	}
	return g.Finish(context.WithoutCancel(ctx), input, catalog.Change{})
}

// RecordDryRun judges and records the dry run of an action.
func (g *Guard) RecordDryRun(ctx context.Context, input policy.Input) error {
	input.Operation = "preview"
	return g.record(ctx, input, catalog.Change{}, audit.DryRun, "")
}

// JudgeToFinish is like Finish, but returns the approval's audit entry for the caller to commit, for example along with
// other entries. A denial is recorded at once, and returned as an error.
func (g *Guard) JudgeToFinish(ctx context.Context, input policy.Input) (catalog.AuditEntry, error) {
	entry, err := g.Approve(ctx, input)
	entry.Outcome = audit.Done
	return entry, err
}

// detailOf returns the audit entry's detail: the class, the tags or the operation, and the reason.
func detailOf(input policy.Input) string {
	if input.Class != "" {
		return joinDetails(string(input.Class), input.Reason)
	}
	if len(input.Tags) > 0 {
		return joinDetails(strings.Join(input.Tags, ", "), input.Reason)
	}
	return joinDetails(input.Operation, input.Reason)
}

func joinDetails(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + ": " + second
}
