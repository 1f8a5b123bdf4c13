package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const kindRegistration = "registration"

// registryKey names a node that each change to the registry raises, since two registrations may clash.
var registryKey = catalog.Key{Kind: "setting", ID: "registry"}

func registrationKey(name string) catalog.Key {
	return catalog.Key{Kind: kindRegistration, ID: strings.ToLower(name)}
}

func (s *state) registry(ctx context.Context) ([]contract.Registered, error) {
	return catalog.ReadAll[contract.Registered](ctx, s.store, catalog.Range{Kind: kindRegistration})
}

func (s *state) withRegistry(ctx context.Context, files *definition.Project) (*definition.Project, error) {
	registry, err := s.registry(ctx)
	if err != nil {
		return nil, err
	}
	return withRegistered(files, registry)
}

// withRegistered reads the definition again, with what the registrations stand for.
func withRegistered(files *definition.Project, registry []contract.Registered) (*definition.Project, error) {
	if len(registry) == 0 {
		return files, nil
	}
	documents := make([]definition.Document, len(registry))
	for i, r := range registry {
		if len(files.Kafka.Brokers) == 0 {
			r.Topic = ""
		}
		var err error
		if documents[i], err = registration(r.Registration).document(r.Topic); err != nil {
			return nil, err
		}
	}
	return definition.Load(files.Dir, documents...)
}

// Registry lists the registered sources.
func (p lakeView) Registry(ctx context.Context, who policy.Principal) ([]contract.Registered, error) {
	if err := p.guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return nil, err
	}
	all, err := p.registry(ctx)
	for i, r := range all {
		all[i].Notes = registration(r.Registration).notes(p.definition.Lagoon != nil)
	}
	return append([]contract.Registered{}, all...), err
}

// Register adds a source, or a new version of one, and makes its tables. The project has it from its next Reload on.
func (p lakeView) Register(
	ctx context.Context,
	who policy.Principal,
	g contract.Registration,
) (contract.Registered, error) {
	return p.register(ctx, who, contract.Registered{Registration: g, Topic: "sluice." + strings.ToLower(g.SourceName)})
}

func (p *Project) register(
	ctx context.Context,
	who policy.Principal,
	next contract.Registered,
) (contract.Registered, error) {
	g := next.Registration
	next.Version, next.Route = 1, "/api/v1/sources/"+g.SourceName+"/events"
	input := policy.Input{Action: "register_source", Principal: who, Object: strings.ToLower(g.SourceName)}
	if err := p.guard.Start(ctx, input); err != nil {
		return next, err
	}
	extended, err := p.storeRegistration(ctx, input, &next)
	if err != nil {
		return next, p.guard.Fail(ctx, input, err)
	}
	next.Notes = registration(g).notes(p.definition.Lagoon != nil)
	// A step that fails now shows in its run, and is tried again with the streams.
	_, err = extended.newRun(who, RunOptions{Pipeline: registration(g).pipeline()}).execute(ctx, nil)
	return next, err
}

// storeRegistration admits and commits a registration, and returns the project with it.
func (p *Project) storeRegistration(
	ctx context.Context,
	input policy.Input,
	next *contract.Registered,
) (*Project, error) {
	for {
		_, revision, err := catalog.Read[struct{}](ctx, p.store, registryKey)
		if err != nil {
			return nil, err
		}
		extended, err := p.admit(ctx, input.Principal, next)
		if err != nil {
			return nil, err
		}
		var change catalog.Change
		change.Expect(registryKey, revision)
		change.PutJSON(registryKey, struct{}{})
		change.PutJSON(registrationKey(input.Object), next)
		if err := p.guard.Finish(ctx, input, change); !errors.Is(err, catalog.ErrConflict) {
			return extended, err
		}
	}
}

// admit completes a registration, and returns the project with it if its steps pass as those of the one who registers.
func (p *Project) admit(ctx context.Context, who policy.Principal, next *contract.Registered) (*Project, error) {
	g := registration(next.Registration)
	registry, err := p.registry(ctx)
	if err != nil {
		return nil, err
	}
	sameName := func(r contract.Registered) bool { return strings.EqualFold(r.Registration.SourceName, g.SourceName) }
	if i := slices.IndexFunc(registry, sameName); i >= 0 {
		if known := registry[i].Registration.SourceName; known != g.SourceName {
			return nil, fault.New(
				fault.Conflict,
				"the source is registered as %s, and its route has that spelling; keep it, or choose another name",
				known,
			)
		}
		if next.Version = registry[i].Version; digest(registry[i].Registration) != digest(g) {
			next.Version++
		}
		registry = slices.Delete(registry, i, i+1)
	}
	names, types, err := g.tables()
	if next.Tables = names; err == nil {
		err = g.check(names, types)
	}
	if err != nil {
		return nil, err
	}
	declared, err := withRegistered(p.definition, append(registry, *next))
	if err != nil {
		return nil, err
	}
	for _, step := range declared.Pipeline(g.pipeline()).Steps {
		current, err := p.readTables(ctx, step.To)
		_, owned, unread := catalog.Read[writtenBy](ctx, p.store, ownerKey(step.To))
		if err = cmp.Or(err, unread); err != nil {
			return nil, err
		}
		if owned > 0 || current[0].exists() && current[0].Pipeline != g.pipeline() {
			return nil, fault.New(fault.Conflict, "%s is written by something else; choose another name", step.To)
		}
	}
	extended := p.under(declared, p.guard.Gate)
	report, err := extended.Check(ctx, who, g.pipeline())
	if err = cmp.Or(err, report.failure()); err == nil && len(declared.Kafka.Brokers) > 0 && next.Topic != "" {
		err = stream.CreateTopic(declared.Kafka, p.dir, next.Topic)
	}
	return extended, err
}

// Unregister ends a source's consumption. Its tables, its topic and what waits in its buffer stay.
func (p lakeView) Unregister(ctx context.Context, who policy.Principal, name string) error {
	input := policy.Input{Action: "register_source", Operation: "delete", Principal: who, Object: name}
	return p.service.Apply(ctx, input, func(change *catalog.Change) error {
		_, revision, err := catalog.Read[contract.Registered](ctx, p.store, registrationKey(name))
		if change.Delete = []catalog.Key{registrationKey(name)}; err == nil && revision == 0 {
			err = fault.New(fault.NotFound, "no source %q is registered", name)
		}
		return err
	})
}
