package registry

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const kindRegistration = "registration"

// registryKey names a node that each registration raises, since two registrations at once may clash.
var registryKey = catalog.Key{Kind: "setting", ID: "registry"}

func registrationKey(name string) catalog.Key {
	return catalog.Key{Kind: kindRegistration, ID: strings.ToLower(name)}
}

// WithRegistered returns a project's definition together with the sources that are registered in its lake.
func WithRegistered(ctx context.Context, l *lake.Lake, files *definition.Project) (*definition.Project, error) {
	registered, err := readRegistered(ctx, l)
	if err != nil {
		return nil, err
	}
	return extend(files, registered)
}

func readRegistered(ctx context.Context, l *lake.Lake) ([]contract.Registered, error) {
	return catalog.ReadAll[contract.Registered](ctx, l.Catalog, catalog.Range{Kind: kindRegistration})
}

// extend reads a definition's files again, together with the documents that some registrations stand for.
func extend(files *definition.Project, registered []contract.Registered) (*definition.Project, error) {
	if len(registered) == 0 {
		return files, nil
	}
	var documents []definition.Document
	for _, source := range registered {
		topic := source.Topic
		if len(files.Kafka.Brokers) == 0 {
			topic = ""
		}
		document, err := registration(source.Registration).document(topic)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return definition.Load(files.Dir, documents...)
}

// ListUnchecked lists the registered sources. It asks no gate.
func (r *Registry) ListUnchecked(ctx context.Context) ([]contract.Registered, error) {
	return readRegistered(ctx, r.Lake)
}

// List lists the registered sources for a principal, with notes on each.
func (r *Registry) List(ctx context.Context, who policy.Principal) ([]contract.Registered, error) {
	if err := r.Guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return nil, err
	}
	registered, err := r.ListUnchecked(ctx)
	if err != nil {
		return nil, err
	}
	for i, source := range registered {
		registered[i].Notes = r.notesOn(source.Registration)
	}
	return registered, nil
}

func (r *Registry) notesOn(g contract.Registration) []string {
	return registration(g).notes(r.Definition.Lagoon != nil)
}

// TablesOf returns the tables that a registration asks for, or none if it is not valid.
func (r *Registry) TablesOf(g contract.Registration) []string {
	tables, _, _ := registration(g).structure()
	return tables
}

// Register adds a source, or a new version of one, and makes its tables. The project has it from its next Reload on.
func (r *Registry) Register(
	ctx context.Context,
	who policy.Principal,
	g contract.Registration,
) (contract.Registered, error) {
	return r.register(ctx, who, contract.Registered{Registration: g, Topic: "sluice." + strings.ToLower(g.SourceName)})
}

// RegisterFromLagoon is Register for a source whose rows a lagoon forwards. That gets no topic: the lagoon may share
// the lake's brokers, and its messages would then be loaded twice.
func (r *Registry) RegisterFromLagoon(
	ctx context.Context,
	who policy.Principal,
	g contract.Registration,
	lagoon string,
) error {
	_, err := r.register(ctx, who, contract.Registered{Registration: g, Lagoon: lagoon})
	return err
}

func (r *Registry) register(
	ctx context.Context,
	who policy.Principal,
	source contract.Registered,
) (contract.Registered, error) {
	name := source.Registration.SourceName
	source.Version = 1
	source.Route = "/api/v1/sources/" + name + "/events"
	input := policy.Input{Action: "register_source", Principal: who, Object: strings.ToLower(name)}
	if err := r.Guard.Start(ctx, input); err != nil {
		return source, err
	}
	var extended *definition.Project
	err := lake.RetryOnConflict(func() error {
		_, revision, err := catalog.Read[struct{}](ctx, r.Lake.Catalog, registryKey)
		if err != nil {
			return err
		}
		if extended, err = r.admitSource(ctx, who, &source); err != nil {
			return err
		}
		if err := r.ensureTopic(extended, source.Topic); err != nil {
			return err
		}
		var change catalog.Change
		change.Expect(registryKey, revision)
		change.PutJSON(registryKey, struct{}{})
		change.PutJSON(registrationKey(name), source)
		return r.Guard.Finish(ctx, input, change)
	})
	if err != nil {
		return source, r.Guard.Fail(ctx, input, err)
	}
	source.Notes = r.notesOn(source.Registration)
	// This run makes the tables. A step that fails shows in the run's report, and is tried again with the streams.
	options := runner.Options{Pipeline: registration(source.Registration).pipeline()}
	_, err = r.runnerFor(extended).RunUnattended(ctx, who, options, nil)
	return source, err
}

// admitSource completes a registration, and returns the definition with it if its steps pass as the principal's.
func (r *Registry) admitSource(
	ctx context.Context, who policy.Principal, source *contract.Registered,
) (*definition.Project, error) {
	g := registration(source.Registration)
	others, err := r.replaceEarlier(ctx, source)
	if err != nil {
		return nil, err
	}
	if source.Tables, err = g.checkedTables(); err != nil {
		return nil, err
	}
	extended, err := extend(r.Definition, append(others, *source))
	if err != nil {
		return nil, err
	}
	if err := r.checkTablesAreFree(ctx, extended.Pipeline(g.pipeline())); err != nil {
		return nil, err
	}
	report, err := r.runnerFor(extended).Check(ctx, who, runner.Options{Pipeline: g.pipeline()})
	if err != nil {
		return nil, err
	}
	return extended, report.Failure()
}

// ensureTopic creates a registered source's topic, if the source has one and the project has brokers.
func (r *Registry) ensureTopic(project *definition.Project, topic string) error {
	if len(project.Kafka.Brokers) == 0 || topic == "" {
		return nil
	}
	return stream.CreateTopic(project.Kafka, r.Lake.Dir, topic)
}

// replaceEarlier gives a source the version that follows its earlier registration's, if it has one.
// It returns the other sources' registrations.
func (r *Registry) replaceEarlier(ctx context.Context, source *contract.Registered) ([]contract.Registered, error) {
	registered, err := r.ListUnchecked(ctx)
	if err != nil {
		return nil, err
	}
	name := source.Registration.SourceName
	i := slices.IndexFunc(registered, func(other contract.Registered) bool {
		return strings.EqualFold(other.Registration.SourceName, name)
	})
	if i < 0 {
		return registered, nil
	}
	earlier := registered[i]
	if known := earlier.Registration.SourceName; known != name {
		return nil, fault.New(fault.Conflict,
			"the source is registered as %s, and its route has that spelling; keep it, or choose another name", known)
	}
	source.Version = earlier.Version
	if lake.Digest(earlier.Registration) != lake.Digest(source.Registration) {
		source.Version++
	}
	return slices.Delete(registered, i, i+1), nil
}

func (r *Registry) checkTablesAreFree(ctx context.Context, pipeline *definition.Pipeline) error {
	for _, s := range pipeline.Steps {
		table, err := r.Lake.Table(ctx, s.To)
		if err != nil {
			return err
		}
		_, ownerRevision, err := catalog.Read[lake.Owner](ctx, r.Lake.Catalog, lake.OwnerKey(s.To))
		if err != nil {
			return err
		}
		if ownerRevision > 0 || table.Exists() && table.Pipeline != pipeline.Name {
			return fault.New(fault.Conflict, "%s is written by something else; choose another name", s.To)
		}
	}
	return nil
}

// Unregister ends a source's consumption. Its tables, its topic and what waits in its buffer stay.
func (r *Registry) Unregister(ctx context.Context, who policy.Principal, name string) error {
	input := policy.Input{Action: "register_source", Operation: "delete", Principal: who, Object: name}
	return r.Apply(ctx, input, func(change *catalog.Change) error {
		_, revision, err := catalog.Read[contract.Registered](ctx, r.Lake.Catalog, registrationKey(name))
		if err != nil {
			return err
		}
		if revision == 0 {
			return fault.New(fault.NotFound, "no source %q is registered", name)
		}
		change.Delete = append(change.Delete, registrationKey(name))
		return nil
	})
}
