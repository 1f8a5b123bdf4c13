package executor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const kindPipeline = "pipeline"

// storedPipeline came over the API. Its text is encrypted, since a literal in it may be a protected value.
type storedPipeline struct {
	contract.Pipeline
	Sealed []byte `json:"sealed"`
}

func pipelineKey(name string) catalog.Key { return catalog.Key{Kind: kindPipeline, ID: name} }

// ownerKey names the node that says which stored pipeline writes a table.
func ownerKey(table string) catalog.Key { return catalog.Key{Kind: "written_by", ID: table} }

type writtenBy struct {
	Pipeline string `json:"pipeline"`
}

func (p *Project) storedPipeline(ctx context.Context, name string) (n catalog.Node, stored storedPipeline, err error) {
	nodes, err := p.store.Get(ctx, pipelineKey(name))
	if err != nil {
		return n, stored, err
	}
	stored, err = catalog.Decode[storedPipeline](nodes[0])
	return nodes[0], stored, err
}

// withPipeline returns the project with the stored pipeline of that name, if it has one and its files have none.
func (p *Project) withPipeline(ctx context.Context, name string) (*Project, error) {
	if name == "" || p.definition.Pipeline(name) != nil {
		return p, nil
	}
	n, stored, err := p.storedPipeline(ctx, name)
	if err != nil || n.Revision == 0 {
		return p, err
	}
	text, err := p.decrypt(ctx, stored.Sealed)
	if err != nil {
		return p, err
	}
	return p.withText(name, string(text))
}

func (p *Project) withText(name, text string) (*Project, error) {
	extended, err := p.definition.With(name, text)
	if err != nil {
		return p, err
	}
	return p.under(extended, p.guard.Gate), nil
}

func (p *Project) outline(ctx context.Context, pipelines ...*definition.Pipeline) ([]contract.Pipeline, error) {
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return nil, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory
	outlines := []contract.Pipeline{}
	for _, pipeline := range pipelines {
		o := contract.Pipeline{Name: pipeline.Name, Origin: origin(pipeline.Submitted), Steps: []contract.Step{}}
		for _, step := range pipeline.Steps {
			s := contract.Step{
				Name:      step.Name,
				From:      step.From,
				To:        step.To,
				Area:      step.Area,
				Mode:      step.Mode,
				Anonymize: step.Anonymize != nil,
			}
			zone, _ := p.definition.Zone(strings.Split(step.To, ".")[0])
			if s.Type = stepType(step, zone); step.Command != nil {
				s.Inputs = step.Command.Inputs
			}
			// What is wrong with a statement is for validation to say.
			if parsed, err := parse(ctx, planner, step.SQL); step.SQL != "" && err == nil {
				s.SQL, s.Inputs = parsed.Masked, parsed.Tables
			}
			o.Steps = append(o.Steps, s)
		}
		outlines = append(outlines, o)
	}
	return outlines, nil
}

func origin(submitted bool) string {
	if submitted {
		return "api"
	}
	return "files"
}

func (l lakeView) Pipelines(ctx context.Context) ([]contract.Pipeline, error) {
	own, err := l.outline(ctx, l.definition.Pipelines...)
	if err != nil {
		return nil, err
	}
	stored, err := catalog.ReadAll[contract.Pipeline](ctx, l.store, catalog.Range{Kind: kindPipeline})
	return append(own, stored...), err
}

func (l lakeView) Definition(
	ctx context.Context,
	who policy.Principal,
	name string,
) (tagged contract.Tagged[contract.Definition], err error) {
	n, stored, err := l.storedPipeline(ctx, name)
	if err == nil {
		input := policy.Input{Action: "read_definition", Principal: who, Object: name, Author: stored.Author}
		err = cmp.Or(l.guard.Commit(ctx, input, catalog.Change{}), missingPipeline(n))
	}
	if err != nil {
		return tagged, err
	}
	text, err := l.decrypt(ctx, stored.Sealed)
	tagged.ETag, tagged.Body.Text = contract.ETag(n), string(text)
	return tagged, err
}

func missingPipeline(n catalog.Node) error {
	if n.Revision == 0 {
		return fault.New(fault.NotFound, "no pipeline %q has been stored over the API", n.ID)
	}
	return nil
}

// Validate checks the text of a pipeline as Check would if it were stored under that name, and stores nothing.
func (p *Project) Validate(ctx context.Context, who policy.Principal, name, text string) (Report, error) {
	if err := p.guard.Permit(ctx, who, "validate", name); err != nil {
		return Report{}, err
	}
	extended, err := p.withText(name, text)
	if err != nil {
		return Report{}, err
	}
	report, err := extended.Check(ctx, who, name)
	if err != nil {
		return report, err
	}
	outlines, err := p.outline(ctx, extended.definition.Pipeline(name))
	if err == nil {
		report.Outline = outlines[0].Steps
	}
	return report, err
}

// StorePipeline keeps a pipeline only if it passes the gate as its author, or a run by someone else would lend it their rights.
func (l lakeView) StorePipeline(
	ctx context.Context,
	who policy.Principal,
	name, ifMatch string,
	d *contract.Definition,
) (tagged contract.Tagged[contract.Pipeline], err error) {
	n, old, err := l.storedPipeline(ctx, name)
	if err != nil {
		return tagged, err
	}
	input := policy.Input{Action: "change_pipeline", Principal: who, Object: name, Author: old.Author}
	if n.Revision == 0 {
		input.Action = "create_pipeline"
	}
	if d == nil {
		input.Operation = "delete"
	}
	// Asked first as well, since checking the text is more than someone without the right may cause.
	if err := l.guard.Start(ctx, input); err != nil {
		return tagged, err
	}
	err = l.service.Apply(ctx, input, func(change *catalog.Change) (err error) {
		for _, step := range old.Steps {
			change.Delete = append(change.Delete, ownerKey(step.To))
		}
		stale := contract.Replacing(change, n, ifMatch)
		if d == nil {
			change.Delete = append(change.Delete, n.Key)
			return cmp.Or(missingPipeline(n), stale)
		}
		if stale != nil {
			return stale
		}
		stored, err := l.vet(ctx, who, name, d.Text)
		if err != nil {
			return err
		}
		change.PutJSON(n.Key, stored)
		tagged.ETag, tagged.Body = contract.ETag(change.Put[0]), stored.Pipeline
		return l.claimTargets(ctx, change, stored.Pipeline)
	})
	return tagged, err
}

func (p *Project) vet(ctx context.Context, who policy.Principal, name, text string) (stored storedPipeline, err error) {
	extended, err := p.withText(name, text)
	if err != nil {
		return stored, err
	}
	report, err := extended.Check(ctx, who, name)
	if i := slices.IndexFunc(report.Steps, func(s StepReport) bool { return s.Status != OK }); err == nil && i >= 0 {
		step := report.Steps[i]
		if err = fault.Invalidf("the step %s: %s", step.Name, step.Error); step.Status == Denied {
			err = fault.New(
				fault.Denied,
				"the step %s is %w",
				step.Name,
				&policy.DeniedError{Violations: step.Violations},
			)
		}
	}
	if err != nil {
		return stored, err
	}
	outlines, err := p.outline(ctx, extended.definition.Pipeline(name))
	if err != nil {
		return stored, err
	}
	stored.Pipeline = outlines[0]
	stored.Author, stored.Updated = who.Name, time.Now().UTC()
	stored.Sealed, err = p.encrypt(ctx, []byte(text))
	return stored, err
}

func (p *Project) claimTargets(ctx context.Context, change *catalog.Change, pipeline contract.Pipeline) error {
	for _, step := range pipeline.Steps {
		owner, revision, err := catalog.Read[writtenBy](ctx, p.store, ownerKey(step.To))
		if err != nil {
			return err
		}
		if revision > 0 && owner.Pipeline != pipeline.Name {
			return fault.New(
				fault.Conflict,
				"%s is already written by the pipeline %s; give each step its own table",
				step.To,
				owner.Pipeline,
			)
		}
		change.Expect(ownerKey(step.To), revision)
		change.PutJSON(ownerKey(step.To), writtenBy{pipeline.Name})
	}
	return nil
}
