package lake

import (
	"context"
	"time"

	"github.com/sluice-data/sluice/catalog"
)

// HeartbeatInterval is how often a long run or a backup shows that its process is alive.
const HeartbeatInterval = 30 * time.Second

// Heartbeat is the body of a catalog node that a process keeps writing for as long as it is alive.
type Heartbeat struct {
	Time time.Time `json:"time"`
}

// Missed reports whether the process has been silent for so long that it counts as dead.
func (h Heartbeat) Missed() bool {
	return time.Since(h.Time) > 4*HeartbeatInterval
}

// Beat writes a heartbeat to a node.
func (l *Lake) Beat(ctx context.Context, key catalog.Key) error {
	var change catalog.Change
	change.PutJSON(key, Heartbeat{Time: time.Now()})
	return l.Catalog.Commit(ctx, change)
}
