package streaming

import (
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/query"
	"github.com/sluice-data/sluice/executor/internal/step"
	"github.com/sluice-data/sluice/internal/fault"
)

// A replay takes all of its topic into one micro-batch, since it replaces its table in one commit.
const (
	maxReplayMessages = 10_000_000
	maxReplayBytes    = 1 << 30
)

const replayDownstream = "replay the steps that stream its table instead"

// followRestart replays a step whose streamed input has begun anew, since the step would otherwise take all those rows
// a second time. Going by the input's memory, and not by the run that replayed it, holds after a kill too.
// It also checks that the input of any replay still has its rows.
func followRestart(p *step.Plan, streamed *query.Input) error {
	if p.Replays && p.Run.Definition.Retention(streamed.Name).Loaded {
		return fault.Invalidf("%s is emptied once it is loaded, so a replay would lose the rows of %s; "+
			"replay the step that writes %[1]s instead", streamed.Name, p.To)
	}
	if p.Replays || !hasRestarted(p, streamed) {
		return nil
	}
	switch {
	case p.ReplayObstacle() == "":
		p.Replay()
	case p.WouldDoubleRows():
		return fault.Invalidf("%s has begun anew, so appending would double its rows, "+
			"and this step cannot be replayed, since %s; give it a `key`", streamed.Name, p.ReplayObstacle())
	default:
		p.Notes = append(p.Notes, streamed.Name+" has begun anew, so all its rows count as new")
	}
	return nil
}

// hasRestarted reports whether the step has rows of an input from before that began anew.
func hasRestarted(p *step.Plan, streamed *query.Input) bool {
	position, isStreamed := p.Previous.Memory.PositionIn(streamed.Name)
	return isStreamed && position < streamed.Memory.Restarted
}

// noteOtherInput tells of a step that now streams another table. If that is a copy of the first, it doubles its rows.
func noteOtherInput(p *step.Plan, streamed *query.Input) {
	former := p.Previous.Memory.StreamOf
	isSameInput := former == streamed.Name || former == p.Run.Definition.Tables[streamed.Name].RenamedFrom
	if former == "" || isSameInput || p.Mode != "append" || !p.KeepsExistingRows() || p.Main() != p.To {
		return
	}
	p.Notes = append(p.Notes, fmt.Sprintf("all rows of %s are added to those that the step has taken from %s; "+
		"if they are the same rows, give %[1]s `renamed_from` under `tables`", streamed.Name, former))
}

// checkReplayedBatch refuses to replace a table by less than all its source's messages.
func checkReplayedBatch(p *step.Plan, batch *messageBatch) error {
	hasFewerRows := int64(len(batch.Messages)) < p.Previous.Rows
	switch {
	case batch.Full():
		return fault.New(fault.Limit, "a replay takes up to %d messages or %d GiB, and the topic has more; %s",
			maxReplayMessages, maxReplayBytes>>30, replayDownstream)
	case batch.HasGaps && p.Previous.Rows > 0 || hasFewerRows:
		return fault.Invalidf("the topic no longer has all its messages, so a replay would lose rows of %s; %s",
			p.To, replayDownstream)
	}
	return nil
}
