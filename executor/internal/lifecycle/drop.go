package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/metadata"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Drop deletes a table's rows and versions for good, together with its quarantine, dead letters and held rows. Its
// lineage and its entries in the audit trail stay.
func (l *Lifecycle) Drop(ctx context.Context, who policy.Principal, table string) (done contract.Dropped, err error) {
	name := strings.ToLower(table) // its zone need not be declared any more
	gate := l.Lake.NewGate(l.Definition, l.Guard, "the drop")
	if err := gate.Pin(ctx); err != nil {
		return done, err
	}
	err = l.Lake.Retry(ctx, func() ([]*lake.Table, error) {
		tables, err := l.withSideTables(ctx, name)
		if err != nil {
			return nil, err
		}
		done = l.describe(tables)
		return tables, l.drop(ctx, gate, who, tables)
	})
	return done, err
}

// withSideTables returns a table, followed by those that hold the rows which were meant for it.
func (l *Lifecycle) withSideTables(ctx context.Context, name string) ([]*lake.Table, error) {
	tables, err := l.Lake.Tables(ctx, append([]string{name}, definition.SideTableNames(name)...)...)
	if err != nil {
		return nil, err
	}
	main := tables[0]
	isUnrelated := func(t *lake.Table) bool {
		isOfSameStep := t.Pipeline == main.Pipeline && strings.HasPrefix(t.Step, main.Step+" (")
		return t != main && (!t.Exists() || !isOfSameStep)
	}
	return slices.DeleteFunc(tables, isUnrelated), nil
}

func (l *Lifecycle) describe(tables []*lake.Table) contract.Dropped {
	var done contract.Dropped
	for _, t := range tables {
		versions := t.Version - max(t.Memory.Oldest, 1) + 1
		done.Tables = append(done.Tables, contract.DroppedTable{Table: t.Name, Rows: t.Rows, Versions: versions})
	}
	if main := tables[0]; l.hasStep(main.Name) {
		done.Notes = []string{"a step still writes " + main.Name + ", so its next run brings the table back"}
	}
	return done
}

func (l *Lifecycle) drop(ctx context.Context, gate *lake.Gate, who policy.Principal, tables []*lake.Table) error {
	var tx lake.Transaction
	for _, t := range tables {
		input := policyInput("drop_table", who, t)
		approval, err := gate.Approve(ctx, input)
		if err != nil {
			return err
		}
		if err := l.checkDroppable(ctx, t); err != nil {
			return l.Guard.Fail(ctx, input, err)
		}
		if _, err := l.Lake.AddDrop(ctx, &tx, t, approval); err != nil {
			return err
		}
		if err := l.Lake.KeepDerivations(ctx, &tx.Change, t.Name); err != nil {
			return err
		}
		// No erasure would find the notes on its rows any more.
		if err := metadata.DeleteParts(ctx, l.Lake.Catalog, &tx.Change, t.Name); err != nil {
			return err
		}
	}
	directives, err := l.settledDirectives(ctx)
	if err != nil {
		return err
	}
	directives.Require(&tx.Change)
	return l.Lake.Commit(ctx, gate, tx)
}

func (l *Lifecycle) checkDroppable(ctx context.Context, t *lake.Table) error {
	if t.Kind != catalog.Table && t.Kind != catalog.Dropped && t.Revisions.Dataset > 0 {
		return fault.Invalidf("%s is outside the lake, and only the lake's own tables can be dropped", t.Name)
	}
	if !t.Exists() {
		reader := query.Reader{Lake: l.Lake, Definition: l.Definition}
		return reader.MissingTable(ctx, t.Name)
	}
	if former := l.Definition.Tables[t.Name].RenamedFrom; former != "" {
		// If the former table still exists, the next run gives it this name, and so the readers keep a table to read.
		if waiting, err := l.Lake.Table(ctx, former); err != nil || waiting.Exists() {
			return err
		}
	}
	readers, err := l.readersOf(ctx, t.Name)
	if err != nil {
		return err
	}
	if len(readers) > 0 {
		return fault.Invalidf("%s is still needed by %s; change or remove that first, and then drop the table",
			t.Name, strings.Join(readers, ", "))
	}
	return l.checkNoLinkIsLost(ctx, t)
}

// readersOf names all that would fail without a table: steps, stored ones too, views, and a lagoon's forwarding.
func (l *Lifecycle) readersOf(ctx context.Context, table string) ([]string, error) {
	readers, err := l.stepsReading(ctx, table)
	if err != nil {
		return nil, err
	}
	// A view keeps reading its tables when its step is gone, or has been edited and not run yet.
	err = l.Lake.EachTable(ctx, func(t *lake.Table) error {
		if t.Memory.View != nil && includes(t.Memory.View.Tables, table) {
			readers = append(readers, "the view "+t.Name)
		}
		return nil
	})
	if l.Definition.Forwards(table) {
		readers = append(readers, "the lagoon's `forward`")
	}
	return readers, err
}

func (l *Lifecycle) stepsReading(ctx context.Context, table string) ([]string, error) {
	project, err := l.withAllStored(ctx)
	if err != nil {
		return nil, err
	}
	planner, err := engine.NewPlanner(ctx)
	if err != nil {
		return nil, err
	}
	defer planner.Close() //nolint:errcheck // it only frees memory

	var readers []string
	for _, s := range project.Steps() {
		statement, err := query.OfStep(ctx, planner, s)
		// SQL that does not parse may read the table once it is mended.
		mayRead := err != nil && strings.Contains(strings.ToLower(s.SQL), table)
		needs := slices.Concat(statement.Tables, project.Tables[s.To].Schema.References(), s.Trigger.After)
		if s.Main() == s.To && s.To != table && (mayRead || includes(needs, table)) {
			readers = append(readers, fmt.Sprintf("the step %s/%s", s.Pipeline, s.Name))
		}
	}
	return readers, nil
}

func (l *Lifecycle) withAllStored(ctx context.Context) (*definition.Project, error) {
	nodes, err := l.Lake.Catalog.List(ctx, catalog.Range{Kind: contract.KindPipeline, KeysOnly: true})
	if err != nil {
		return nil, err
	}
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.ID
	}
	return l.WithStored(ctx, names...)
}

// includes reports whether a table is among some inputs, in any of its versions.
func includes(inputs []string, table string) bool {
	return slices.ContainsFunc(inputs, func(input string) bool { return lineage.Unversioned(input) == table })
}
