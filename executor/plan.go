package executor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/engine/coltype"
	"github.com/sluice-data/sluice/executor/internal/personal/anonymize"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/lineage"
	"github.com/sluice-data/sluice/policy"
)

// plan is all that is known of a step before it reads a row.
type plan struct {
	task
	zone       catalog.Zone
	sealed     bool
	inputs     []*table
	load       *load     // set if the step reads a source
	messages   *messages // set if that is a stream
	streaming  *table    // the input whose new rows it takes
	held       *table    // where its rows wait for their groups
	previous   *table
	directives directives
	bars       []bar // set if a load's rows may be those of erased people

	query     string
	analysis  lineage.Analysis // of the query
	result    catalog.Relation // of the query
	anonymize *anonymize.Plan
	written   catalog.Relation // the step's rows, as they are stored
	output    catalog.Relation // the table, once written
	settings  definition.Table
	// retyped holds the table's columns that an append gives another type, as they were.
	retyped []catalog.Column
	// conditions holds the SQL of each expectation, and checks that of the table's own.
	conditions, checks []string
	operations         []string
	program            string // covers a command and its files
	input              policy.Input

	memory    tableMemory
	hasRows   bool // false for an append whose rows are all in the table already
	unchanged bool
	onSpark   bool
	compacts  bool // the new version has the rows of the last
	notes     []string
}

// appends reports whether the table's rows stay, but for those that a merge replaces.
func (p *plan) appends() bool { return p.Adds() && p.previous.exists() }

func (p *plan) releases() bool { return p.anonymize != nil && p.anonymize.Releases() }

// earlierRelease returns the report on the released rows that the step appends to, if there are any.
func (p *plan) earlierRelease() *catalog.Release {
	if release := p.previous.Release; p.appends() && p.previous.Rows > 0 && release != nil && release.Rows > 0 {
		return release
	}
	return nil
}

// readsProtected reports whether the step sees values that may not be shown or spilled.
func (p *plan) readsProtected() bool {
	return anyProtected(p.inputs) || p.load != nil && p.load.protected
}

func (r *run) plan(ctx context.Context, t task, s scrutiny) (*plan, error) {
	if t.unparsed != nil {
		return nil, located(t, t.unparsed)
	}
	p, err := r.newPlan(ctx, t)
	if err != nil {
		return nil, located(t, err)
	}
	switch {
	case t.takesIn():
		err = r.planIntake(ctx, p)
	case t.source != nil:
		err = r.planLoad(ctx, p, s)
	case t.Command != nil:
		err = located(t, r.planCommand(ctx, p))
	default:
		err = located(t, r.planQuery(ctx, p))
	}
	if err != nil {
		return nil, err
	}
	if p.Guarded && p.readsProtected() {
		p.Step = new(*p.Step)
		p.Area = catalog.Protected
	}
	p.sealed = p.Area == catalog.Protected && r.definition.Encryption != "storage"
	if err := cmp.Or(p.storeColumns(), p.planView()); err != nil {
		return nil, located(t, err)
	}
	p.result = p.directives.marked(p.result, t.Anonymize)
	if err := r.planHeld(ctx, p); err != nil {
		return nil, located(t, err)
	}
	if err := r.planExpectations(ctx, p); err != nil {
		return nil, located(t, err)
	}
	if p.anonymize, p.output, err = r.bind(ctx, r.planner, t.Anonymize, p.result, p.Area == catalog.Open); err != nil {
		return nil, err
	}
	if p.anonymize != nil {
		if err := p.anonymize.Prepare(p.earlierRelease()); err != nil {
			return nil, err
		}
	}
	p.output = withWaivers(p.output, t.Waivers)
	if err := r.planSchema(ctx, p); err != nil {
		return nil, located(t, err)
	}
	p.written, p.operations = p.output, p.derivedOperations()
	p.input = r.policyInput(p)
	if r.compareWithLastRun(p); p.Streamed {
		r.settleStream(p)
	}
	if err := r.planSink(ctx, p); err != nil {
		return nil, err
	}
	if p.query == "" && p.hasRows && !p.unchanged && !r.checkOnly {
		return r.plan(ctx, t, sampled)
	}
	if p.appends() {
		err = p.fitAppend()
	}
	if err == nil && p.onSpark && (r.checkOnly || !p.unchanged) {
		err = r.settleEngine(ctx, p)
	}
	return p, located(t, err)
}

func (r *run) newPlan(ctx context.Context, t task) (p *plan, err error) {
	p = &plan{task: t, onSpark: t.OnSpark, settings: r.definition.Tables[t.To]}
	if p.directives, err = r.readDirectives(ctx); err != nil {
		return nil, err
	}
	if p.inputs, err = r.readInputs(ctx, r.uncommitted, 0, t.statement.Tables); err != nil {
		return nil, err
	}
	current, err := r.readTables(ctx, t.To)
	if err != nil {
		return nil, err
	}
	if p.previous = cmp.Or(r.uncommitted[t.To], current[0]); t.Adds() {
		p.previous, p.memory.Others = p.previous.as(t.writer(), t.Shared)
	}
	p.memory.Writer, p.memory.Source = t.writer(), r.sourceKept(p)
	zone, _, _ := strings.Cut(t.To, ".")
	p.zone, _ = r.definition.Zone(zone)
	return p, nil
}

// sourceKept returns the source that a step loads, directly or through a table that only buffers it.
func (r *run) sourceKept(p *plan) string {
	if p.source != nil {
		return p.source.Name
	}
	if len(p.inputs) == 1 && r.definition.Retention(p.inputs[0].Name).Loaded {
		return p.inputs[0].memory.Source
	}
	return ""
}

// bind returns what an anonymize block, if there is one, makes of a result.
func (p *Project) bind(
	ctx context.Context,
	planner *engine.Planner,
	block *definition.Anonymize,
	result catalog.Relation,
	release bool,
) (*anonymize.Plan, catalog.Relation, error) {
	if block == nil {
		return nil, result, nil
	}
	bound, err := anonymize.Bind(block, result, anonymize.Options{
		Release: release, Dir: p.dir,
		TypeOf: func(expression string, columns []catalog.Column) (string, error) {
			return planner.TypeOf(ctx, expression, columns)
		},
	})
	if err != nil {
		return nil, result, err
	}
	return bound, bound.Output(), nil
}

// located puts the step's place in the definition before an error in it.
func located(t task, err error) error {
	if err == nil || t.At.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", t.At, err)
}

// storeColumns gives the result the types that it is stored with, and checks its names.
func (p *plan) storeColumns() (err error) {
	seen := map[string]bool{}
	for i := range p.result.Columns {
		c := &p.result.Columns[i]
		// DuckDB names a column after its expression, literals and all.
		if p.load == nil && p.readsProtected() && strings.Contains(c.Name, "'") &&
			len(p.analysis.Outputs[i].Copies) == 0 {
			return fault.Invalidf("column %d has no name of its own; give it one with AS", i+1)
		}
		if seen[strings.ToLower(c.Name)] {
			return fault.Invalidf(
				"the result has two columns called %s; rename one with AS, or leave it out with EXCLUDE",
				c.Name,
			)
		}
		seen[strings.ToLower(c.Name)] = true
		if c.Type, err = coltype.Stored(c.Type); err != nil {
			return fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return nil
}

// next is the version that the plan writes, as far as it is known before staging.
func (p *plan) next(run string) *table {
	t := &table{
		revision: p.previous.revision, fence: p.previous.fence, shape: p.previous.shape, memory: p.memory,
		Dataset: catalog.Dataset{
			Relation: p.output, Kind: catalog.Table, Zone: p.zone.Name, Area: p.Area, Sealed: p.sealed,
			Version: p.previous.Version + 1, Updated: time.Now().UTC(), Pipeline: p.Pipeline, Step: p.Name, Run: run,
			Anonymized: p.releases() || p.appends() && p.previous.Anonymized,
		},
	}
	t.PartitionBy, t.StepType, t.Operations = p.settings.PartitionBy, stepType(p.Step, p.zone), p.operations
	if p.appends() {
		t.Closed, t.Release = p.previous.Closed, p.previous.Release
		t.Evolved = p.previous.Evolved || len(p.output.Columns) > len(p.previous.Columns)
	}
	if p.Sink != nil {
		t.Kind, t.Places = catalog.Sink, p.previous.Places
	}
	if p.isView() {
		t.View, t.Sealed, t.PartitionBy = p.statement.Masked, false, nil
	}
	if p.restores {
		t.Pipeline, t.Step, t.StepType, t.Operations = p.previous.Pipeline, p.previous.Step, p.previous.StepType, p.previous.Operations
	}
	return t
}
