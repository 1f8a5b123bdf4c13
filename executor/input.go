package executor

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/policy"
)

// policyInput describes a plan to the gate.
func (r *run) policyInput(p *plan) policy.Input {
	input := policy.Input{
		Action: "write",
		Object: p.To,
		SQL:    p.statement.Masked,
		Inputs: r.asInputs(p.inputs, p.Feedback),
		Step: &policy.Step{
			Pipeline:   p.Pipeline,
			Name:       p.Name,
			Mode:       p.Mode,
			Origin:     origin(p.Submitted),
			Type:       stepType(p.Step, p.zone),
			Operations: p.operations,
		},
		Target: asTarget(p.result, p.Area),
	}
	if p.load != nil {
		input.Source, input.Step.ProtectedSource = p.source.Name, p.load.protected
	}
	if p.Sink != nil {
		input.Step.Sink = &policy.Sink{Kind: p.Sink.Kind(), FromAPI: p.Sink.FromAPI}
	}
	if p.Command != nil {
		input.Step.Command = p.Command.Run[0]
	}
	if p.anonymize != nil {
		input.Anonymize = p.anonymize.Policy()
	}
	r.setWaivers(&input, p.Waivers)
	return input
}

func asTarget(result catalog.Relation, area catalog.Area) *policy.Target {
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

func (p *Project) setWaivers(input *policy.Input, waivers []catalog.Waiver) {
	input.Waivers = nil
	for _, w := range waivers {
		roles := append([]string{}, p.definition.Users[w.ApprovedBy].Roles...)
		input.Waivers, input.Today = append(
			input.Waivers,
			policy.Waiver{Waiver: w, ApproverRoles: roles},
		), time.Now().UTC().Format(
			time.DateOnly,
		)
	}
}

// withWaivers puts a step's waivers on the columns that they name.
func withWaivers(output catalog.Relation, waivers []catalog.Waiver) catalog.Relation {
	output.Columns = slices.Clone(output.Columns)
	for i := range output.Columns {
		c := &output.Columns[i]
		for _, w := range waivers {
			if slices.ContainsFunc(w.Columns, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
				c.Waivers = append(slices.Clip(c.Waivers), w)
			}
		}
	}
	return output
}

// system is Sluice itself, where it does what someone's erasure, label or retention calls for.
func (p *Project) system(cause string) policy.Principal {
	roles := []string{"admin", "system"}
	for _, zone := range p.definition.Zones {
		roles = slices.Concat(roles, zone.Readers, zone.Writers)
	}
	slices.Sort(roles)
	return policy.Principal{Name: "sluice:" + cause, Roles: slices.Compact(roles), Clearance: []string{"*"}}
}
