package step

import (
	"github.com/sluice-data/sluice/executor/internal/connector/sink"
	"github.com/sluice-data/sluice/executor/internal/engine"
)

// maxStandbys bounds the steps for which a run keeps engines. An idle engine still holds memory and file descriptors.
const maxStandbys = 32

// standby is what a stream step keeps ready for its next micro-batch. No two steps share any of it.
// In the zero value all is nil, and a step starts what it needs each time.
type standby struct {
	// staging is for the step's SQL, and delivery for reading the staged rows to a sink.
	staging, delivery *engine.Slot
	connection        *sink.Connection
}

func (p *Plan) standby() standby {
	r := p.Run
	key := p.TableAndWriter()
	kept, isKept := r.standbys[key]
	// Outside a follower, most streams catch up in one micro-batch.
	expectsMore := p.Streamed && (r.Following || p.Behind)
	if !isKept && expectsMore && len(r.standbys) < maxStandbys {
		kept = standby{staging: &engine.Slot{}, delivery: &engine.Slot{}, connection: &sink.Connection{}}
		r.standbys[key] = kept
	}
	return kept
}

func (s standby) close() {
	_ = s.staging.Close() // it only frees memory
	_ = s.delivery.Close()
	s.connection.Close()
}
