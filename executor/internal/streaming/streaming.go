// Package streaming has the sources that give a step only what is new: messages from Kafka or from the HTTP buffer, and
// the new rows of a table. Each micro-batch is an ordinary attempt at the step, and how far it has read commits with
// its rows. The package also has what only streams need: windows, joins of two streams, replays,
// and holding rows until their group is large enough.
package streaming

import (
	"context"

	"github.com/sluice-data/sluice/executor/internal/connector/stream"
	"github.com/sluice-data/sluice/executor/internal/definition"
	"github.com/sluice-data/sluice/executor/internal/engine"
	"github.com/sluice-data/sluice/executor/internal/lake"
	"github.com/sluice-data/sluice/executor/internal/step"
)

// Sources makes the sources for the streams of one run. It keeps their connections to brokers open.
type Sources struct {
	lake       *lake.Lake
	definition *definition.Project
	// feeds has each step's supplies of messages, by its table and its Writer.
	feeds map[string][]stream.Feed
	// polled has the tables that Backlog has last seen, by their names.
	polled map[string]*lake.Table
}

// NewSources returns the streams of a lake's project.
func NewSources(l *lake.Lake, project *definition.Project) *Sources {
	return &Sources{lake: l, definition: project, feeds: map[string][]stream.Feed{}, polled: map[string]*lake.Table{}}
}

// For returns the source of a task that is streamed.
func (s *Sources) For(t step.Task) step.Source {
	if t.Source != nil {
		return &streamSource{rows: &messageRows{sources: s}}
	}
	if t.Join != nil {
		return &streamSource{rows: &joinedRows{}}
	}
	return &streamSource{rows: &tableRows{}}
}

// Close closes the connections.
func (s *Sources) Close() {
	for _, feeds := range s.feeds {
		for _, feed := range feeds {
			_ = feed.Close() // it has only been read
		}
	}
}

// newRows is where a stream's new rows come from: messages, a table, or a join of two tables.
type newRows interface {
	step.Source
	// hasMoved reports whether anything has arrived since the step's last commit.
	hasMoved(p *step.Plan) bool
	// beginBatch is called before the step is staged.
	beginBatch(ctx context.Context, s *step.Staged) error
}

// streamSource is the step.Stream of every stream step. It adds held rows, which held.go explains, to its new rows.
type streamSource struct {
	rows    newRows
	session *engine.Session
	// heldTable is where a release's rows wait for their groups. It is nil unless the step holds rows.
	heldTable *lake.Table
	// carried is how many of those rows the micro-batch has taken up again.
	carried int64
	// withheld is what the micro-batch's release has left out, once it has been allowed.
	withheld *withheldRows
}

func (s *streamSource) Plan(ctx context.Context, p *step.Plan) error {
	if err := s.rows.Plan(ctx, p); err != nil {
		return err
	}
	return p.Locate(s.planHeldRows(ctx, p))
}

func (s *streamSource) HasWork(p *step.Plan) bool {
	if p.WritesHeldRows {
		// The table of held rows follows its release, whatever has made that run.
		return readsOtherInput(p) || withheldByRelease(p) != nil
	}
	return s.rows.hasMoved(p)
}

func (s *streamSource) BeginBatch(ctx context.Context, staged *step.Staged) error {
	if staged.Plan.WritesHeldRows {
		beginKeepingHeldRows(staged)
	}
	return s.rows.beginBatch(ctx, staged)
}

func (s *streamSource) Open(ctx context.Context, p *step.Plan, o engine.Options) (_ *engine.Session, err error) {
	if p.WritesHeldRows || s.heldTable != nil {
		held, err := s.heldInput(ctx, p)
		if err != nil {
			return nil, err
		}
		o.Inputs = append(o.Inputs, held)
	}
	s.session, err = s.rows.Open(ctx, p, o)
	return s.session, err
}

// readsOtherInput reports whether the step now streams something else, or a table whose rows may have changed.
func readsOtherInput(p *step.Plan) bool {
	last := p.Previous.Memory
	return last.StreamOf != p.Memory.StreamOf || last.Seen != p.Memory.Seen || last.Join.Seen != p.Memory.Join.Seen
}

// mainStream returns the source of the step that a quarantine, dead letters or held rows belong to.
func mainStream(p *step.Plan) *streamSource {
	return p.MainSource().(*streamSource)
}
