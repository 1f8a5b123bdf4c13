package streaming

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
	"github.com/sluice-data/sluice/internal/suggest"
	"github.com/sluice-data/sluice/lineage"
)

// tableRows runs a step's SQL over the new rows of one of its tables. The step's other tables are read whole.
type tableRows struct {
	step.SQL
	streamed *query.Input
}

func (t *tableRows) Plan(ctx context.Context, p *step.Plan) (err error) {
	if err := t.SQL.Plan(ctx, p); err != nil {
		return err
	}
	if t.streamed, err = findStreamedInput(p, p.StreamedTable()); err != nil {
		return p.Locate(err)
	}
	if err := checkCombining(p, t.streamed); err != nil {
		return p.Locate(err)
	}
	if err := followRestart(p, t.streamed); err != nil {
		return p.Locate(err)
	}
	noteOtherInput(p, t.streamed)
	t.streamed.Increment = &query.Increment{}
	if last := p.Previous.Memory; last.StreamOf == t.streamed.Name {
		t.streamed.Increment.After = last.Position
		p.Memory.Windows = last.Windows
	}
	p.Memory.StreamOf = t.streamed.Name
	p.Memory.Position = t.streamed.Version
	p.Memory.Seen = t.streamed.Memory.Stamp
	return nil
}

func (t *tableRows) hasMoved(p *step.Plan) bool {
	return readsOtherInput(p)
}

func (t *tableRows) beginBatch(ctx context.Context, s *step.Staged) error {
	if s.Plan.Window == nil {
		return nil
	}
	return advanceWindows(ctx, s, t.streamed)
}

// findStreamedInput returns the input of a name, and checks that its new rows can be told from its old ones.
func findStreamedInput(p *step.Plan, name string) (*query.Input, error) {
	at := slices.IndexFunc(p.Inputs, func(in *query.Input) bool { return in.Name == name && in.Alias == "" })
	if at < 0 {
		example := "ZONE.TABLE"
		if len(p.Statement.Tables) > 0 {
			example = p.Statement.Tables[0]
		}
		return nil, fault.Invalidf("name the one table of the step's sql whose new rows it takes, "+
			"as in `stream: %s`; the others are read whole", example)
	}
	streamed := p.Inputs[at]
	isBeneathView := slices.ContainsFunc(query.Flatten(p.Inputs), func(in *query.Input) bool {
		return in != streamed && in.Ref() == name
	})
	if streamed.Memory.View != nil || isBeneathView {
		return nil, fault.Invalidf(
			"%s cannot be streamed as a view, or beside a view of it; read the table itself", name)
	}
	return streamed, nil
}

// checkCombining checks that the step puts rows of the streamed table together only within a window.
func checkCombining(p *step.Plan, streamed *query.Input) error {
	switch {
	case p.Window != nil:
		return checkEventTime(p, streamed, p.Window.Time, "window")
	case !p.WritesHeldRows && combinesRows(p, streamed.Name):
		return fault.Invalidf(
			"this would sum up each micro-batch of %s on its own; add a `window`, or leave out `stream`", streamed.Name)
	}
	return nil
}

// checkEventTime checks that a column of a streamed table can give the time for a feature, "window" or "join".
func checkEventTime(p *step.Plan, streamed *query.Input, column, feature string) error {
	if p.Run.Definition.Retention(streamed.Name).Loaded {
		return fault.Invalidf("%s is emptied once it is loaded, and the %s needs its rows for longer; "+
			"put the %[2]s over a table that keeps them", streamed.Name, feature)
	}
	if c, _ := streamed.Column(column); !strings.HasPrefix(c.Type, "TIMESTAMP") {
		return fault.Invalidf("the %s goes by %s, which is no timestamp column of %s%s",
			feature, column, streamed.Name, suggest.Hint(column, streamed.ColumnNames()))
	}
	return nil
}

// unreadPart returns the files of an input that belong to an increment.
func unreadPart(ctx context.Context, p *step.Plan, input *query.Input, increment *query.Increment) (lake.Part, error) {
	whole, err := p.Run.Lake.EngineInput(ctx, input.Dataset)
	if err != nil {
		return lake.Part{}, err
	}
	unread, err := increment.Narrow(whole)
	return lake.Part{Dataset: input.Dataset, Files: unread.Files}, err
}

// combinesRows reports whether the step's query puts several rows of one of its tables together.
func combinesRows(p *step.Plan, table string) bool {
	if len(p.Inputs) == 1 && slices.Contains(p.Analysis.Operations, "aggregation") {
		return true
	}
	return slices.ContainsFunc(p.Analysis.Uses, func(use lineage.Use) bool {
		return use.Table == table && (use.Kind == "group" || use.Kind == "count" || use.Kind == "window")
	})
}
