package executor

import (
	"context"
	"errors"

	"github.com/sluice-data/sluice/executor/internal/connector/snapshot"
	"github.com/sluice-data/sluice/executor/internal/connector/webhook"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/definition/authz"
	"github.com/sluice-data/sluice/executor/internal/labels"
	"github.com/sluice-data/sluice/executor/internal/lagoon"
	"github.com/sluice-data/sluice/executor/internal/lifecycle"
	"github.com/sluice-data/sluice/executor/internal/maintain"
	"github.com/sluice-data/sluice/executor/internal/overview"
	"github.com/sluice-data/sluice/executor/internal/privacy"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/recovery"
	"github.com/sluice-data/sluice/executor/internal/registry"
	"github.com/sluice-data/sluice/executor/internal/review"
	"github.com/sluice-data/sluice/executor/internal/runner"
	"github.com/sluice-data/sluice/executor/internal/scan"
	"github.com/sluice-data/sluice/executor/internal/streaming"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/policy"
)

// parts are the executor's parts, wired together for one version of a project's definition and policy.
// Where one part needs another that it may not import, it gets a function or a small interface from here.
type parts struct {
	definition *definition.Project
	guard      *access.Guard
	service    *service.Service

	reader     *query.Reader
	runner     *runner.Runner
	runners    runner.Factory
	notifier   *webhook.Notifier
	labels     *labels.Labels
	scanner    *scan.Scanner
	maintainer *maintain.Maintainer
	lifecycle  *lifecycle.Lifecycle
	recovery   *recovery.Recovery
	privacy    *privacy.Privacy
	registry   *registry.Registry
	lagoon     *lagoon.Lagoon
	centre     *lagoon.Centre
}

func newProject(s *shared, declared *definition.Project, rules *policy.Gate) *Project {
	// The parts refer to one another, so each is allocated before any is filled in.
	p := &Project{shared: s, parts: &parts{
		definition: declared,
		guard:      authz.NewGuard(declared, rules, s.lake.Catalog, s.lake.Trail),
		service:    &service.Service{},
		reader:     &query.Reader{},
		runner:     &runner.Runner{},
		notifier:   &webhook.Notifier{Store: s.lake.Catalog, Definition: declared, Senders: &s.webhooks},
		labels:     &labels.Labels{},
		scanner:    &scan.Scanner{},
		maintainer: &maintain.Maintainer{},
		lifecycle:  &lifecycle.Lifecycle{},
		recovery:   &recovery.Recovery{},
		privacy:    &privacy.Privacy{},
		registry:   &registry.Registry{},
		lagoon:     &lagoon.Lagoon{},
		centre:     &lagoon.Centre{},
	}}
	p.parts.runners = runnerFactory{project: p}
	p.wireRunner()
	p.wireUpkeep()
	p.wireLagoons()
	p.wireService()
	return p
}

// wireRunner fills in the parts that read and write tables.
func (p *Project) wireRunner() {
	l, w := p.shared.lake, p.parts
	*w.reader = query.Reader{
		Lake:        l,
		Definition:  w.definition,
		Guard:       w.guard,
		MemoryLimit: p.shared.queryMemory,
		Server:      p.shared.server,
	}
	*w.runner = runner.Runner{
		Lake:       l,
		Definition: w.definition,
		Guard:      w.guard,
		Reader:     w.reader,
		Events:     &runner.Events{Lake: l, Definition: w.definition, Sending: &p.shared.sendingEvents},
		Notifier:   w.notifier,
		OnlyChecks: p.shared.isScratch,
		Labels:     w.labels,
		Upkeep:     w.maintainer,
		Lifecycle:  w.lifecycle,
		NewSources: func(use *snapshot.Use) runner.Sources { return newSources(l, w.definition, use) },
		Snapshot: &snapshot.Use{
			Read:   func() (contract.Snapshot, error) { return snapshot.Read(l.Dir) },
			Always: p.shared.isOffline,
		},
		IsOutdated: func(ctx context.Context) bool { return p.latest(ctx) != p },
		AfterMessages: func(ctx context.Context, source *definition.Source) error {
			trimErr := streaming.TrimBuffer(ctx, l, w.definition, source)
			lineageErr := w.centre.RecordAwaitedLineage(ctx, source.Name)
			return errors.Join(trimErr, lineageErr)
		},
	}
	*w.registry = registry.Registry{
		Lake:       l,
		Definition: w.definition,
		Guard:      w.guard,
		Runners:    w.runners,
		Apply:      w.service.Apply,
	}
}

// wireUpkeep fills in the parts that look after tables once they are written.
func (p *Project) wireUpkeep() {
	l, w := p.shared.lake, p.parts
	*w.labels = labels.Labels{
		Lake:       l,
		Definition: w.definition,
		Guard:      w.guard,
		Reader:     w.reader,
		Describe:   w.service.Describe,
		Outside:    w.scanner,
	}
	*w.scanner = scan.Scanner{Lake: l, Definition: w.definition, Guard: w.guard}
	*w.privacy = privacy.Privacy{
		Lake:          l,
		Definition:    w.definition,
		Guard:         w.guard,
		Reader:        w.reader,
		Runners:       w.runners,
		RowMetadata:   w.service.RowMetadata,
		NotifyLagoons: w.centre.NotifyLagoons,
		Reload: func(ctx context.Context) (*privacy.Privacy, error) {
			reloaded, err := p.Reload(ctx)
			if err != nil {
				return nil, err
			}
			return reloaded.parts.privacy, nil
		},
	}
	*w.maintainer = maintain.Maintainer{
		Lake:               l,
		Definition:         w.definition,
		Guard:              w.guard,
		FinishErasures:     w.privacy.FinishPending,
		FollowDefinition:   w.labels.FollowDefinition,
		WritingSince:       w.runner.WritingSince,
		ForwardedUpTo:      w.lagoon.ForwardedUpTo,
		WithStoredPipeline: w.registry.WithStored,
	}
	*w.lifecycle = lifecycle.Lifecycle{
		Lake:       l,
		Definition: w.definition,
		Guard:      w.guard,
		WithStored: w.registry.WithStored,
	}
	*w.recovery = recovery.Recovery{Lake: l, Definition: w.definition, Guard: w.guard}
}

// wireLagoons fills in both sides of the exchange between a lagoon and its lake. A project may be either, or both.
func (p *Project) wireLagoons() {
	l, w := p.shared.lake, p.parts
	*w.lagoon = lagoon.Lagoon{
		Lake:       l,
		Definition: w.definition,
		Guard:      w.guard,
		Reader:     w.reader,
		Runner:     w.runner,
		Registry:   w.registry,
		Erase:      w.privacy.EraseUnattended,
		Lineage:    w.service.Lineage,
	}
	*w.centre = lagoon.Centre{
		Lake:          l,
		Definition:    w.definition,
		Guard:         w.guard,
		Registry:      w.registry,
		ReportLineage: w.service.Report,
		Who:           w.service.Who,
		Reload: func(ctx context.Context) (*lagoon.Centre, error) {
			reloaded, err := p.Reload(ctx)
			if err != nil {
				return nil, err
			}
			return reloaded.parts.centre, nil
		},
	}
}

// wireService hands the catalog's service the parts that the API and the command line call.
func (p *Project) wireService() {
	l, w := p.shared.lake, p.parts
	users := authz.Users{Definition: w.definition}
	reviewer := &review.Reviewer{
		Lake:           l,
		Definition:     w.definition,
		Guard:          w.guard,
		Runners:        w.runners,
		WithRegistered: registry.WithRegistered,
	}
	*w.service = service.Service{
		Store:            l.Catalog,
		Guard:            w.guard,
		Namespace:        w.definition.OpenLineage.Namespace,
		OIDC:             users.OIDC(),
		Users:            users,
		Tables:           overview.Tables{Lake: l, Reader: w.reader},
		Overview:         &overview.Overview{Lake: l, Definition: w.definition, StreamStatus: w.runner.Streams},
		Reviewer:         reviewer,
		Reader:           w.reader,
		Events:           w.runner.Events,
		Notifier:         w.notifier,
		FreshnessChecker: w.runner,
		PipelineStore:    w.registry,
		Registrar:        w.registry,
		Privacy:          w.privacy,
		Labels:           w.labels,
		Systems:          w.scanner,
		Maintainer:       w.maintainer,
		Lifecycle:        w.lifecycle,
		Keys:             w.maintainer,
		Sealer:           l.Keys,
		Lagoons:          w.centre,
		Lake:             service.ReleasedLake{Privacy: w.privacy, Labels: w.labels},
	}
}

// runnerFactory is a project's runner.Factory.
type runnerFactory struct {
	project *Project
}

func (f runnerFactory) Under(declared *definition.Project, rules *policy.Gate) *runner.Runner {
	own := f.project.parts
	if declared == own.definition && rules == own.guard.Policy {
		return own.runner
	}
	return newProject(f.project.shared, declared, rules).parts.runner
}

func (f runnerFactory) WithStored(ctx context.Context, pipelines ...string) (*runner.Runner, error) {
	own := f.project.parts
	declared, err := own.registry.WithStored(ctx, pipelines...)
	if err != nil {
		return nil, err
	}
	return f.Under(declared, own.guard.Policy), nil
}
