package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/lake/alias"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/policy"
)

// Reveal returns the text behind an alias. To the gate and in the audit trail it is a query of the alias's table.
func (r *Reader) Reveal(ctx context.Context, who policy.Principal, name string) (contract.Revealed, error) {
	if err := r.Guard.Permit(ctx, who, "read_metadata", ""); err != nil {
		return contract.Revealed{}, err
	}
	stored, revision, err := catalog.Read[alias.Stored](ctx, r.Lake.Catalog, alias.Key(name))
	if err != nil {
		return contract.Revealed{}, err
	}
	if revision == 0 {
		return contract.Revealed{}, fault.New(fault.NotFound, "there is no such alias; "+
			"copy one from a run's report or a certificate, where it is file- or note- and 16 letters")
	}
	if err := r.Guard.Commit(ctx, r.fileNamesQuery(who, stored.Table), catalog.Change{}); err != nil {
		return contract.Revealed{}, err
	}
	text, err := r.Lake.Keys.Decrypt(ctx, stored.Sealed)
	return contract.Revealed{Alias: name, Table: stored.Table, Text: string(text)}, err
}

// fileNamesQuery is what the gate judges before the names of a table's files are shown. It presents the table as
// protected, because the files are, even if the table is a release of their rows or does not exist.
func (r *Reader) fileNamesQuery(who policy.Principal, table string) policy.Input {
	zone, _, _ := strings.Cut(table, ".")
	protected := catalog.Dataset{Relation: catalog.Relation{Name: table}, Zone: zone, Area: catalog.Protected}
	return policy.Input{
		Action:    "query",
		Principal: who,
		Object:    table,
		Inputs:    []policy.Table{r.Guard.Input(protected)},
	}
}

// DeclaredName returns the name behind an alias if the definition spells it out as a source's file. Otherwise it
// returns the alias. It asks no gate, since whoever answers for a person's data may know what the project declares.
func (r *Reader) DeclaredName(ctx context.Context, name string) string {
	stored, revision, err := catalog.Read[alias.Stored](ctx, r.Lake.Catalog, alias.Key(name))
	if err != nil || revision == 0 {
		return name
	}
	file, err := r.Lake.Keys.Decrypt(ctx, stored.Sealed)
	if err != nil {
		return name
	}
	for _, source := range r.Definition.Sources {
		if source.File != "" && r.Lake.Resolve(source.File) == r.Lake.Resolve(string(file)) {
			return string(file)
		}
	}
	return name
}

// Revealer replaces aliases by their texts for one principal, as far as the gate lets them query the tables.
// An alias that cannot be revealed, for whatever reason, stays as it is.
type Revealer struct {
	// Unstored, if set, has the aliases of a run, which may not be in the catalog yet.
	Unstored *alias.Book

	reader    *Reader
	who       policy.Principal
	decisions map[string]catalog.AuditEntry
}

// NewRevealer returns a revealer for a principal.
func (r *Reader) NewRevealer(who policy.Principal) *Revealer {
	return &Revealer{reader: r, who: who, decisions: map[string]catalog.AuditEntry{}}
}

// Text reveals the aliases in a text.
func (v *Revealer) Text(ctx context.Context, text string) string {
	return alias.Pattern.ReplaceAllStringFunc(text, func(name string) string { return v.reveal(ctx, name) })
}

func (v *Revealer) reveal(ctx context.Context, name string) string {
	if v.Unstored != nil {
		if table, text, found := v.Unstored.Lookup(name); found && v.mayRead(ctx, table) {
			return text
		}
	}
	l := v.reader.Lake
	stored, revision, err := catalog.Read[alias.Stored](ctx, l.Catalog, alias.Key(name))
	if err != nil || revision == 0 || !v.mayRead(ctx, stored.Table) {
		return name
	}
	text, err := l.Keys.Decrypt(ctx, stored.Sealed)
	if err != nil {
		return name
	}
	return string(text)
}

func (v *Revealer) mayRead(ctx context.Context, table string) bool {
	entry, judged := v.decisions[table]
	if !judged {
		entry, _ = v.reader.Guard.Judge(ctx, v.reader.fileNamesQuery(v.who, table)) // a failure allows nothing
		v.decisions[table] = entry
	}
	return entry.Allowed
}

// Record adds the approvals to the audit trail. It leaves out denials, since the principal did not ask for the names.
func (v *Revealer) Record(ctx context.Context) error {
	var approvals []catalog.AuditEntry
	for _, table := range slices.Sorted(maps.Keys(v.decisions)) {
		if entry := v.decisions[table]; entry.Allowed {
			approvals = append(approvals, entry)
		}
	}
	if len(approvals) == 0 {
		return nil
	}
	return v.reader.Lake.Trail.Commit(ctx, catalog.Change{}, approvals...)
}
