package executor

import (
	"context"
	"maps"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// DeniedError is the gate's no to anything but a step, whose denial is part of its Report.
type DeniedError struct {
	Violations []catalog.Violation
}

func (e *DeniedError) Error() string {
	messages := make([]string, len(e.Violations))
	for i, v := range e.Violations {
		messages[i] = v.Rule + ": " + v.Message
	}
	return "denied by policy: " + strings.Join(messages, "; ")
}

// Principal returns one of the definition's users or, for "", the folder's owner: an admin with full clearance.
func (p *Project) Principal(name string) (policy.Principal, error) {
	if name == "" {
		owner := policy.Principal{Name: "owner", Roles: []string{"admin"}, Clearance: []string{"*"}}
		if current, err := user.Current(); err == nil {
			owner.Name = "owner:" + current.Username
		}
		return owner, nil
	}
	declared, ok := p.definition.Users[name]
	if !ok {
		hint := suggest.Hint(name, slices.Collect(maps.Keys(p.definition.Users)))
		return policy.Principal{}, fault.Invalidf("there is no user %q under `users` in sluice.yaml%s", name, hint)
	}
	return policy.Principal{Name: name, Roles: append([]string{}, declared.Roles...), Clearance: append([]string{}, declared.Clearance...)}, nil
}

// judge asks the gate, and returns its decision as the entry that the caller owes the audit trail.
func (p *Project) judge(ctx context.Context, object string, input policy.Input) (catalog.AuditEntry, error) {
	if input.Target != nil || len(input.Inputs) > 0 {
		input.Zones = map[string]catalog.Zone{}
		for _, zone := range p.definition.Zones {
			input.Zones[zone.Name] = zone
		}
	}
	decision, err := p.gate.Decide(ctx, input)
	return catalog.AuditEntry{
		Time: time.Now().UTC(), Principal: input.Principal.Name, Action: input.Action, Object: object,
		Allowed: err == nil && len(decision.Violations) == 0, Violations: decision.Violations,
		Policy: p.gate.Digest(), Input: decision.Input,
	}, err
}

// authorize judges an action and records the decision. What cannot be recorded is not allowed.
func (p *Project) authorize(ctx context.Context, object string, input policy.Input) error {
	entry, err := p.judge(ctx, object, input)
	if err != nil {
		return err
	}
	if err := p.trail.Commit(ctx, catalog.Change{}, entry); err != nil {
		return err
	}
	if !entry.Allowed {
		return fault.New(fault.Denied, "%w", &DeniedError{entry.Violations})
	}
	return nil
}

func (p *Project) permit(ctx context.Context, who policy.Principal, action, object string) error {
	return p.authorize(ctx, object, policy.Input{Action: action, Principal: who, Object: object})
}

// asInputs describes tables to the gate.
func (p *Project) asInputs(tables []*table, feedback []string) []policy.Table {
	var inputs []policy.Table
	for _, t := range tables {
		input := policy.Table{
			Name: t.Name, Zone: t.Zone, Area: t.Area, Version: t.Version,
			Readers: p.definition.Tables[t.Name].Readers, Feedback: slices.Contains(feedback, t.Name),
		}
		for _, column := range t.Columns {
			if column.Subject != "" {
				input.Subjects = append(input.Subjects, column.Name)
			}
		}
		inputs = append(inputs, input)
	}
	return inputs
}
