// Package executor is the one path that data takes: plan, gate, stage, measure, gate, commit.
// It also answers queries, which pass the same gate.
package executor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/service"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/policy"
)

// Project is an open project folder, under its definition and policy as they were when it was opened.
// It is safe for concurrent use.
type Project struct {
	*state
	definition *definition.Project
	guard      *access.Guard
	service    *service.Service
}

// Options say which project to open.
type Options struct {
	Dir string
	// Create accepts a folder that is no project yet, and gives it the reference zones.
	Create bool
	// QueryMemory, if set, is the most bytes that a query may take. It then never spills to disk.
	QueryMemory int64
	// Importing accepts a catalog that is empty or half imported, though the lake has files.
	Importing bool
}

// Open reads a project's definition, compiles its policy and opens its catalog.
func Open(ctx context.Context, o Options) (_ *Project, err error) {
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(o.Dir); err != nil || !info.IsDir() {
		return nil, fault.Invalidf("%s is not a folder; name the project's folder with -C", o.Dir)
	}
	declared, err := definition.Load(o.Dir)
	if fault.KindOf(err) == fault.NotFound && (o.Create || exists(filepath.Join(o.Dir, stateFolder))) {
		declared, err = definition.Default(o.Dir), nil
	}
	if err != nil {
		return nil, err
	}
	gate, err := policy.Load(ctx, o.Dir, policySettings(declared.Policy))
	if err != nil {
		return nil, err
	}
	s, err := openState(ctx, o, declared)
	if err != nil {
		return nil, err
	}
	if declared, err = s.withRegistry(ctx, declared); err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	p := s.under(declared, gate)
	if !o.Importing {
		// Whoever lacks the master key, or loses a race with a writer, can still use the lake; the next to open it tries again.
		_ = p.hideOldFileNames(ctx)
	}
	return p, nil
}

func (s *state) under(declared *definition.Project, gate *policy.Gate) *Project {
	p := &Project{state: s, definition: declared}
	p.guard = &access.Guard{
		Gate:    gate,
		Trail:   s.trail,
		Store:   s.store,
		Zones:   declared.Zones,
		Readers: map[string][]string{},
	}
	for name, table := range declared.Tables {
		p.guard.Readers[name] = table.Readers
	}
	lake := revealingLake{lakeView{p}}
	p.service = &service.Service{
		Store:     s.store,
		Guard:     p.guard,
		Namespace: declared.OpenLineage.Namespace,

		Tables:        lake,
		Users:         lake,
		Overview:      lake,
		PipelineStore: lake,
		Events:        lake,
		Privacy:       lake,
		Keys:          lake,
		Labels:        lake,
		Maintainer:    lake,
		Reviewer:      lake,
		Registrar:     lake,
		Lagoons:       lake,
		Reader:        lake,
		Lake:          lake,
	}
	if o := declared.OIDC; o != nil {
		p.service.OIDC = &contract.OIDC{
			Issuer: o.Issuer, Audience: o.Audience, ClientID: o.ClientID, Clients: o.Clients, Scopes: o.Scopes,
			NameClaims: o.NameClaims, GroupsClaim: o.GroupsClaim, EmailVerifiedClaim: o.EmailVerifiedClaim,
			Groups: principalsOf(o.Groups), Users: principalsOf(o.Users),
		}
	}
	return p
}

func principalsOf(users map[string]definition.User) map[string]policy.Principal {
	principals := map[string]policy.Principal{}
	for name, user := range users {
		principals[name] = principal(name, user)
	}
	return principals
}

// Reload returns the project under its files as they are now, which is p itself if they have not changed.
// Both share one catalog, so close only one.
func (p *Project) Reload(ctx context.Context) (*Project, error) {
	declared, err := definition.Load(p.dir)
	if fault.KindOf(err) == fault.NotFound && p.definition.Digest == definition.Default(p.dir).Digest {
		declared, err = p.definition, nil
	}
	if err == nil {
		declared, err = p.withRegistry(ctx, declared)
	}
	if err != nil {
		return nil, err
	}
	if declared.Catalog != p.definition.Catalog {
		return nil, fault.Invalidf("`catalog` has changed, which takes a restart")
	}
	if digest(declared.Storage) != digest(p.definition.Storage) {
		return nil, fault.Invalidf("`storage` has changed, which takes a restart")
	}
	gate, err := p.guard.Gate.Reload(ctx, p.dir, policySettings(declared.Policy))
	if err != nil {
		return nil, err
	}
	if gate == p.guard.Gate && declared.Digest == p.definition.Digest {
		return p, nil
	}
	return p.under(declared, gate), nil
}

// Close releases the catalog.
func (p *Project) Close() error { return p.store.Close() }

// Service is for Sluice's own packages. Its type is internal, and no promise.
func (p *Project) Service() *service.Service { return p.service }

// Principal returns one of the definition's users or, for "", the folder's owner: an admin with full clearance.
func (p *Project) Principal(name string) (policy.Principal, error) {
	if name != "" {
		return lakeView{p}.User(name)
	}
	owner := policy.Principal{Name: "owner:", Roles: []string{"admin"}, Clearance: []string{"*"}}
	if current, err := user.Current(); err == nil {
		owner.Name += current.Username
	}
	return owner, nil
}

func (l lakeView) User(name string) (policy.Principal, error) {
	declared, ok := l.definition.Users[name]
	if !ok {
		hint := suggest.Hint(name, slices.Collect(maps.Keys(l.definition.Users)))
		return policy.Principal{}, fault.Invalidf(
			"there is no user %q under `users` in sluice.yaml%s",
			name,
			cmp.Or(hint, "; add one there, as in `users: {NAME: {roles: [admin]}}`"),
		)
	}
	return principal(name, declared), nil
}

func principal(name string, u definition.User) policy.Principal {
	return policy.Principal{
		Name:      name,
		Roles:     append([]string{}, u.Roles...),
		Clearance: append([]string{}, u.Clearance...),
	}
}

func policySettings(declared definition.Policy) map[string]any {
	// The operator's to say, and not the definition's.
	settings := map[string]any{"allow_commands": os.Getenv("SLUICE_ALLOW_COMMANDS") == "1"}
	if declared.MinK > 0 {
		settings["min_k"] = declared.MinK
	}
	if declared.MinL > 0 {
		settings["min_l"] = declared.MinL
	}
	for name, value := range map[string]float64{"match_share": declared.MatchShare, "many_matches": declared.ManyMatches, "many_matches_share": declared.ManyMatchesShare} {
		if value > 0 {
			settings[name] = value
		}
	}
	return settings
}

// Names lists what a folder's definition declares, for shell completion. It opens no catalog.
func Names(dir string) (pipelines, tables, users []string, err error) {
	declared, err := definition.Load(dir)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, pipeline := range declared.Pipelines {
		pipelines = append(pipelines, pipeline.Name)
	}
	for _, step := range declared.Steps() {
		tables = append(tables, step.To)
	}
	return pipelines, tables, slices.Sorted(maps.Keys(declared.Users)), nil
}
