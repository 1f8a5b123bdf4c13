package step

import (
	"fmt"

	"github.com/sluice-data/sluice/executor/internal/lake"
)

// Replay has a stream step forget how far it has read, so that it replaces its table.
func (p *Plan) Replay() {
	p.Replays = true
	p.Previous = new(*p.Previous) // the attempt may share it with other steps
	p.Previous.Memory.WriterMemory = lake.WriterMemory{}
	p.Memory.Restarted = p.Previous.Version + 1
	if p.Previous.Rows > 0 && p.Main() == p.To {
		p.Notes = append(p.Notes, fmt.Sprintf("it is replayed; rows that this replaces: %d", p.Previous.Rows))
	}
}

// noteReplay tells whoever has edited a stream step, or runs it with --full, that its earlier rows stay as they are.
func (p *Plan) noteReplay() {
	if p.SQL == "" || p.Main() != p.To {
		return
	}
	p.Memory.Recipe = lake.Digest(bareSQL(p.SQL), p.Expectations, p.Window, p.Join)
	last := p.Previous.Memory.Recipe
	isEdited := last != "" && last != p.Memory.Recipe
	if (isEdited || p.Run.Full) && p.KeepsExistingRows() && p.Previous.Rows > 0 && p.ReplayObstacle() == "" {
		p.Notes = append(p.Notes,
			"a stream keeps its earlier rows as they were made; `sluice run --replay "+p.To+"` makes them again")
	}
}
