package step

import "github.com/sluice-data/sluice/executor/internal/engine"

// maxSlots bounds the engines that a run keeps. Each takes about 25 MB and 20 file descriptors.
const maxSlots = 32

// slotUse is what a step needs an engine for.
type slotUse int

const (
	forStaging slotUse = iota
	forDelivery
)

// slotKey names a slot. No two steps share one.
type slotKey struct {
	table, writer string
	use           slotUse
}

// slot returns the place in which a stream step's engine waits for its next micro-batch, or nil if it has none.
func (p *Plan) slot(use slotUse) *engine.Slot {
	r := p.Run
	// Outside a follower, most streams catch up in one micro-batch.
	if !p.Streamed || !r.Following && !p.Behind {
		return nil
	}
	key := slotKey{table: p.To, writer: p.Writer(), use: use}
	if r.slots[key] == nil && len(r.slots) < maxSlots {
		r.slots[key] = &engine.Slot{}
	}
	return r.slots[key]
}
