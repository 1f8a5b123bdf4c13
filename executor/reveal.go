package executor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

const aliasHint = "`sluice reveal ALIAS` gives the file's name to someone with clearance for the table"

// revealer puts back the texts behind aliases for one reader, as far as the gate lets them query the tables.
// An alias that cannot be revealed, for whatever reason, stays.
type revealer struct {
	*Project
	who policy.Principal
	// run, if set, has aliases that may not be stored yet.
	run       *aliasBook
	decisions map[string]catalog.AuditEntry
}

func (p *Project) newRevealer(who policy.Principal) *revealer {
	return &revealer{Project: p, who: who, decisions: map[string]catalog.AuditEntry{}}
}

// queryOfNames treats the table as protected, though it may be a release of the files' rows, or not exist.
func (p *Project) queryOfNames(who policy.Principal, table string) policy.Input {
	zone, _, _ := strings.Cut(table, ".")
	names := catalog.Dataset{Relation: catalog.Relation{Name: table}, Zone: zone, Area: catalog.Protected}
	return policy.Input{Action: "query", Principal: who, Object: table, Inputs: []policy.Table{p.guard.Input(names)}}
}

func (v *revealer) mayRead(ctx context.Context, table string) bool {
	entry, judged := v.decisions[table]
	if !judged {
		entry, _ = v.guard.Judge(ctx, v.queryOfNames(v.who, table)) // a failure allows nothing
		v.decisions[table] = entry
	}
	return entry.Allowed
}

// record adds the approvals to the audit trail. The reader has asked for nothing that was denied.
func (v *revealer) record(ctx context.Context) error {
	var approvals []catalog.AuditEntry
	for _, table := range slices.Sorted(maps.Keys(v.decisions)) {
		if entry := v.decisions[table]; entry.Allowed {
			approvals = append(approvals, entry)
		}
	}
	if len(approvals) == 0 {
		return nil
	}
	return v.trail.Commit(ctx, catalog.Change{}, approvals...)
}

func (v *revealer) text(ctx context.Context, text string) string {
	return aliasPattern.ReplaceAllStringFunc(text, func(alias string) string {
		if v.run != nil {
			if s, made := v.run.secrets[alias]; made && v.mayRead(ctx, s.table) {
				return s.text
			}
		}
		stored, revision, err := catalog.Read[storedAlias](ctx, v.store, aliasKey(alias))
		if err != nil || revision == 0 || !v.mayRead(ctx, stored.Table) {
			return alias
		}
		plain, err := v.decrypt(ctx, stored.Sealed)
		if err != nil {
			return alias
		}
		return string(plain)
	})
}

func (v *revealer) step(ctx context.Context, step StepReport) StepReport {
	step.Error, step.Notes = v.text(ctx, step.Error), slices.Clone(step.Notes)
	for i, note := range step.Notes {
		step.Notes[i] = v.text(ctx, note)
	}
	if aliasPattern.MatchString(step.Error) {
		step.Notes = append(step.Notes, aliasHint)
	}
	return step
}

func (v *revealer) report(ctx context.Context, report Report) Report {
	report.Steps = slices.Clone(report.Steps)
	for i, step := range report.Steps {
		report.Steps[i] = v.step(ctx, step)
	}
	return report
}

// executeAndReveal is execute for a run whose report goes to its principal, and into nothing that is stored.
func (r *run) executeAndReveal(ctx context.Context, tasks []task) (Report, error) {
	names, lasting := r.newRevealer(r.who), context.WithoutCancel(ctx)
	names.run = &r.aliases
	if done := r.Done; done != nil {
		r.Done = func(step StepReport) { done(names.step(lasting, step)) }
	}
	report, err := r.execute(ctx, tasks)
	return names.report(lasting, report), err
}

// declaredName returns the name behind an alias if the definition spells it out as a source's file, and otherwise the alias.
// Those who answer for a person's data may know what the project declares.
func (p *Project) declaredName(ctx context.Context, alias string) string {
	stored, revision, err := catalog.Read[storedAlias](ctx, p.store, aliasKey(alias))
	if err != nil || revision == 0 {
		return alias
	}
	name, err := p.decrypt(ctx, stored.Sealed)
	if err != nil {
		return alias
	}
	for _, s := range p.definition.Sources {
		if s.File != "" && p.inFolder(s.File) == p.inFolder(string(name)) {
			return string(name)
		}
	}
	return alias
}

// withNames returns what an erasure cannot reach, with each alias that name can resolve replaced. A file has an alias
// for each table that it was loaded into, and is listed once under its name.
func withNames(all []contract.Unreached, name func(alias string) string) []contract.Unreached {
	named, listed := []contract.Unreached{}, map[string]bool{}
	for _, u := range all {
		if isAlias(u.Name) {
			u.Name = name(u.Name)
		}
		if isAlias(u.Name) {
			u.Reason += "; " + aliasHint
		}
		if u.Kind != "source" || !listed[u.Name] {
			named = append(named, u)
		}
		listed[u.Name] = true
	}
	return named
}

func (v *revealer) certificates(ctx context.Context, all []contract.Certificate) error {
	for i, c := range all {
		all[i].Unreached = withNames(c.Unreached, func(alias string) string {
			if name := v.text(ctx, alias); name != alias {
				return name
			}
			return v.declaredName(ctx, alias)
		})
	}
	return v.record(ctx)
}

// revealingLake is the lake with the names of files in its certificates.
type revealingLake struct{ lakeView }

// ExportSubject reveals nothing by clearance, since the export is handed to a person who has none.
func (l revealingLake) ExportSubject(
	ctx context.Context,
	who policy.Principal,
	s contract.Subject,
) (contract.SubjectExport, error) {
	export, err := l.lakeView.ExportSubject(ctx, who, s)
	if err != nil {
		return export, err
	}
	export.Unreached = withNames(export.Unreached, func(alias string) string { return l.declaredName(ctx, alias) })
	return export, nil
}

func (l revealingLake) Erase(
	ctx context.Context,
	who policy.Principal,
	r contract.ErasureRequest,
) (contract.Certificate, error) {
	certificate, err := l.lakeView.Erase(ctx, who, r)
	if err != nil {
		return certificate, err
	}
	one := []contract.Certificate{certificate}
	err = l.newRevealer(who).certificates(ctx, one)
	return one[0], err
}

func (l revealingLake) ResumeErasures(ctx context.Context, who policy.Principal) ([]contract.Certificate, error) {
	all, err := l.lakeView.ResumeErasures(ctx, who)
	if err != nil {
		return all, err
	}
	return all, l.newRevealer(who).certificates(ctx, all)
}

func (l revealingLake) Erasures(
	ctx context.Context,
	who policy.Principal,
	p contract.Paging,
) (contract.Page[contract.Certificate], error) {
	page, err := l.lakeView.Erasures(ctx, who, p)
	if err != nil {
		return page, err
	}
	return page, l.newRevealer(who).certificates(ctx, page.Items)
}

// Reveal is a query of the alias's table, to the gate and in the audit trail.
func (l lakeView) Reveal(ctx context.Context, who policy.Principal, alias string) (contract.Revealed, error) {
	if err := l.guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return contract.Revealed{}, err
	}
	stored, revision, err := catalog.Read[storedAlias](ctx, l.store, aliasKey(alias))
	if err != nil {
		return contract.Revealed{}, err
	}
	if revision == 0 {
		return contract.Revealed{}, fault.New(
			fault.NotFound,
			"there is no such alias; copy one from a run's report or a certificate, "+
				"where it is file- or note- and 16 letters",
		)
	}
	if err := l.guard.Commit(ctx, l.queryOfNames(who, stored.Table), catalog.Change{}); err != nil {
		return contract.Revealed{}, err
	}
	plain, err := l.decrypt(ctx, stored.Sealed)
	return contract.Revealed{Alias: alias, Table: stored.Table, Text: string(plain)}, err
}
