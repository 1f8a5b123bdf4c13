package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/lineage"
)

// Task is a step of the definition, together with what it reads.
type Task struct {
	*definition.Step
	// Source is set if the step loads a source. Otherwise it reads the tables of its Statement.
	Source    *definition.Source
	Statement query.Statement
	// Uploaded has the files that take the place of the Source's, if the principal has sent them.
	Uploaded []source.File
	// Referenced has the tables that the target's foreign keys lead to.
	Referenced []string
	// After has the tables in which a report may look up its subjects, such as invoices for a report on their lines.
	// Only planning shows whether it does, so the task runs after their writers unless that would make a cycle.
	After []string
	// Restores is set if the statement reads an old version of the target, to make it the current one.
	Restores bool
	// Refill is set if the step is to write a table that has been emptied, even though nothing has changed.
	Refill bool
	// Replays is set if a stream step starts again from its input's first row, and replaces its table.
	Replays bool
	// Resumed is set if the step passed in the failed run that this one resumes.
	Resumed bool

	// parseErr is why the step's SQL does not parse. It fails the step, and not the whole run.
	parseErr error
	// twins is how many earlier steps write the same table from the same inputs.
	twins int
}

// NewTask parses a step. The planner may be nil if the step loads a source.
func NewTask(ctx context.Context, planner *engine.Planner, project *definition.Project, step *definition.Step) Task {
	t := Task{Step: step, Source: project.Sources[step.From]}
	t.Statement, t.parseErr = query.OfStep(ctx, planner, step)
	for _, name := range project.Tables[step.To].Schema.References() {
		if name != step.To {
			t.Referenced = append(t.Referenced, name)
		}
	}
	if step.SQL != "" && step.Anonymize != nil && step.Anonymize.Aggregate == nil {
		t.After = project.TablesWithKeys()
	}
	if step.Shared {
		t.twins = t.countTwins(ctx, planner, project)
	}
	return t
}

func (t Task) countTwins(ctx context.Context, planner *engine.Planner, project *definition.Project) (twins int) {
	for _, earlier := range project.Steps() {
		if earlier == t.Step {
			break
		}
		if earlier.To != t.To || earlier.From != t.From {
			continue
		}
		var theirs query.Statement
		if earlier.SQL != "" {
			theirs, _ = query.Parse(ctx, planner, earlier.SQL) // that step reports its own error
		}
		if slices.Equal(theirs.Tables, t.Statement.Tables) {
			twins++
		}
	}
	return twins
}

// Writer identifies the step among the steps that write its table. It goes by what the step reads, so that renaming
// the step does not make it load everything again.
func (t Task) Writer() string {
	// The default name of such a step has its table and its line, neither of which lasts.
	if t.twins > 0 && t.From == "" && strings.HasPrefix(t.Name, t.To+" from ") {
		return t.writerAs(fmt.Sprint("#", t.twins+1))
	}
	return t.writerAs(t.Name)
}

// TableAndWriter identifies the step within its project, as lastingly as Writer does. Catalog keys have it.
func (t Task) TableAndWriter() string {
	return t.To + " " + t.Writer()
}

func (t Task) writerAs(name string) string {
	id := "sql " + strings.Join(t.Statement.Tables, " ")
	if t.Source != nil {
		id = "from " + t.Source.Name
	}
	if t.twins > 0 {
		id += " as " + name
	}
	return id
}

// AsWriterOf returns the step's table with the step's own memory, and the memories of the table's other steps.
func (t Task) AsWriterOf(table *lake.Table) (*lake.Table, map[string]lake.WriterMemory) {
	// Format version 1 knew every step with a twin by its name.
	byName := t.writerAs(t.Name)
	if _, isKnown := table.Memory.Others[byName]; isKnown || table.Memory.Writer == byName {
		return table.AsWriter(byName, t.Shared)
	}
	return table.AsWriter(t.Writer(), t.Shared)
}

// TablesRead lists all the tables that the task reads, also as feedback or in an old version.
func (t Task) TablesRead() []string {
	tables := slices.Concat(t.Statement.Tables, t.Referenced)
	for i, name := range tables {
		tables[i] = lineage.Unversioned(name)
	}
	return tables
}

// Needs lists the tables that must be written before the task runs.
func (t Task) Needs() []string {
	isFeedback := func(name string) bool { return slices.Contains(t.Feedback, name) }
	return slices.DeleteFunc(slices.Concat(t.Statement.Tables, t.Referenced), isFeedback)
}

// StreamedTable returns the table whose new rows the task reads, or "" if there is none.
func (t Task) StreamedTable() string {
	if t.Streamed && t.StreamOf == "" && len(t.Statement.Tables) == 1 {
		return t.Statement.Tables[0]
	}
	return t.StreamOf
}

// Streams reports whether the task takes the new rows of a table.
func (t Task) Streams(table string) bool {
	return table == t.StreamedTable() || t.Join != nil && table == t.Join.Sides[1].Table
}

// Locate puts the step's place in the definition before an error about it.
func (t Task) Locate(err error) error {
	if err == nil || t.At.File == "" {
		return err
	}
	if files := t.SQLFiles(); len(files) > 0 {
		return fmt.Errorf("%s (%s): %w", t.At, strings.Join(files, ", "), err)
	}
	return fmt.Errorf("%s: %w", t.At, err)
}

// LocateInSource puts the place and the name of the step's source before an error about it.
func (t Task) LocateInSource(err error) error {
	if err == nil || t.Source.At.File == "" {
		return err
	}
	return fmt.Errorf("%s: source %s: %w", t.Source.At, t.Source.Name, err)
}

// TypeOf names the kind of work that a step does. It goes by the attributes of the target's zone, and not by the
// zone's name, so that it holds in any zone model.
func TypeOf(step *definition.Step, zone catalog.Zone) string {
	switch {
	case step.Sink != nil:
		return "delivering"
	case step.From != "" || zone.UseCaseIndependent && slices.Contains(zone.From, "sources"):
		return "loading"
	case !zone.Governed:
		return "exploration"
	case zone.Sinks:
		return "delivering"
	case zone.UseCaseIndependent:
		return "harmonization"
	default:
		return "distillation"
	}
}
