package step

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/executor/internal/personal/report"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/internal/access"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/provenance"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// Plan is all that is known of a step before it runs.
type Plan struct {
	Task
	Run   *Run
	Depth InferenceDepth

	// The state of the lake that the plan rests on.

	Inputs []*query.Input
	// Previous is the target's current version. If several steps write it, its WriterMemory is this step's.
	Previous   *lake.Table
	Directives lake.Directives
	// Settings are what the definition declares for the target under `tables`.
	Settings definition.Table

	// The source fills in these.

	// Query is the SELECT for the step's rows, before any anonymization. Analysis is its lineage, Result its columns.
	Query    string
	Analysis lineage.Analysis
	Result   catalog.Relation
	// KeysQuery is a SELECT of all the source's keys, for a merge that deletes missing ones and whose Query has only
	// the new rows.
	KeysQuery string
	// Load is set if the rows come from outside the lake.
	Load *Load
	// OtherInputs are tables that the source reads besides Inputs. Their labels too must stay until the commit.
	OtherInputs []*lake.Table
	// Behind is set if a stream has more messages waiting than this micro-batch takes.
	Behind bool

	// The rest of planning fills in these.

	// Block is the step's anonymize block, bound to Result. It is nil if the step has none, or is a report.
	Block *anonymize.Plan
	// Output is the table once it is written. For an append, it may have more columns than the step's rows.
	Output catalog.Relation
	// PolicyInput describes the plan to the gate.
	PolicyInput policy.Input
	// Provenance says what the inputs and Result are made from, so that the gate sees the tags that reach them.
	Provenance access.Planned
	// Memory is what the table will remember of this write.
	Memory lake.Memory
	// HasRows is false for an append whose rows are all in the table already.
	HasRows bool
	// Notes go into the step's report.
	Notes []string

	attempt    *Attempt
	rowSource  Source
	engine     computeEngine
	anonymizer anonymizer
	target     target

	// report is set for a report in plain SQL. reportFacts describes that to the gate, or the report that the step
	// could be, or why it can be none.
	report      *report.Plan
	reportFacts *policy.Report
	// lookups has the inputs that only say whose the report's rows are.
	lookups []string

	// history is the provenance of the table's versions so far, and outputProvenance that of Output.
	history          provenance.History
	outputProvenance provenance.Graph

	zone   catalog.Zone
	sealed bool
	// written has the columns of the step's own rows, as they are stored.
	written catalog.Relation
	// retyped has the table's columns that an append gives another type, with their old types.
	retyped []catalog.Column
	// lostColumns are the table's columns that the rows no longer have, and that other steps read.
	lostColumns []policy.LostColumn
	// failsExpectation has SQL for whether a row fails each expectation, and failsCheck the same for the table's
	// checks.
	failsExpectation, failsCheck []string
	// timedExpectations has the indexes of the expectations that read the clock.
	timedExpectations []int
	operations        []string
	// explanation is worked out only when the step is staged.
	explanation explanation
	// commandDigest covers the step's command and the files that it names.
	commandDigest string
	// unchanged is set if the step would leave its table exactly as it is.
	unchanged bool
}

// plan works out what a task would write, and whether it has anything to do.
func (a *Attempt) plan(ctx context.Context, t Task, depth InferenceDepth) (*Plan, error) {
	if t.parseErr != nil {
		return nil, t.LocateInSQL(t.parseErr)
	}
	p, err := a.newPlan(ctx, t, depth)
	if err != nil {
		return nil, t.Locate(err)
	}
	if err := p.rowSource.Plan(ctx, p); err != nil {
		return nil, err
	}
	p.chooseArea()
	if err := p.planResult(ctx); err != nil {
		return nil, t.Locate(err)
	}
	if err := p.planAnonymizer(ctx); err != nil {
		return nil, err
	}
	if err := p.planSchema(ctx); err != nil {
		return nil, t.Locate(err)
	}
	if err := p.planDeletes(); err != nil {
		return nil, t.Locate(err)
	}
	if err := p.findLostColumns(ctx); err != nil {
		return nil, err
	}
	p.operations = p.deriveOperations()
	p.PolicyInput = p.policyInput()
	if err := p.detectChanges(ctx); err != nil {
		return nil, err
	}
	if p.Query == "" && p.willRead() {
		// The source has only remembered its files' columns, and the files have to be read after all.
		// A sampled plan has a query, so this happens once at most.
		return a.plan(ctx, t, Sampled)
	}
	if p.KeepsExistingRows() {
		if err := p.fitToTable(); err != nil {
			return nil, t.Locate(err)
		}
	}
	if err := p.planSpending(ctx); err != nil {
		return nil, err
	}
	if err := p.planProvenance(ctx); err != nil {
		return nil, err
	}
	if err := p.checkAccessList(ctx); err != nil {
		return nil, err
	}
	if err := p.chooseEngine(ctx); err != nil {
		return nil, t.Locate(err)
	}
	return p, nil
}

// newPlan reads the state of the lake that a task depends on.
func (a *Attempt) newPlan(ctx context.Context, t Task, depth InferenceDepth) (*Plan, error) {
	r := a.run
	p := &Plan{
		Task:      t,
		Run:       r,
		Depth:     depth,
		Settings:  r.Definition.Tables[t.To],
		attempt:   a,
		rowSource: a.sources[t.To],
		target:    targetOf(t),
	}
	zoneName, _, _ := strings.Cut(t.To, ".")
	p.zone, _ = r.Definition.Zone(zoneName) // a sink has none

	var err error
	if p.Directives, err = r.Lake.Directives(ctx); err != nil {
		return nil, err
	}
	pending := a.pending()
	if p.Inputs, err = r.Reader.Inputs(ctx, t.Statement.Tables, pending); err != nil {
		return nil, err
	}
	committed, err := r.Lake.Table(ctx, t.To)
	if err != nil {
		return nil, err
	}
	p.Previous = cmp.Or(pending[t.To], committed.ForWriter())
	if err := p.followRenames(ctx); err != nil {
		return nil, err
	}
	if t.IsAdditive() {
		p.Previous, p.Memory.Others = t.AsWriterOf(p.Previous)
	}
	p.Memory.Writer = t.Writer()
	p.Memory.Source = p.keptSource()
	p.Memory.Restarted = p.Previous.Memory.Restarted
	if t.Replays {
		p.Replay()
	}
	return p, nil
}

// keptSource returns the source that the step loads, directly or through a table that only buffers it.
func (p *Plan) keptSource() string {
	if p.Source != nil {
		return p.Source.Name
	}
	if len(p.Inputs) == 1 && p.Run.Definition.Retention(p.Inputs[0].Name).Loaded {
		return p.Inputs[0].Memory.Source
	}
	return ""
}

// chooseArea settles the area of a step that leaves that to its inputs, and whether the target's files are sealed.
func (p *Plan) chooseArea() {
	if p.Guarded && (p.readsProtected() || slices.ContainsFunc(p.Inputs, p.Run.Reader.IsGuardedThoughOpen)) {
		p.Step = new(*p.Step) // the definition's own step is shared
		p.Area = catalog.Protected
	}
	p.sealed = p.Area == catalog.Protected && p.Run.Definition.Encryption != "storage"
}

// planResult gives the source's result its stored types, the stewards' labels and the influence of its expectations.
func (p *Plan) planResult(ctx context.Context) error {
	if err := p.useStoredTypes(); err != nil {
		return err
	}
	if p.Previous.Exists() && (p.Previous.View != "") != p.isView() {
		return fault.Invalidf("%s cannot turn from a table into a view, or back; choose another name", p.To)
	}
	p.Result = p.Directives.ApplyMarks(p.Result, p.Anonymize)
	if err := p.planHistory(); err != nil {
		return err
	}
	return p.planExpectations(ctx)
}

// useStoredTypes gives the result the types that it is stored with, and checks the names of its columns.
func (p *Plan) useStoredTypes() error {
	seen := map[string]bool{}
	for i := range p.Result.Columns {
		c := &p.Result.Columns[i]
		// DuckDB names a column after its expression. Names are public, and a literal in one may be a protected value.
		hasLiteral := p.Load == nil && strings.Contains(c.Name, "'") && len(p.Analysis.Outputs[i].Copies) == 0
		if hasLiteral && p.readsProtected() {
			return fault.Invalidf("column %d has no name of its own; give it one with AS", i+1)
		}
		if seen[strings.ToLower(c.Name)] {
			return fault.Invalidf(
				"the result has two columns called %s; rename one with AS, or leave it out with EXCLUDE", c.Name)
		}
		seen[strings.ToLower(c.Name)] = true
		stored, err := coltype.Stored(c.Type)
		if err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
		c.Type = stored
	}
	return nil
}

// deriveOperations lists the relational operations that the step performs.
func (p *Plan) deriveOperations() []string {
	operations := slices.Clone(p.Analysis.Operations)
	if p.Anonymize != nil && p.Anonymize.Aggregate != nil {
		operations = append(operations, "aggregation")
	}
	if slices.ContainsFunc(p.Expectations, removesRows) {
		operations = append(operations, "selection")
	}
	slices.Sort(operations)
	return slices.Compact(operations)
}

// summaries lists the columns in which the step sums up several rows.
func (p *Plan) summaries() (columns []string) {
	for i, output := range p.Analysis.Outputs {
		if output.Summary {
			columns = append(columns, p.Result.Columns[i].Name)
		}
	}
	return columns
}

// describeIn puts what planning has found into the step's report.
func (p *Plan) describeIn(report *Report) {
	report.Area = p.Area
	report.Type = TypeOf(p.Step, p.zone)
	report.Operations = p.operations
	report.Behind = p.Behind
	report.Notes = p.Notes
	if p.unchanged && p.Previous.Emptied == lake.EmptiedExpired {
		report.Notes = append(report.Notes, "its rows have expired; --full writes them again")
	}
}

// KeepsExistingRows reports whether the step adds to a table that exists. A merge may still replace some of its rows.
func (p *Plan) KeepsExistingRows() bool {
	return p.IsAdditive() && p.Previous.Exists() && !p.Replays
}

// MainSource returns the source of the step that a quarantine, dead letters or held rows belong to.
// For any other step it returns the step's own.
func (p *Plan) MainSource() Source {
	return p.attempt.sources[p.Main()]
}

// EarlierRelease returns the report on the released rows that the step appends to, or nil if there are none.
func (p *Plan) EarlierRelease() *catalog.Release {
	release := p.Previous.Release
	if p.KeepsExistingRows() && p.Previous.Rows > 0 && release != nil && release.Rows > 0 {
		return release
	}
	return nil
}

// releases reports whether the step's anonymize block lifts restrictions, which it does only for an open target.
func (p *Plan) releases() bool {
	return p.isReport() || p.Block != nil && p.Block.Releases()
}

// isReport reports whether the step has an anonymize block, and leaves the aggregating to its SQL.
func (p *Plan) isReport() bool {
	_, isReport := p.anonymizer.(*reportRelease)
	_, isPrivate := p.anonymizer.(*privateRelease)
	return isReport || isPrivate
}

// readsProtected reports whether the step sees values that may not be shown, or spilled to disk.
func (p *Plan) readsProtected() bool {
	return query.AnyProtected(p.Inputs) || p.Load != nil && p.Load.Protected
}

// leavesProtectedArea reports whether the step makes open rows from protected ones.
func (p *Plan) leavesProtectedArea() bool {
	return p.Area != catalog.Protected && p.readsProtected()
}

// willRead reports whether the step is going to read rows, provided that the gate allows it.
func (p *Plan) willRead() bool {
	return p.HasRows && !p.unchanged && p.Run.Mode != Check
}

func (p *Plan) isView() bool {
	return p.Mode == "view"
}
