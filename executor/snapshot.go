package executor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/connector/snapshot"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/load"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// Snapshot reads the columns of the named sources, or of all, and compares them with the project's snapshot. Sources
// that are not named keep what the snapshot has of them. It writes nothing.
func (p *Project) Snapshot(
	ctx context.Context, who policy.Principal, sources ...string,
) (status contract.SnapshotStatus, err error) {
	if err := p.parts.guard.Permit(ctx, who, "review_policy", ""); err != nil {
		return status, err
	}
	stored, err := snapshot.Read(p.shared.lake.Dir)
	if err != nil && len(sources) > 0 {
		return status, err // a snapshot of all sources needs nothing of the old one, and so repairs it
	}
	var schemas []contract.SourceSchema
	err = p.inScratchLake(ctx, func(scratch *parts) (err error) {
		schemas, err = readSchemas(ctx, scratch, sources)
		return err
	})
	if err != nil {
		return status, err
	}
	for _, schema := range stored.Sources {
		if len(sources) > 0 && !slices.Contains(sources, schema.Name) {
			schemas = append(schemas, schema)
		}
	}
	status.Snapshot = snapshot.New(schemas)
	status.Differences = snapshot.Compare(stored, status.Snapshot)
	return status, nil
}

// WriteSnapshot stores a snapshot in a project's folder.
func WriteSnapshot(dir string, s contract.Snapshot) error {
	return snapshot.Write(dir, s)
}

// readSchemas plans the loads of the named sources, or of all, from the sources themselves.
func readSchemas(ctx context.Context, scratch *parts, sources []string) ([]contract.SourceSchema, error) {
	loads := map[string][]*definition.Step{}
	for _, s := range scratch.definition.Steps() {
		if s.From != "" && !s.Streamed && s.Main() == s.To {
			loads[s.From] = append(loads[s.From], s)
		}
	}
	known := slices.Sorted(maps.Keys(loads))
	if len(sources) == 0 {
		sources = known
	}
	var steps []*definition.Step
	for _, name := range sources {
		if loads[name] == nil {
			return nil, fault.New(fault.NotFound,
				"no step loads files or a database called %q%s", name, suggest.Hint(name, known))
		}
		steps = append(steps, loads[name]...)
	}
	withoutSnapshot := *scratch.runner
	withoutSnapshot.Snapshot = nil
	planned, err := withoutSnapshot.PlanEach(ctx, authz.System(scratch.definition, "snapshot"), steps)
	if err != nil {
		return nil, err
	}
	var schemas []contract.SourceSchema
	var problems []string
	for _, s := range steps {
		plan := planned.Plans[s]
		if plan == nil {
			problems = append(problems, planned.Errors[s])
			continue
		}
		schema, err := load.SchemaOf(plan)
		if err != nil {
			return nil, err
		}
		schemas = append(schemas, schema)
	}
	if len(problems) > 0 {
		return nil, fault.Invalidf("%s\nno snapshot was taken; to leave a source as it is, name the others",
			strings.Join(problems, "\n"))
	}
	return schemas, nil
}

// inScratchLake calls do with the project's parts on an empty lake, so that the result does not depend on what has run.
func (p *Project) inScratchLake(ctx context.Context, do func(*parts) error) error {
	if p.shared.isScratch {
		return do(p.parts)
	}
	scratch, err := lake.OpenScratch(ctx, p.shared.lake.Dir, p.parts.definition)
	if err != nil {
		return err
	}
	s := &shared{lake: scratch, isScratch: true, queryMemory: p.shared.queryMemory}
	err = do(newProject(s, p.parts.definition, p.parts.guard.Policy).parts)
	return errors.Join(err, scratch.Close())
}
